// Package toolsearch ranks tools by how well they match a few words.
//
// It is BM25F over each tool's name, description and argument names. It uses no
// model and no network, and the same tools and query always give the same order.
package toolsearch

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

// The usual constants of BM25.
const (
	saturation    = 1.2  // k1: how soon repeating a word stops helping
	lengthPenalty = 0.75 // b: how much less a word counts in a long text
)

// fields are the parts of a tool that are searched.
var fields = []struct {
	weight float64
	text   func(llm.Tool) string
}{
	{3, func(t llm.Tool) string { return t.Name }},
	{1, func(t llm.Tool) string { return t.Description }},
	{0.5, argumentNames},
}

// Index is a set of tools with distinct names. It is safe for concurrent use.
type Index struct {
	// scores holds what each term is worth to each tool that has it, by the tool's name.
	scores map[string]map[string]float64
}

// New indexes tools.
func New(tools []llm.Tool) *Index {
	scores := termFrequencies(tools)
	for _, byTool := range scores {
		having := float64(len(byTool))
		rarity := math.Log(1 + (float64(len(tools))-having+0.5)/(having+0.5))
		for name, frequency := range byTool {
			byTool[name] = rarity * frequency / (saturation + frequency)
		}
	}
	return &Index{scores}
}

// termFrequencies counts each term in each tool, weighed by its field and that field's length.
func termFrequencies(tools []llm.Tool) map[string]map[string]float64 {
	frequencies := map[string]map[string]float64{}
	for _, field := range fields {
		texts, total := make([][]string, len(tools)), 0
		for i, t := range tools {
			texts[i] = terms(field.text(t))
			total += len(texts[i])
		}
		for i, text := range texts {
			relativeLength := float64(len(text)*len(tools)) / float64(total)
			for _, term := range text {
				if frequencies[term] == nil {
					frequencies[term] = map[string]float64{}
				}
				frequencies[term][tools[i].Name] += field.weight / (1 - lengthPenalty + lengthPenalty*relativeLength)
			}
		}
	}
	return frequencies
}

func argumentNames(t llm.Tool) string {
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	_ = json.Unmarshal(t.Schema, &schema) // Then the tool is found by its other fields.
	return strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " ")
}

// Search returns the names of all tools that match, the best first.
func (x *Index) Search(query string) []string {
	totals := map[string]float64{}
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(query)))) {
		for name, score := range x.scores[term] {
			totals[name] += score
		}
	}
	return slices.SortedFunc(maps.Keys(totals), func(a, b string) int {
		return cmp.Or(cmp.Compare(totals[b], totals[a]), strings.Compare(a, b))
	})
}
