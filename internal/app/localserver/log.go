package localserver

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
)

const (
	logHeadBytes = 1 << 20
	logTailBytes = 4 << 10
)

// announced reports whether the server has printed its Web UI's URL, which both
// programs do once they have the database and the frontend's port. Until then,
// whatever answers on that port may be a stranger.
func (d stateDir) announced(addr address) bool {
	log, err := os.Open(d.path(logFile))
	if err != nil {
		return false
	}
	defer log.Close()
	head, _ := io.ReadAll(io.LimitReader(log, logHeadBytes))
	return regexp.MustCompile(fmt.Sprintf(`http://[\w.]+:%d\b`, addr.UIPort)).Match(head)
}

// logTail returns the end of the log as the closing lines of an error.
func (d stateDir) logTail() string {
	log, err := os.Open(d.path(logFile))
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-logTailBytes, io.SeekEnd) // a shorter log is read from its start
	tail, _ := io.ReadAll(io.LimitReader(log, logTailBytes))
	text := strings.TrimSpace(strings.Map(printable, string(tail)))
	if text == "" {
		return fmt.Sprintf("; %s is empty", log.Name())
	}
	return fmt.Sprintf("; %s ends:\n%s", log.Name(), text)
}

func printable(r rune) rune {
	if r == '\n' || r == '\t' || unicode.IsPrint(r) {
		return r
	}
	return -1
}
