package schema

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// loops reports whether validation could follow references for ever without
// descending into the value. The validator would overflow its stack, which no
// recover catches. References other than "#" and "#/..." count as loops, since
// they cannot be followed here.
func loops(schema *jsonschema.Schema) bool {
	// The author's text may read differently: the validator takes "AllOf" for "allOf".
	encoded, err := json.Marshal(schema)
	var root any
	if err != nil || json.Unmarshal(encoded, &root) != nil {
		return true
	}
	if object, ok := root.(map[string]any); ok {
		delete(object, "$id")
	}
	finder := loopFinder{root: root, open: map[string]bool{}, safe: map[string]bool{}}
	return finder.anywhere(root, false)
}

type loopFinder struct {
	root any
	// open holds the references being followed, and safe those known to end.
	open, safe map[string]bool
}

// anywhere tries every reference. Under an inner $id, which makes a schema
// rebased, "#" is no longer the root.
func (f loopFinder) anywhere(node any, rebased bool) bool {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			if f.anywhere(child, rebased) {
				return true
			}
		}
	case map[string]any:
		id, _ := node["$id"].(string)
		rebased = rebased || id != "" && !strings.HasPrefix(id, "#")
		for _, child := range node {
			if f.anywhere(child, rebased) {
				return true
			}
		}
		_, refers := node["$ref"].(string)
		return refers && rebased || f.viaReference(node)
	}
	return false
}

// inPlace follows the keywords that apply to the same value.
func (f loopFinder) inPlace(node any) bool {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			if f.inPlace(child) {
				return true
			}
		}
	case map[string]any:
		same := []any{node["allOf"], node["anyOf"], node["oneOf"], node["not"], node["if"], node["then"], node["else"]}
		for _, keyword := range []string{"dependentSchemas", "dependencies"} {
			dependents, _ := node[keyword].(map[string]any)
			for _, child := range dependents {
				same = append(same, child)
			}
		}
		return f.inPlace(same) || f.viaReference(node)
	}
	return false
}

func (f loopFinder) viaReference(node map[string]any) bool {
	if _, dynamic := node["$dynamicRef"].(string); dynamic {
		return true
	}
	ref, ok := node["$ref"].(string)
	if !ok || f.safe[ref] {
		return false
	}
	if f.open[ref] || (ref != "#" && !strings.HasPrefix(ref, "#/")) {
		return true
	}
	f.open[ref] = true
	target := f.lookup(ref)
	f.safe[ref] = target != nil && !f.inPlace(target)
	return !f.safe[ref]
}

func (f loopFinder) lookup(ref string) any {
	pointer, _ := url.PathUnescape(ref)
	node := f.root
	for _, token := range strings.Split(pointer, "/")[1:] {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		case []any:
			index, err := strconv.Atoi(token)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			node = parent[index]
		default:
			return nil
		}
	}
	return node
}
