package workflows_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/llmtest"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/tool"
	"github.com/toolloop/toolloop/worker"
)

var savedAs = regexp.MustCompile(`\.toolloop/results/\w+\.json`)

func TestAResultOverItsShareIsSavedAsTheGuardsLeftIt(t *testing.T) {
	files := newStore(t)
	large := tool.New("large", "", func(_ context.Context, c code) (string, error) {
		return strings.Repeat("word ", 100_000) + "hunter2hunter2 the end of " + c.Code, nil
	}, tool.Policy{})
	model := calling(use("large", "a"), use("large", "b"))
	result := simulate(t, worker.Options{Model: model, Store: files, Secrets: []string{"hunter2hunter2"}, Tools: []*tool.Tool{large}}).run("t")
	for i, name := range []string{"a", "b"} {
		told := lastResults(model)[i]
		assert.Contains(t, told, "word word")
		whole := fileIn(t, files, result.Workspace, savedAs.FindString(told))
		assert.Contains(t, whole[len(whole)-100:], "the end of "+name)
		assert.NotContains(t, whole, "hunter2")
	}
}

func TestCompactedTurnsStayInTheWorkspace(t *testing.T) {
	files, steps := newStore(t), 0
	var summary string
	model := llmtest.Func(func(ctx context.Context, request llm.Request) (llm.Reply, error) {
		switch steps++; {
		case len(request.Tools) == 0:
			return llmtest.Say("a summary")(ctx, request)
		case len(request.Messages) > 1 && strings.Contains(request.Messages[1].Text, "a summary"):
			summary = request.Messages[1].Text
			return llmtest.Say("done")(ctx, request)
		}
		return llmtest.Say("", use("append", fmt.Sprint("needle", steps, strings.Repeat(" hay", 200))))(ctx, request)
	})
	options := worker.Options{Model: model, Store: files, ContextTokens: 2000, Tools: []*tool.Tool{appender("append", tool.Policy{}, nil)}}
	result := simulate(t, options).run("t")
	assert.Contains(t, summary, ".toolloop/turns/")
	assert.Contains(t, summary, "own files: log.")
	assert.Contains(t, fileIn(t, files, result.Workspace, ".toolloop/turns/0001.txt"), "needle1 ")
}

func charting(t *testing.T) *tool.Tool {
	var chart bytes.Buffer
	require.NoError(t, png.Encode(&chart, image.NewGray(image.Rect(0, 0, 2000, 1000))))
	return tool.New("chart", "", func(_ context.Context, c code) (tool.Result, error) {
		return tool.Result{Value: c, Images: []tool.Image{{Name: "chart.png", Data: chart.Bytes()}, {Name: "broken.png", Data: []byte("\x89PNG")}}}, nil
	}, tool.Policy{})
}

func TestImagesTravelAsReferencesAndOldOnesLeaveFirst(t *testing.T) {
	var turns []llmtest.Func
	for i := range 4 {
		turns = append(turns, llmtest.Say("", use("chart", fmt.Sprint(i))))
	}
	model := llmtest.Script(append(turns, llmtest.Say("done"))...)
	l := startLive(t, &steady, worker.Options{Model: model, Vision: true, Store: newStore(t), ContextTokens: 6500, Tools: []*tool.Tool{charting(t)}}, protocol.Input{})
	l.result()

	var shown []bool
	for _, message := range model.Requests()[4].Messages {
		for _, picture := range message.Images {
			assert.Equal(t, []int{1568, 784}, []int{picture.Width, picture.Height})
			assert.Equal(t, message.Results[0].CallID, picture.CallID)
			shown = append(shown, len(picture.Data) > 0)
		}
	}
	assert.Equal(t, []bool{false, false, true, true}, shown)
	assert.Contains(t, lastResults(model)[0], "broken.png is not shown")
	assert.Empty(t, l.events(protocol.EventCompacted))
	assert.NotContains(t, fmt.Sprint(l.history("")), "iVBOR", "no PNG is in the history")
}

func TestAModelThatCannotSeeIsGivenNoImage(t *testing.T) {
	blind := calling(use("chart", ""))
	simulate(t, worker.Options{Model: blind, Store: newStore(t), Tools: []*tool.Tool{charting(t)}}).run("t")
	assert.Empty(t, blind.Requests()[1].Messages[2].Images)
	assert.Contains(t, lastResults(blind)[0], "You cannot see images")

	storeless := calling(use("chart", ""))
	simulate(t, worker.Options{Model: storeless, Vision: true, Tools: []*tool.Tool{charting(t)}}).run("t")
	assert.Contains(t, lastResults(storeless)[0], "Images are not shown")
}
