package activities

import (
	"encoding/json"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/internal/wire"
	"github.com/toolloop/toolloop/protocol"
)

// rawResult is what a tool returned, before the guards and the cap. A built-in
// tool's can be made smaller, so that its way to the rest is never cut off.
type rawResult struct {
	// cut encodes the result with keep units of it, such as bytes or entries. The
	// whole result has most.
	cut  func(keep int) json.RawMessage
	most int

	failed bool
	// partial says that the end is missing already.
	partial bool
	files   []protocol.File
}

func elasticResult[T any](most int, cut func(keep int) T) rawResult {
	return rawResult{most: most, cut: func(keep int) json.RawMessage { return wire.Encode(cut(keep)) }}
}

func fixedResult(encoded json.RawMessage) rawResult {
	return rawResult{cut: func(int) json.RawMessage { return encoded }}
}

func errorResult(message string) rawResult {
	result := fixedResult(wire.Failure(message).Result)
	result.failed = true
	return result
}

// MarshalJSON gives the whole result to a caller of [tool.Tool.Run].
func (r rawResult) MarshalJSON() ([]byte, error) { return r.cut(r.most), nil }

// within returns the largest form that fits, or failing that the smallest.
func (r rawResult) within(maxBytes int) json.RawMessage {
	whole := r.cut(r.most)
	if r.most <= 1 || recordedSize(whole) <= maxBytes {
		return whole
	}
	// Each try encodes the result twice over, so a close fit will do.
	step := max(1, min(r.most, maxBytes)/128)
	steps := sort.Search(min(r.most, 2*maxBytes)/step, func(i int) bool { return recordedSize(r.cut((i+1)*step)) > maxBytes })
	return r.cut(max(1, steps*step))
}

// recordedSize is what a result takes in the transcript, where it is a string.
func recordedSize(result json.RawMessage) int { return wire.Size(wire.PlainJSON(result)) }

// firstWords returns about maxBytes of s, and at least a character. Ending between
// words keeps a token whole for the guard that redacts it.
func firstWords(s string, maxBytes int) string {
	start := text.Clip(s, max(maxBytes, utf8.UTFMax))
	if end := strings.LastIndexAny(start, "\n \""); len(start) < len(s) && end > maxBytes/2 {
		return start[:end+1]
	}
	return start
}

// abridge keeps a side matter, such as a title, to about maxBytes as encoded.
func abridge(s string, maxBytes int) string {
	if start := wire.Clip(s, maxBytes); start != s {
		return start + "…"
	}
	return s
}
