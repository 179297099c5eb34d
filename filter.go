package toolloop

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Filter picks the runs that match all of its fields. The zero value picks every run.
//
// The server applies Keywords and Query. Agent and Context need no search
// attribute, but the client reads the memo of each run that the server returns.
type Filter struct {
	Agent string
	// Context holds values that the run's context must have.
	Context map[string]string
	// Keywords holds values that the run's search attributes must have. A value stays
	// text, and cannot hold a backslash, a double quote or a control character.
	Keywords map[string]string
	// Query is a condition in Temporal's list filter syntax, such as
	// "StartTime > '2026-01-01T00:00:00Z'". It can only narrow the other fields.
	Query string
}

const maxQueryBytes = 16 << 10

var (
	validAttribute = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,254}$`)
	quotedText     = regexp.MustCompile(`(?s)'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|` + "`[^`]*`")
	commentOrQuote = regexp.MustCompile("--|//|/\\*|[#;'\"`]")
	// The server escapes these once more for its database, and on SQLite then finds nothing.
	unmatchable = regexp.MustCompile(`["\\[:cntrl:]]`)
)

// query adds the server's part of the filter to a condition.
func (f Filter) query(condition string) (string, error) {
	conditions := []string{condition}
	for _, name := range slices.Sorted(maps.Keys(f.Keywords)) {
		if !validAttribute.MatchString(name) {
			return "", fmt.Errorf("%.64q is not the name of a search attribute", name)
		}
		if unmatchable.MatchString(f.Keywords[name]) {
			return "", fmt.Errorf("the value of %s cannot be searched for: it holds a backslash, a double quote or a control character", name)
		}
		conditions = append(conditions, fmt.Sprintf("`%s` = '%s'", name, strings.ReplaceAll(f.Keywords[name], "'", "''")))
	}
	if strings.TrimSpace(f.Query) != "" {
		if !staysInParentheses(f.Query) {
			return "", errors.New("the query must be one condition, with its quotes and parentheses closed and no comment")
		}
		conditions = append(conditions, "("+f.Query+")")
	}
	query := strings.Join(conditions, " AND ")
	if len(query) > maxQueryBytes {
		return "", fmt.Errorf("the filter makes a query of %d bytes, and the limit is %d", len(query), maxQueryBytes)
	}
	return query, nil
}

// staysInParentheses is false for a query such as "a) OR (b", which would undo the conditions before it.
func staysInParentheses(query string) bool {
	bare, depth := quotedText.ReplaceAllString(query, " "), 0
	for _, c := range bare {
		switch c {
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return depth == 0 && !commentOrQuote.MatchString(bare)
}

// matches applies the client's part of the filter.
func (f Filter) matches(run Run) bool {
	for key, want := range f.Context {
		if got, ok := run.Context[key]; !ok || got != want {
			return false
		}
	}
	return f.Agent == "" || f.Agent == run.Agent
}
