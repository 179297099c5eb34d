package guard

import "strings"

const (
	// fullKeyLine is the least base64 that counts as a line of a key whatever
	// surrounds it, such as quotes or line numbers. Real lines have 64 or more.
	fullKeyLine = 40
	// maxKeyGap is the most text between such lines, or between one and a
	// marker: room for a short last line, or for headers in a quoted key.
	maxKeyGap = 128
	// maxKeyBytes is how far back an END marker's key is sought.
	maxKeyBytes = 32 << 10
)

// privateKeys finds PEM, OpenSSH and PGP private keys. A page may hold only the
// start or the end of one, so each marker is judged alone, by the base64 beside
// it. A marker with none, as in code that parses keys, is left.
func privateKeys(s string) []edit {
	var edits []edit
	for prev, m := (keyMarker{}), nextKeyMarker(s, 0); m.start < len(s); {
		next := nextKeyMarker(s, m.end)
		if m.begin {
			body := m.end + headersLength(s[m.end:next.start])
			if length := keyLinesLength(s[body:next.start]); length > 0 {
				end := body + length
				if next.start < len(s) && !next.begin && next.start-end <= maxKeyGap {
					end = next.end
				}
				edits = append(edits, redaction(m.start, end, "private key"))
			}
		} else {
			from := max(prev.end, m.start-maxKeyBytes)
			if start, ok := lastKeyLines(s[from:m.start], from == 0); ok {
				edits = append(edits, redaction(from+start, m.end, "private key"))
			}
		}
		prev, m = m, next
	}
	return edits
}

type keyMarker struct {
	start, end int
	begin      bool
}

// nextKeyMarker finds a line such as -----BEGIN RSA PRIVATE KEY-----. Without
// one, the marker starts at len(s).
func nextKeyMarker(s string, from int) keyMarker {
	const words, dashes, maxHead = "PRIVATE KEY", "-----", len("-----BEGIN SSH2 ENCRYPTED ")
	for at := indexFrom(s, words, from); at >= 0; at = indexFrom(s, words, at+1) {
		rest, closed := strings.CutPrefix(strings.TrimPrefix(s[at+len(words):], " BLOCK"), dashes)
		head := s[max(from, at-maxHead):at]
		if open := strings.LastIndex(head, dashes); closed && open >= 0 {
			verb, _, _ := strings.Cut(head[open+len(dashes):], " ")
			if verb == "BEGIN" || verb == "END" {
				return keyMarker{at - len(head) + open, len(s) - len(rest), verb == "BEGIN"}
			}
		}
	}
	return keyMarker{start: len(s), end: len(s)}
}

// headersLength measures the lines such as "Comment: ..." after a BEGIN marker,
// less the last newline.
func headersLength(s string) (length int) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(s, "\r"), "\n")
	for ok {
		var line string
		line, rest, ok = strings.Cut(rest, "\n")
		if !ok || !isHeader(line) {
			break
		}
		length = len(s) - len(rest) - len("\n")
	}
	return length
}

func isHeader(line string) bool {
	name, _, _ := strings.Cut(strings.TrimSpace(line), ": ")
	return name == "Comment" || name == "Version" || name == "Proc-Type" || name == "DEK-Info"
}

// keyLinesLength measures the lines of a key at the start of s.
func keyLinesLength(s string) (end int) {
	for from, to := nextBase64(s, 0); from < to && from-end <= maxKeyGap; from, to = nextBase64(s, to) {
		if isKeyLine(s[end:from], s[from:to], s[to:]) {
			end = to
		}
	}
	return end
}

// lastKeyLines finds where the lines of a key that s ends with begin. If s is
// the top of a page, its first line may be the rest of a longer one.
func lastKeyLines(s string, top bool) (start int, ok bool) {
	pad := ""
	if top {
		pad = "\n"
	}
	s = pad + s
	for at := 0; at < len(s); {
		from, to := nextBase64(s, at)
		if from < to && isKeyLine(s[at:from], s[from:to], s[to:]) {
			to += keyLinesLength(s[to:])
			if tail := s[to:]; isLineBreak(tail) || len(tail) <= maxKeyGap && to-from >= fullKeyLine {
				return from - len(pad), true
			}
		}
		at = to
	}
	return 0, false
}

// nextBase64 finds the next run of base64 characters. It steps over the \n of a
// key in a quoted string.
func nextBase64(s string, from int) (start, end int) {
	for start = from; start < len(s) && !isBase64(s[start]); start++ {
		if strings.HasPrefix(s[start:], `\n`) || strings.HasPrefix(s[start:], `\r`) {
			start++
		}
	}
	for end = start; end < len(s) && (isBase64(s[end]) || strings.HasPrefix(s[end:], `\/`)); {
		end++
	}
	return start, end
}

func isBase64(c byte) bool { return isAlnum(c) || c == '+' || c == '/' || c == '=' }

// isKeyLine takes base64 that is alone on its line, or that is long and no hash
// in hexadecimal.
func isKeyLine(before, run, after string) bool {
	return isLineBreak(before) && endsLine(after) ||
		len(run) >= fullKeyLine && strings.ContainsAny(run, upper) && strings.ContainsAny(run, lower)
}

func isLineBreak(gap string) bool {
	return (strings.Contains(gap, "\n") || strings.Contains(gap, `\n`)) && strings.Trim(gap, " \t\r\n\\rn") == ""
}

// endsLine also takes the ellipsis of text that was cut.
func endsLine(rest string) bool {
	rest = strings.TrimLeft(rest, " \t")
	return rest == "" || strings.IndexByte("\r\n\\", rest[0]) >= 0 ||
		strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...")
}
