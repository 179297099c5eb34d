package markup

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

const (
	// Lexers backtrack, so text can be written to be slow. Past either limit it goes without colour.
	maxColouredBytes = 128 << 10
	maxColourTime    = 300 * time.Millisecond

	// maxBlankLines is the most that are shown as they are. More could pass for the end of the code.
	maxBlankLines = 3
)

// lexerNames are the languages that get colour, by hint or by a file's extension.
var lexerNames = map[string]string{
	"python": "python", "py": "python", "bash": "bash", "sh": "bash", "json": "json", "diff": "diff", "go": "go",
	"javascript": "javascript", "js": "javascript", "sql": "sql", "yaml": "yaml", "yml": "yaml",
}

// longGap is white space that would fill a line.
var longGap = regexp.MustCompile(`[ \t]{64,}`)

// Code shows all of source in numbered lines, which the style sheet wraps. A long
// run of blank lines or of spaces is counted instead, so that nothing can hide behind it.
func Code(language, source string) template.HTML {
	var out strings.Builder
	out.WriteString(`<pre class="code"><code>`)
	lines := chroma.SplitTokensIntoLines(tokenize(language, source))
	for i := 0; i < len(lines); i++ {
		blank := 0
		for i+blank < len(lines) && isBlank(lines[i+blank]) {
			blank++
		}
		fmt.Fprintf(&out, `<span data-line="%d">`, i+1)
		if blank > maxBlankLines {
			fmt.Fprintf(&out, "<mark>%d blank lines</mark>\n", blank)
			i += blank - 1
		} else {
			writeLine(&out, lines[i])
		}
		out.WriteString("</span>")
	}
	out.WriteString("</code></pre>")
	return template.HTML(out.String())
}

func isBlank(line []chroma.Token) bool {
	for _, token := range line {
		if strings.Trim(token.Value, " \t\n") != "" {
			return false
		}
	}
	return true
}

func writeLine(out *strings.Builder, line []chroma.Token) {
	for _, token := range line {
		shown := longGap.ReplaceAllStringFunc(escape(token.Value), func(gap string) string {
			return fmt.Sprintf("<mark>%d spaces or tabs</mark>", len(gap))
		})
		if class := classOf(token.Type); class != "" && shown != "" {
			shown = `<span class="` + class + `">` + shown + "</span>"
		}
		out.WriteString(shown)
	}
}

// tokenize returns tokens that add up to source exactly, whatever the lexer makes of it.
func tokenize(language, source string) (tokens []chroma.Token) {
	rest := source
	if name, ok := lexerNames[language]; ok && len(source) <= maxColouredBytes {
		next, err := lexers.Get(name).Tokenise(&chroma.TokeniseOptions{State: "root"}, source)
		for start := time.Now(); err == nil && rest != "" && time.Since(start) < maxColourTime; {
			token := next()
			if len(token.Value) == len(rest)+1 {
				token.Value = strings.TrimSuffix(token.Value, "\n") // Some lexers add one.
			}
			if token == chroma.EOF || !strings.HasPrefix(rest, token.Value) {
				break
			}
			// A lexer may yield each space by itself, which would hide a long gap.
			if last := len(tokens) - 1; last >= 0 && classOf(tokens[last].Type) == classOf(token.Type) {
				end := len(source) - len(rest)
				tokens[last].Value = source[end-len(tokens[last].Value) : end+len(token.Value)]
			} else {
				tokens = append(tokens, token)
			}
			rest = rest[len(token.Value):]
		}
	}
	return append(tokens, chroma.Token{Type: chroma.Text, Value: rest})
}

func classOf(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.OperatorWord:
		return "keyword"
	case t.InCategory(chroma.Comment):
		return "comment"
	case t.InSubCategory(chroma.LiteralString):
		return "string"
	case t.InSubCategory(chroma.LiteralNumber):
		return "number"
	case t == chroma.NameBuiltin, t == chroma.NameFunction, t == chroma.NameTag, t == chroma.GenericHeading, t == chroma.GenericSubheading:
		return "name"
	case t == chroma.GenericInserted:
		return "inserted"
	case t == chroma.GenericDeleted:
		return "deleted"
	}
	return ""
}
