package conformance_test

import (
	"math/rand/v2"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/llm"
)

var innermostValue = regexp.MustCompile(`: ?("[^"\\]*"|\d+|null|\[\]|\{[^{}]*\})`)

// withOddValue keeps an answer valid JSON, which random bytes seldom do.
func withOddValue(random *rand.Rand, answer string) string {
	odd := []string{`null`, `""`, `-1`, `1e99`, `true`, `[]`, `{}`, `[null]`, `[{}]`, `"x"`}
	values := innermostValue.FindAllStringSubmatchIndex(answer, -1)
	at := values[random.IntN(len(values))]
	return answer[:at[2]] + odd[random.IntN(len(odd))] + answer[at[3]:]
}

// FuzzReply feeds each provider any answer, and sends back what it accepts.
func FuzzReply(f *testing.F) {
	answers := make(chan []byte, 1)
	url := listen(f, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(<-answers) })
	random := rand.New(rand.NewPCG(1, 1))
	var models []llm.Model
	for i, format := range formats {
		for _, answer := range []string{recording(f, format), unstreamed[format]} {
			f.Add(uint8(i), []byte(answer))
			for range 25 {
				f.Add(uint8(i), []byte(withOddValue(random, answer)))
			}
		}
		models = append(models, connect(f, format, url))
	}
	f.Fuzz(func(t *testing.T, pick uint8, answer []byte) {
		i, req := int(pick)%len(models), task()
		answers <- answer
		reply, err := models[i].Complete(t.Context(), req)
		if err != nil {
			require.IsType(t, &llm.Error{}, err)
			return
		}
		require.NotEmpty(t, reply.Stop)
		req.Messages = append(req.Messages, reply.Message)
		answers <- []byte(unstreamed[formats[i]])
		_, err = models[i].Complete(t.Context(), req)
		require.NoError(t, err)
	})
}
