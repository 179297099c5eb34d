package builtin

import (
	"regexp"
	"strconv"
	"strings"
)

// documentMark is the line that starts a page, a slide or a sheet. Its groups are
// the whole name, such as "sheet 2: Sales", and the number.
var documentMark = regexp.MustCompile(`^<!-- ((?:page|slide|sheet) (\d+).{0,100}) -->\n`)

// lineOfPage returns the line at which a page, slide or sheet starts, or 0.
func lineOfPage(markdown string, page int) int {
	number := 0
	for line := range strings.Lines(markdown) {
		number++
		if mark := documentMark.FindStringSubmatch(line); mark != nil && mark[2] == strconv.Itoa(page) {
			return number
		}
	}
	return 0
}

// addPlaces says which page, slide or sheet of a document each match is in.
func addPlaces(markdown string, matches []searchMatch) {
	place, number := "", 0
	for line := range strings.Lines(markdown) {
		if mark := documentMark.FindStringSubmatch(line); mark != nil {
			place = mark[1]
		}
		for number++; len(matches) > 0 && matches[0].Line == number; matches = matches[1:] {
			matches[0].In = place
		}
		if len(matches) == 0 {
			return
		}
	}
}
