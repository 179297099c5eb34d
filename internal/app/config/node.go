package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxKeys bounds one mapping, since the library compares every key with every other.
const maxKeys = 1000

// checkKeys refuses, at any depth, a key that is repeated or that the library would drop.
func checkKeys(node *yaml.Node) error {
	if node.Kind == yaml.MappingNode {
		if len(node.Content) > 2*maxKeys {
			return fmt.Errorf("line %d: there are over %d keys here", node.Line, maxKeys)
		}
		lines := map[string]int{}
		for entry := range slices.Chunk(node.Content, 2) {
			key := entry[0]
			if key.Kind != yaml.ScalarNode || isNull(key) {
				return fmt.Errorf("line %d: a key must be a name; put text that has { or [ in quotes", key.Line)
			}
			if first, repeated := lines[key.Value]; repeated {
				return fmt.Errorf("line %d: the key %.60q is already on line %d", key.Line, key.Value, first)
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := checkKeys(child); err != nil {
			return err
		}
	}
	return nil
}

// itemsOf returns the entries of a list or a mapping, and for anything else the node itself.
func itemsOf(node *yaml.Node) []*yaml.Node {
	switch node.Kind {
	case yaml.AliasNode:
		return itemsOf(node.Alias)
	case yaml.ScalarNode:
		return []*yaml.Node{node}
	default:
		return node.Content
	}
}

// unquoted reads "80" as 80 and "true" as true, since templates put every value in quotes.
func unquoted(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return unquoted(node.Alias)
	}
	plain := &yaml.Node{Kind: node.Kind, Value: node.Value}
	for _, item := range node.Content {
		plain.Content = append(plain.Content, unquoted(item))
	}
	return plain
}

type pair struct {
	key   string
	line  int
	value *yaml.Node
}

// pairsOf lists a mapping's entries, with aliases and << merges applied.
func pairsOf(node *yaml.Node) ([]pair, error) {
	if isNull(node) {
		return nil, nil
	}
	var values map[string]yaml.Node
	if node.Decode(&values) != nil {
		return nil, errors.New("expected keys with values, or nothing; to switch a part off, remove its key")
	}
	lines := map[string]int{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		lines[node.Content[i].Value] = node.Content[i].Line
	}
	var pairs []pair
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		line, own := lines[key]
		if !own {
			line = value.Line
		}
		pairs = append(pairs, pair{key, line, &value})
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return a.line - b.line })
	return pairs, nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }
