package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDoctorJudgesTheContext(t *testing.T) {
	for _, c := range []struct {
		configured, served, prompt int
		want                       string
	}{
		{0, 0, 900, "^ok the server does not say"},
		{8000, 0, 900, "^ok its context is 8000 tokens as configured, which"},
		{0, 8192, 900, "^ok its context is 8192 tokens, says the server$"},
		{4000, 8192, 900, "^ok its context is 4000 tokens as configured, of the server's 8192$"},
		{128000, 8192, 900, "^warning its context is 8192 .* rather than context_tokens: 128000$"},
		{128000, 4096, 3000, "^warning .*the tools alone take 3000"},
	} {
		status, detail := judgeContext(c.configured, c.served, c.prompt)
		assert.Regexp(t, c.want, status+" "+detail)
	}
}
