package toolsearch

import (
	"regexp"
	"strings"

	"github.com/kljensen/snowball/english"
)

var (
	// word takes one character at a time from the scripts that put no space between words.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[^\P{L}\p{Han}\p{Hiragana}\p{Katakana}]+\p{N}*|\p{N}+`)
	// hump is where a word starts inside listPullRequests.
	hump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
)

// terms returns the stems of a text's words, less those such as "the".
func terms(text string) (stems []string) {
	for _, w := range word.FindAllString(strings.ToLower(hump.ReplaceAllString(text, "$1 $2")), -1) {
		if !english.IsStopWord(w) {
			stems = append(stems, english.Stem(w, true))
		}
	}
	return stems
}
