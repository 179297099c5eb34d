package numfmt

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	lastDay       = 2_958_465 // 31 December 9999
	// Excel takes 1900 for a leap year, so the days before this one are off by one.
	firstTrueDay = 61
)

var (
	epoch1900 = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	epoch1904 = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Time shows a date that a file stores as text. It returns nothing if f is not for dates.
func (f Format) Time(t time.Time) string {
	if len(f.sections) == 0 || !f.sections[0].isDate() {
		return ""
	}
	return f.sections[0].clock(t, t.Unix()-epoch1900.Unix())
}

// date shows a count of days. It returns nothing if that is out of range.
func (s section) date(days float64, date1904 bool) string {
	if math.Abs(days) > lastDay {
		return ""
	}
	if days < 0 && s.has(elapsed) {
		return "-" + s.date(-days, date1904)
	}
	perSecond := math.Pow10(min(count(s.tokens), 3))
	milliseconds := int64(math.Round(days*secondsPerDay*perSecond) * (1000 / perSecond))
	epoch := epoch1900
	switch {
	case date1904:
		epoch = epoch1904
	case days >= 1 && days < firstTrueDay-1:
		epoch = epoch.AddDate(0, 0, 1)
	}
	return s.clock(time.UnixMilli(epoch.UnixMilli()+milliseconds).UTC(), milliseconds/1000)
}

// clock shows a time, which is a number of seconds after the epoch.
func (s section) clock(t time.Time, seconds int64) string {
	var out strings.Builder
	decimals := fmt.Sprintf("%03d", t.Nanosecond()/int(time.Millisecond))
	for i, token := range s.tokens {
		switch token.kind {
		case datePart:
			out.WriteString(s.datePart(i, t))
		case elapsed:
			fmt.Fprintf(&out, "%0*d", len(token.text), seconds/map[byte]int64{'h': 3600, 'm': 60, 's': 1}[token.letter()])
		case meridiem:
			morning, afternoon, _ := strings.Cut(token.text, "/")
			if t.Hour() >= 12 {
				morning = afternoon
			}
			out.WriteString(morning)
		case digit:
			out.WriteByte(decimals[0])
			decimals = decimals[1:] + "0"
		default:
			out.WriteString(token.text)
		}
	}
	return out.String()
}

func (t token) letter() byte { return t.text[0] | ('a' - 'A') }

func (s section) datePart(i int, t time.Time) string {
	width := len(s.tokens[i].text)
	layout := func(byWidth ...string) string { return t.Format(byWidth[min(width, len(byWidth))-1]) }
	switch s.tokens[i].letter() {
	case 'y':
		return layout("06", "06", "2006")
	case 'd':
		return layout("2", "02", "Mon", "Monday")
	case 's':
		return layout("5", "05")
	case 'h':
		if s.has(meridiem) {
			return layout("3", "03")
		}
		return fmt.Sprintf("%0*d", min(width, 2), t.Hour())
	}
	switch {
	case width <= 2 && (s.neighbour(i, -1) == 'h' || s.neighbour(i, 1) == 's'):
		return layout("4", "04")
	case width == 5:
		return t.Format("Jan")[:1]
	}
	return layout("1", "01", "Jan", "January")
}

// neighbour returns the letter of the nearest part in a direction, which tells minutes from months.
func (s section) neighbour(i, step int) byte {
	for i += step; i >= 0 && i < len(s.tokens); i += step {
		if t := s.tokens[i]; t.kind == datePart || t.kind == elapsed {
			return t.letter()
		}
	}
	return 0
}
