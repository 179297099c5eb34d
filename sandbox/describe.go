package sandbox

import (
	"context"
	"fmt"
	"strings"
)

// survey finds packages without importing them, which could take seconds.
const survey = `
import importlib.util, platform, shutil
names = "numpy pandas polars scipy matplotlib seaborn sklearn PIL openpyxl docx pptx pypdf bs4 lxml yaml requests pytest".split()
has = [name for name in names if importlib.util.find_spec(name)]
lacks = [name for name in names if name not in has]
commands = [name for name in "git make gcc go node jq sqlite3 pandoc ffmpeg".split() if shutil.which(name)]
text = "Python " + platform.python_version() + " has " + ", ".join(["its standard library"] + has)
if lacks:
    text += ", but not " + ", ".join(lacks)
if commands:
    text += ". It can run " + ", ".join(commands)
print(text + ".")
`

// Describe tells a model what ends a program, and which common Python packages
// it can import. To learn those it runs one short program of its own in box. If
// box is nil, or that program fails, they are left out.
func Describe(ctx context.Context, box Sandbox, limits Limits) string {
	l, _ := limits.Resolve() // A sandbox is not made with limits that are out of range.
	description := fmt.Sprintf("A program is killed after %s, past %d MB of memory, or once it has printed %d bytes to stdout or to stderr.",
		l.Timeout, l.MemoryMB, l.OutputBytes)
	if box == nil {
		return description
	}
	found, err := box.Run(ctx, Program{Language: "python", Code: survey})
	if err != nil || found.ExitCode != 0 {
		return description
	}
	return description + " " + strings.TrimSpace(found.Stdout)
}
