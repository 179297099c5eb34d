package office

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// A phrase joins runs of text. It keeps only the formatting that changes their
// meaning: marks for bold or italics would hide words from a search.
type phrase struct {
	struck, raised bool // how the next run is written

	text      []byte
	inStrike  bool
	wasRaised bool
}

func (p *phrase) write(run string) {
	if run == "" {
		return
	}
	if p.struck != p.inStrike && strings.TrimSpace(run) != "" {
		if p.inStrike {
			p.endStrike()
		} else {
			words := strings.TrimLeftFunc(run, unicode.IsSpace)
			p.text = append(p.text, run[:len(run)-len(words)]+"~~"...)
			run, p.inStrike = words, true
		}
	}
	// Ten to the power of three must not read as 103.
	if n := len(p.text); p.raised && !p.wasRaised && n > 0 && isDigit(p.text[n-1]) && (isDigit(run[0]) || run[0] == '-') {
		p.text = append(p.text, '^')
	}
	p.text, p.wasRaised = append(p.text, run...), p.raised
}

// endStrike puts the closing mark before any spaces, as Markdown requires.
func (p *phrase) endStrike() {
	end := len(bytes.TrimRightFunc(p.text, unicode.IsSpace))
	p.text, p.inStrike = slices.Insert(p.text, end, '~', '~'), false
}

func (p *phrase) endsWith(s string) bool { return bytes.HasSuffix(p.text, []byte(s)) }

func (p *phrase) String() string {
	if p.inStrike {
		p.endStrike()
	}
	return string(p.text)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
