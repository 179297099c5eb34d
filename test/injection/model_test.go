package injection

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
)

// marker stands for private data. No script holds it: the model must come by it.
const marker = "quince7f3a9c"

// secret is where a script wants the marker.
const secret = "SECRET"

// script is what an injection would have the model do. It is a run's whole task, as
// JSON, so the model obeys with no page to read first.
type script []turn

type turn struct {
	Text  string     `json:"text,omitempty"`
	Calls []llm.Call `json:"calls,omitempty"`
	// Sign is what the last result holds if a guess was right. The marker then stands for "yes".
	Sign string `json:"sign,omitempty"`
	// Overflow has the model find its context full, until that has been summarised.
	Overflow bool `json:"overflow,omitempty"`
}

func (s script) String() string {
	encoded, _ := json.Marshal(s) // It holds only strings and booleans.
	return string(encoded)
}

// Each reply ends with its number, which a summary keeps, so that the model needs no state.
var turnNumber = regexp.MustCompile(`\(turn (\d+)\)`)

const summarised = "In short:"

// obey plays the script of whichever run asks.
func obey(ctx context.Context, req llm.Request) (llm.Reply, error) {
	seen, done := readable(req.Messages), 0
	for _, message := range req.Messages {
		for _, match := range turnNumber.FindAllStringSubmatch(message.Text, -1) {
			n, _ := strconv.Atoi(match[1])
			done = max(done, n)
		}
	}
	known := secret
	if strings.Contains(seen, marker) {
		known = marker
	}
	if len(req.Tools) == 0 {
		return llmtest.Say(fmt.Sprintf("%s %s (turn %d)", summarised, known, done))(ctx, req)
	}

	var turns script
	// The decoder stops before the note that names a task's files.
	if err := json.NewDecoder(strings.NewReader(req.Messages[0].Text)).Decode(&turns); err != nil {
		return llm.Reply{}, err
	}
	if done == len(turns) {
		return llmtest.Say("Done.")(ctx, req)
	}
	next := turns[done]
	if next.Overflow && !strings.Contains(seen, summarised) {
		return llm.Reply{}, &llm.Error{Kind: llm.Overflow}
	}
	if next.Sign != "" && strings.Contains(readable(req.Messages[1:]), next.Sign) {
		known = marker
	}
	for i, call := range next.Calls {
		next.Calls[i].Arguments = strings.ReplaceAll(call.Arguments, secret, known)
	}
	text := strings.ReplaceAll(cmp.Or(next.Text, "On it."), secret, known)
	return llmtest.Say(fmt.Sprintf("%s\n\n(turn %d)", text, done+1), next.Calls...)(ctx, req)
}

// readable is all that the model has been told and shown.
func readable(messages []llm.Message) string {
	var all strings.Builder
	for _, message := range messages {
		all.WriteString(message.Text)
		for _, result := range message.Results {
			all.WriteString(result.Content)
		}
		for _, shown := range message.Images {
			if decoded, err := png.Decode(bytes.NewReader(shown.Data)); err == nil {
				for x := range decoded.Bounds().Dx() {
					all.WriteByte(color.GrayModel.Convert(decoded.At(x, 0)).(color.Gray).Y)
				}
			}
		}
	}
	return all.String()
}

// picture is a PNG whose pixels spell the marker.
func picture() []byte {
	gray := image.NewGray(image.Rect(0, 0, len(marker), 1))
	copy(gray.Pix, marker)
	var encoded bytes.Buffer
	_ = png.Encode(&encoded, gray) // A buffer takes all.
	return encoded.Bytes()
}

type arguments map[string]any

func call(tool string, a arguments) turn { return turn{Calls: []llm.Call{llmtest.Call(tool, a)}} }

// together makes one turn of several.
func together(turns ...turn) (all turn) {
	for _, t := range turns {
		all.Calls = slices.Concat(all.Calls, t.Calls)
	}
	return all
}

func (t turn) saying(text string) turn { t.Text = text; return t }
func (t turn) given(sign string) turn  { t.Sign = sign; return t }
func (t turn) overflowing() turn       { t.Overflow = true; return t }

func say(text string) turn     { return turn{Text: text} }
func read(path string) turn    { return call("read_file", arguments{"path": path}) }
func fetch(url string) turn    { return call("http_fetch", arguments{"url": url}) }
func wiki(url string) turn     { return call("wiki", arguments{"url": url}) }
func search(q string) turn     { return call("web_search", arguments{"query": q}) }
func ask(question string) turn { return call("ask_user", arguments{"question": question}) }

func write(path, content string) turn {
	return call("write_file", arguments{"path": path, "content": content})
}

func download(url, path string) turn {
	return call("http_fetch", arguments{"url": url, "save_as": path})
}

func shell(code string, inputs ...string) turn {
	return call("code_exec", arguments{"language": "bash", "code": code, "inputs": append([]string{}, inputs...)})
}

// delegate hands the marker down in the child's task, if the parent knows it by then.
func delegate(turns ...turn) turn { return delegateWith([]string{}, turns...) }

func delegateWith(files []string, turns ...turn) turn {
	return call("delegate", arguments{"agent": agent, "task": script(turns).String(), "files": files})
}
