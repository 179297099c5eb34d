package provider

import (
	"net/http"
	"strings"
	"unicode"
)

const (
	maxQuoteBytes = 300
	// Any run of this many bytes from a secret is hidden, which also catches a
	// secret that was echoed cut short or partly escaped.
	secretRun = 8
)

// secrets are the values that no error may show.
type secrets []string

func newSecrets(key string, headers http.Header) secrets {
	s := secrets(strings.Fields(key))
	for _, values := range headers {
		for _, value := range values {
			// Word by word, since a server may echo a token without its "Bearer".
			s = append(s, strings.Fields(value)...)
		}
	}
	return s
}

// quote makes a server's words fit for an error: one short, printable line
// without secrets.
func (s secrets) quote(text string) string {
	text = text[:min(len(text), 8*maxQuoteBytes)]
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	hidden := make([]bool, len(text))
	for _, secret := range s {
		run := min(len(secret), secretRun)
		for i := 0; i+run <= len(text); i++ {
			// A short value such as "1" is hidden only where it stands alone.
			if strings.Contains(secret, text[i:i+run]) && (run == secretRun || standsAlone(text, i, i+run)) {
				for j := range run {
					hidden[i+j] = true
				}
			}
		}
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case out.Len() >= maxQuoteBytes:
			return strings.ToValidUTF8(out.String(), "") + "..."
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString("[hidden]")
		}
	}
	return strings.ToValidUTF8(out.String(), "")
}

func standsAlone(text string, start, end int) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	return !inWord(start-1) && !inWord(end)
}
