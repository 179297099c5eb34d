// Package catalog is 500 invented tools of 25 services, for the tests of deferred tools.
package catalog

import (
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/toolloop/toolloop/llm"
)

//go:embed catalog.txt
var listing string

// Tools returns them. Every argument is an optional string.
func Tools() (tools []llm.Tool) {
	var server string
	for line := range strings.Lines(listing) {
		switch fields := strings.Split(line, " | "); {
		case line[0] == '[':
			server = strings.Trim(line, "[]\n")
		case line[0] != '#' && len(fields) == 3:
			tools = append(tools, llm.Tool{Name: server + "_" + fields[0], Description: fields[1], Schema: schemaOf(strings.Fields(fields[2]))})
		}
	}
	return tools
}

func schemaOf(arguments []string) json.RawMessage {
	const text = `":{"type":"string"}`
	return json.RawMessage(`{"type":"object","properties":{"` + strings.Join(arguments, text+`,"`) + text + `}}`)
}
