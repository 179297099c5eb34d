package provider

import (
	"encoding/json"
	"strings"
)

const blank = " \t\r\n"

// thinkTags enclose the reasoning of a model whose server does not take it out
// of the text.
var thinkTags = []struct{ open, close string }{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
}

// thinkFilter removes reasoning from the start of text that arrives in pieces.
// Once the answer has begun, a tag is part of the answer.
type thinkFilter struct {
	// space is the white space before the first word, and held what may yet
	// turn out to be a tag.
	space []byte
	held  string
	// closing is the tag that ends the reasoning under way, if any.
	closing            string
	thought, answering bool
}

// write takes the next piece and returns the text that is now known to be answer.
func (f *thinkFilter) write(piece string) string {
	if f.answering {
		return piece
	}
	f.held += piece
	for {
		if f.closing != "" {
			_, rest, closed := strings.Cut(f.held, f.closing)
			if !closed {
				f.held = f.held[max(0, len(f.held)-len(f.closing)):]
				return ""
			}
			f.held, f.closing = rest, ""
		}
		word := strings.TrimLeft(f.held, blank)
		f.space, f.held = append(f.space, f.held[:len(f.held)-len(word)]...), word
		for _, tag := range thinkTags {
			if rest, opened := strings.CutPrefix(word, tag.open); opened {
				f.held, f.closing, f.thought = rest, tag.close, true
			} else if strings.HasPrefix(tag.open, word) {
				return ""
			}
		}
		if f.closing == "" {
			return f.flush()
		}
	}
}

// flush returns what was held back. Reasoning that was never closed is no answer.
func (f *thinkFilter) flush() string {
	if f.answering || f.closing != "" {
		return ""
	}
	f.answering = true
	if f.thought {
		return f.held
	}
	return string(f.space) + f.held
}

// withoutReasoning returns the answer in a whole text.
func withoutReasoning(text string) string {
	var f thinkFilter
	if answer := f.write(text) + f.flush(); f.thought {
		return answer
	}
	// Some chat templates write the opening tag themselves, so that only the
	// closing one arrives. A tag that is quoted, or stands in a sentence, in code
	// or in JSON, is being talked about.
	before, after, closed := strings.Cut(text, "</think>")
	mentioned := strings.Contains(before, "<think>") || strings.Count(before, "`")%2 == 1 ||
		strings.TrimRight(before, ` "'(`) != before || json.Valid([]byte(text))
	if closed && !mentioned {
		return strings.TrimLeft(after, blank)
	}
	return text
}
