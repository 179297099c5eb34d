package provider

import (
	"regexp"
	"strconv"
	"strings"
)

// A number below this is not believed to be the size of a context.
const minContextTokens = 256

// overflowWords matches the ways in which servers say, in lower case, that a
// prompt does not fit.
var overflowWords = regexp.MustCompile(strings.Join([]string{
	`context[ _]?(length|window|size|limit)[ _]?(has been |is |was )?exceeded`,
	`exceed(s|ed)?[ _](the |this |available |model |model's |max |maximum )*context`,
	`(prompt|input|conversation|messages?)( is| was| are)?[ _]too[ _](long|large)`,
	`(prompt|input)( length| tokens?)?( \(?\d+\)?)? exceeds?\b`,
	`max(imum)? (context|model|prompt|sequence) length`,
	`(longer|greater|larger) than the (model's )?context`,
	`context (length of only|overflow)`,
	`input token count`,
	`model token limit`,
	`too many (input )?tokens`,
	`reduce the length of the (messages|prompt)`,
	"tokens \\+ `max_new_tokens` must be",
	`request too large`,
}, "|"))

// statedSizes find the size of the context in such a message, which often
// states the size of the prompt too.
var statedSizes = []*regexp.Regexp{
	regexp.MustCompile(`(\d[\d,]*) maximum`),
	regexp.MustCompile(`context limit: [\d +]+> (\d[\d,]*)`),
	regexp.MustCompile(`(?:context (?:length|size|window)|(?:model|prompt|sequence) length|tokens allowed|limit)` +
		`(?: is| of| only|:)* \(?(\d[\d,]*)`),
	regexp.MustCompile(`must be <= (\d[\d,]*)`),
}

// statedContext returns the size of the context that an overflow states, or 0.
func statedContext(message string) int {
	message = strings.ToLower(message)
	// An allowance for each minute, or a limit in bytes, says nothing of the context.
	if containsAny(message, "per min", "bytes") {
		return 0
	}
	for _, pattern := range statedSizes {
		if match := pattern.FindStringSubmatch(message); match != nil {
			if size, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")); err == nil && size >= minContextTokens {
				return size
			}
		}
	}
	return 0
}
