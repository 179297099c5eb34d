package pagetext

import "bytes"

// word writes one word. It escapes only what Markdown would read as markup in
// that place, so that snake_case, a[0] and 2 * 3 stay as they are.
func (w *writer) word(word []byte, spaceFollows bool) {
	for i, c := range word {
		if isPunctuation(c) && (w.startsBlock(word[i:]) || w.startsInline(word, i, spaceFollows)) {
			w.out = append(w.out, '\\')
		}
		w.out = append(w.out, c)
	}
}

// startsBlock reports whether rest would make the line a heading, quote, list
// item, rule, fence, table or link definition.
func (w *writer) startsBlock(rest []byte) bool {
	line := w.out[w.lineStart:]
	if len(line) == 0 {
		switch rest[0] {
		case '>', '[', '|', '*', '_', '~':
			return true
		case '#', '-', '+', '=', ':':
			return len(bytes.Trim(rest, "#-+=:|")) == 0
		}
		return false
	}
	const maxMarkerDigits = 9
	return len(rest) == 1 && (rest[0] == '.' || rest[0] == ')') &&
		len(line) <= maxMarkerDigits && len(bytes.Trim(line, "0123456789")) == 0
}

// startsInline reports whether word[i] could be inline markup. Unless a space
// follows, the next text node may continue the word.
func (w *writer) startsInline(word []byte, i int, spaceFollows bool) bool {
	last := i == len(word)-1
	switch word[i] {
	case '\\':
		return last || isPunctuation(word[i+1])
	case '`':
		return true
	case '<':
		return last && !spaceFollows || !last && word[i+1] != '=' && (word[i+1] < '0' || word[i+1] > '9')
	case '[', ']':
		return w.linkOpen
	case '(':
		return w.endsWith(']')
	case '|':
		return w.inCell
	case '*':
		return len(word) > 1 || !w.endsWith(' ')
	case '_':
		return i == 0 || isPunctuation(word[i-1]) && word[i-1] != '_'
	case '~':
		return w.endsWith('~') || !last && word[i+1] == '~'
	case '&':
		return isEntity(word[i+1:])
	}
	return false
}

func isEntity(afterAmpersand []byte) bool {
	for i, c := range afterAmpersand {
		if isPunctuation(c) && c != '#' {
			return c == ';' && i > 0
		}
	}
	return false
}

func isPunctuation(c byte) bool {
	return c > ' ' && c < '0' || c > '9' && c < 'A' || c > 'Z' && c < 'a' || c > 'z' && c < 0x7f
}
