package toolsearch

import (
	"regexp"
	"strings"

	"github.com/kljensen/snowball/english"
)

var (
	// word takes one character at a time from the scripts that put no space between words.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}]+\p{N}*|\p{N}+`)
	// camelCase matches where a word starts inside listPullRequests.
	camelCase = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// question starts a query that wants a tool which reads.
	question = regexp.MustCompile(`(?i)^\s*(who|what|which|when|where|why|how)\b`)
)

func words(text string) []string {
	return word.FindAllString(strings.ToLower(camelCase.ReplaceAllString(text, "$1 $2")), -1)
}

// terms returns the stems of a text's words, less those such as "the".
func terms(text string) (stems []string) {
	for _, w := range words(text) {
		if !english.IsStopWord(w) {
			stems = append(stems, english.Stem(w, true))
		}
	}
	return stems
}

// pairs joins each word to the next, so that "stack trace" matches "stacktrace".
func pairs(text string) (joined []string) {
	all := words(text)
	for i := 1; i < len(all); i++ {
		if !english.IsStopWord(all[i-1]) || !english.IsStopWord(all[i]) {
			joined = append(joined, english.Stem(all[i-1]+all[i], true))
		}
	}
	return joined
}

// initials finds "pr" in create_pull_request.
func initials(name string) (letters []string) {
	all := words(name)
	for i := 1; i < len(all); i++ {
		letters = append(letters, all[i-1][:1]+all[i][:1])
	}
	return letters
}
