package config

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/toolloop/toolloop/internal/app/tools"
)

// Tools are in the order of the file.
type Tools []tools.Entry

// mcpKey is the key under tools that holds servers, and their type.
const mcpKey = "mcp"

func (ts *Tools) decode(d decoder, node *yaml.Node, line int, path string) error {
	return eachPair(node, line, path, func(p pair, path string) error {
		if p.key != mcpKey {
			return ts.add(d, p, path, "")
		}
		return eachPair(p.value, p.line, path, func(server pair, path string) error {
			return ts.add(d, server, path, mcpKey)
		})
	})
}

// add decodes an entry, which must be of onlyType if that is given.
func (ts *Tools) add(d decoder, p pair, path, onlyType string) error {
	entry := tools.Entry{Name: p.key, Dir: d.dir, Line: p.line, Type: onlyType}
	if err := d.mapping(p.value, p.line, path, &entry); err != nil {
		return err
	}
	if onlyType != "" && entry.Type != onlyType {
		return lineError(p.line, path, fmt.Errorf("type is %q, but only servers go under %s", entry.Type, mcpKey))
	}
	if slices.ContainsFunc(*ts, func(earlier tools.Entry) bool { return earlier.Name == entry.Name }) {
		return lineError(p.line, path, errors.New("a tool and an MCP server have this same name"))
	}
	*ts = append(*ts, entry)
	return nil
}

func (ts Tools) link() error {
	for _, t := range ts {
		if err := t.Link(ts); err != nil {
			return lineError(t.Line, "tools."+t.Name, err)
		}
	}
	return nil
}
