package toolsearch_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/testkit/catalog"
	"github.com/toolloop/toolloop/internal/toolsearch"
	"github.com/toolloop/toolloop/llm"
)

type labelled struct{ query, tool string }

func readQueries(tb testing.TB, set string) (queries []labelled) {
	data, err := os.ReadFile("testdata/" + set + ".txt")
	require.NoError(tb, err)
	for line := range strings.Lines(string(data)) {
		if query, tool, _ := strings.Cut(strings.TrimSpace(line), " | "); line[0] != '#' {
			queries = append(queries, labelled{query, tool})
		}
	}
	return queries
}

func namesOf(tools []llm.Tool) (names []string) {
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

// Nine in ten holds for the two sets together. The held-out set alone falls short of
// it, and is the better guide to other queries.
func TestTheRightToolIsAmongTheFirstFive(t *testing.T) {
	tools := catalog.Tools()
	require.Len(t, tools, 500)
	index, names := toolsearch.New(tools), namesOf(tools)
	inFirstFive := func(set string, size int) int {
		queries := readQueries(t, set)
		require.Len(t, queries, size)
		within := map[int]int{}
		for _, q := range queries {
			require.Contains(t, names, q.tool)
			rank := slices.Index(index.Search(q.query), q.tool)
			for _, first := range []int{1, 5, 10} {
				if 0 <= rank && rank < first {
					within[first]++
				}
			}
		}
		t.Logf("%s, of %d: %d first, %d in the first five, %d in the first ten", set, size, within[1], within[5], within[10])
		return within[5]
	}
	tuned, heldOut := inFirstFive("tuning", 200), inFirstFive("heldout", 100)
	assert.GreaterOrEqual(t, tuned+heldOut, 270)
	assert.GreaterOrEqual(t, heldOut, 87)
}

func TestTheRankingDoesNotDependOnTheOrderOfTools(t *testing.T) {
	tools := catalog.Tools()
	index := toolsearch.New(tools)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(tools), func(i, j int) { tools[i], tools[j] = tools[j], tools[i] })
	shuffled := toolsearch.New(tools)
	for _, q := range readQueries(t, "tuning") {
		assert.Equal(t, index.Search(q.query), shuffled.Search(q.query), q.query)
	}
}

func TestWhatMatches(t *testing.T) {
	index := toolsearch.New([]llm.Tool{
		{Name: "listPullRequests"},
		{Name: "s3-put"},
		{Name: "pay", Schema: []byte(`{"properties":{"invoice_id":{}}}`)},
		{Name: "tenki", Description: "明日の天気を調べる"},
		{Name: "zaehler", Description: "Liest den Zähler", Schema: []byte(`not JSON`)},
	})
	for query, want := range map[string][]string{
		"PULL request": {"listPullRequests"},
		"PR":           {"listPullRequests"},
		"pullrequest":  {"listPullRequests"},
		"req":          {"listPullRequests"},
		"upload":       {"s3-put"},
		"S3":           {"s3-put"},
		"invoices":     {"pay"},
		"天気":           {"tenki"},
		"zähler":       {"zaehler"},
		"the of":       nil,
		"\xff(*":       nil,
		"":             nil,
	} {
		assert.Equal(t, want, index.Search(query), query)
	}
	assert.Empty(t, toolsearch.New(nil).Search("pay"))
}

func TestAHintIsShortHoweverManyToolsThereAre(t *testing.T) {
	assert.Equal(t, "refund, wiki_search", toolsearch.Hint([]string{"refund", "wiki_search"}))

	names := append(namesOf(catalog.Tools()), "refund", "wiki_a", "wiki_b")
	assert.Regexp(t, `^aws_\* \(20\), bamboohr_\* \(20\), .* zendesk_\* \(20\), wiki_\* \(2\), refund$`, toolsearch.Hint(names))

	for i := range 5000 {
		names = append(names, fmt.Sprintf("t%063d", i))
	}
	hint := toolsearch.Hint(names)
	assert.Less(t, len(hint), 620)
	assert.Regexp(t, `refund, (t\d+, ){2}and 4998 more$`, hint)
}

func BenchmarkSearch(b *testing.B) {
	tools, queries := catalog.Tools(), readQueries(b, "tuning")
	b.Run("index 500 tools", func(b *testing.B) {
		for b.Loop() {
			toolsearch.New(tools)
		}
	})
	b.Run("one query", func(b *testing.B) {
		index := toolsearch.New(tools)
		for i := 0; b.Loop(); i++ {
			index.Search(queries[i%len(queries)].query)
		}
	})
}
