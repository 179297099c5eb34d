//go:build linux && (amd64 || arm64)

package bubblewrap

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/sandbox/internal/lang"
)

// proofScript reports what a program finds around it, as keys and values. It needs nothing but sh.
const proofScript = `
for name in $INTERPRETERS; do path=$(command -v "$name") && echo "has:$name $path"; done
for file in /proc/self/status /proc/net/unix /proc/self/limits; do
	while read -r line; do echo "$line"; done <"$file"
done
for path in / /usr /etc /dev /proc/1/mem; do [ -w "$path" ] && echo writable; done
for path in /home /root /run /sys /var; do [ -e "$path" ] && echo unlisted; done
exit 0`

// prove runs a program that checks each defence from inside. It returns the interpreters that it found.
func (l *launcher) prove(ctx context.Context, limits sandbox.Limits) (interpreters map[string]string, err error) {
	// The name of an abstract socket shows in its own network namespace, and in no other.
	marker := "@toolloop-proof-" + rand.Text()
	listener, err := net.Listen("unix", marker)
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	var names []string
	for _, language := range lang.All() {
		names = append(names, language.Interpreter)
	}
	limits.Timeout, limits.OutputBytes = startTime, 16<<20
	got, err := l.run(ctx, sandbox.Program{Language: "sh", Code: proofScript, Env: []string{"INTERPRETERS=" + strings.Join(names, " ")}}, "/bin/sh", limits)
	if err == nil && got.ExitCode != 0 {
		err = fmt.Errorf("a trial program ended with code %d: %s", got.ExitCode, cmp.Or(got.Killed, strings.TrimSpace(got.Stderr)))
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the bubblewrap sandbox does not work here: %w%s", err, advice(err.Error(), appArmorRestricts())))
	}

	found := strings.Fields(got.Stdout)
	if flaw := l.flaw(found, marker, limits); flaw != "" {
		return nil, fmt.Errorf("%s does not isolate: a trial program %s", l.bwrap, flaw)
	}
	interpreters = map[string]string{}
	for _, name := range names {
		interpreters[name] = valueOf(found, "has:"+name)
	}
	return interpreters, nil
}

func (l *launcher) flaw(found []string, marker string, limits sandbox.Limits) string {
	processes, err := strconv.Atoi(valueOf(found, "processes"))
	switch {
	case slices.Contains(found, marker):
		return "shared the host's network"
	case valueOf(found, "PPid:") != "1":
		return "saw the host's processes"
	case valueOf(found, "Uid:") != strconv.Itoa(nobody) || valueOf(found, "CapPrm:") != "0000000000000000" || valueOf(found, "NoNewPrivs:") != "1":
		return "had privileges, or could gain them"
	case valueOf(found, "Seccomp:") != "2":
		return "had no seccomp filter"
	case slices.Contains(found, "unlisted"):
		return "saw the host's files"
	case slices.Contains(found, "writable"):
		return "could write outside its scratch space"
	case l.cgroups == nil && (err != nil || processes > limits.Processes):
		return "had no limit on processes"
	}
	return ""
}
