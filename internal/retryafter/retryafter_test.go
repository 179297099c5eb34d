package retryafter

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestParse(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"9": 9 * time.Second, "1.5": 1500 * time.Millisecond, "99999999999999999999": longest,
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "Sun, 06 Nov 1994 08:49:37 GMT": 0,
	} {
		assert.Equal(t, want, Parse(value), value)
	}
	assert.InDelta(t, time.Hour, Parse(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), float64(time.Minute))
}
