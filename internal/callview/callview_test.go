package callview

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFields(t *testing.T) {
	long := strings.Repeat("x", maxInline)
	for name, c := range map[string]struct {
		arguments string
		want      []Field
	}{
		"none": {`{}`, nil},
		"code comes last, and as code": {`{"code":"print(1)","language":"python"}`, []Field{
			{Name: "language", Value: `"python"`}, {Name: "code", Value: "print(1)", Language: "python", Block: true},
		}},
		"a hint that a viewer would act on": {`{"code":"a","language":"mermaid"}`, []Field{
			{Name: "language", Value: `"mermaid"`}, {Name: "code", Value: "a", Block: true},
		}},
		"a string and a number differ": {`{"b":"1","a":1}`, []Field{{Name: "b", Value: `"1"`}, {Name: "a", Value: `1`}}},
		"no escapes for HTML":          {`{"q":"a\u003cb"}`, []Field{{Name: "q", Value: `"a<b"`}}},
		"lines":                        {`{"body":"a\nb"}`, []Field{{Name: "body", Value: "a\nb", Block: true}}},
		"a long list":                  {`{"l":["` + long + `"]}`, []Field{{Name: "l", Value: "[\n \"" + long + "\"\n]", Language: "json", Block: true}}},
		"files": {`{"files":{"a.py":"1","b.py":""}}`, []Field{
			{Name: "files: a.py", Value: "1", Block: true}, {Name: "files: b.py", Block: true},
		}},
		"files that are not all text": {`{"files":{"a":"1","b":2}}`, []Field{{Name: "files", Value: `{"a":"1","b":2}`}}},
		"no object":                   {`[1]`, []Field{{Name: "arguments", Value: `[1]`, Block: true}}},
		"broken":                      {`{"a":1,"b`, []Field{{Name: "arguments", Value: `{"a":1,"b`, Block: true}}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, Fields(json.RawMessage(c.arguments))) })
	}
}
