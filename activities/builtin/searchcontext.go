package builtin

import (
	"context"

	"github.com/toolloop/toolloop/internal/textfile"
)

// addContext gives the matches of one file their surroundings. It shows no line twice.
func (s *fileSearch) addContext(ctx context.Context, file *openedFile, matches []searchMatch) error {
	addPlaces(file.markdown, matches)
	if s.Context == 0 {
		return nil
	}
	var numbers []int
	owners := map[int]*[]string{}
	next := 1
	for i := range matches {
		m := &matches[i]
		last := m.Line + s.Context
		if i+1 < len(matches) {
			last = min(last, matches[i+1].Line-1)
		}
		for next = max(next, m.Line-s.Context); next <= last; next++ {
			switch {
			case next < m.Line:
				numbers, owners[next] = append(numbers, next), &m.Before
			case next > m.Line:
				numbers, owners[next] = append(numbers, next), &m.After
			}
		}
	}
	content, err := file.text(&s.decoder)
	if err != nil {
		return err
	}
	lines, err := textfile.Lines(ctx, content, numbers)
	for _, number := range numbers {
		if line, ok := lines[number]; ok {
			*owners[number] = append(*owners[number], line)
		}
	}
	return err
}
