package guard

import (
	"context"
	"strconv"
	"strings"
)

// edit replaces the bytes from start to end with text that JSON need not escape.
type edit struct {
	start, end int
	text       string
}

// editor is a guard that lists the edits for one string, in order and without
// overlap. key is the string's key, if it is a value in a JSON object.
type editor func(key, s string) []edit

func (e editor) Check(_ context.Context, subject Subject) (Verdict, error) {
	var edits []edit
	if subject.Tool == "" {
		edits = e("", subject.Text)
	} else {
		found, err := literals(subject.Text)
		if err != nil {
			return Verdict{}, err
		}
		edits = e.inJSON(subject.Text, found)
	}
	if len(edits) == 0 {
		return Pass(), nil
	}
	return Rewrite(apply(subject.Text, edits)), nil
}

func (e editor) inJSON(doc string, found []literal) []edit {
	var all []edit
	var keys keySet
	for i, lit := range found {
		key := ""
		if i > 0 && found[i-1].object != 0 && lit.object == 0 {
			key = found[i-1].value
		}
		edits := e(key, lit.value)
		at, decoded := lit.start, 0
		for _, ed := range edits {
			start := skipDecoded(doc, at, ed.start-decoded)
			at, decoded = skipDecoded(doc, start, ed.end-ed.start), ed.end
			all = append(all, edit{start, at, ed.text})
		}
		if len(edits) > 0 && lit.object != 0 {
			if keys == nil {
				keys = keysOf(found)
			}
			all = append(all, edit{lit.end, lit.end, keys.claim(lit.object, apply(lit.value, edits))})
		}
	}
	return all
}

func apply(s string, edits []edit) string {
	var out strings.Builder
	out.Grow(len(s))
	copied := 0
	for _, ed := range edits {
		out.WriteString(s[copied:ed.start])
		out.WriteString(ed.text)
		copied = ed.end
	}
	out.WriteString(s[copied:])
	return out.String()
}

// keySet counts the uses of each key of each object.
type keySet map[objectKey]int

type objectKey struct {
	object int
	name   string
}

func keysOf(found []literal) keySet {
	keys := keySet{}
	for _, lit := range found {
		if lit.object != 0 {
			keys[objectKey{lit.object, lit.value}] = 1
		}
	}
	return keys
}

// claim returns the suffix, if any, that keeps an edited key from repeating
// another: a reader would drop one of the two values, and readers differ on which.
func (k keySet) claim(object int, name string) string {
	wanted, suffix := objectKey{object, name}, ""
	for k[objectKey{object, name + suffix}] > 0 {
		k[wanted]++
		suffix = " (" + strconv.Itoa(k[wanted]) + ")"
	}
	k[objectKey{object, name + suffix}] = 1
	return suffix
}
