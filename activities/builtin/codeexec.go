package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/schema"
	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/protocol"
	"github.com/toolloop/toolloop/sandbox"
	"github.com/toolloop/toolloop/tool"
)

// CodeExecOptions say where programs run and what they can reach.
type CodeExecOptions struct {
	// Sandbox may be nil if the policy sends calls to another worker's task queue.
	Sandbox sandbox.Sandbox
	// Inputs is the root from which a call may name files.
	Inputs *confine.Root
	// OutputDir gets what a program leaves in out/, in a folder for the run and call.
	OutputDir string
	// Env holds NAME=value entries for every program.
	Env []string
}

type codeArguments struct {
	Language string            `json:"language" jsonschema:"python, bash or sh"`
	Code     string            `json:"code" jsonschema:"the whole program; print what you need to see"`
	Files    map[string]string `json:"files,omitempty" jsonschema:"text files to put in the working directory, by name"`
	Inputs   []string          `json:"inputs,omitempty" jsonschema:"paths of the user's files, or of earlier outputs, to copy into the working directory under the same paths"`
}

func (a codeArguments) Validate() error {
	if len(a.Inputs) > sandbox.MaxInputFiles {
		return fmt.Errorf("a call takes at most %d inputs", sandbox.MaxInputFiles)
	}
	if _, _, fenced := schema.Unfence(a.Code); fenced {
		return errors.New("the code is inside a Markdown fence: send the program alone, and name its language in language")
	}
	return a.program().Validate()
}

// Mend takes the code out of a Markdown fence, unless the fence names another language.
func (a *codeArguments) Mend() {
	a.Language = languageName(a.Language)
	if label, code, fenced := schema.Unfence(a.Code); fenced {
		label = languageName(label)
		if label == "" || label == a.Language || isShell(label) && isShell(a.Language) {
			a.Code = code
		}
	}
}

func languageName(written string) string {
	name := strings.ToLower(written)
	if name == "py" || name == "python3" {
		return "python"
	}
	return name
}

func isShell(language string) bool {
	return language == "sh" || language == "bash" || language == "shell"
}

func (a codeArguments) ReadsPrivateData() bool { return len(a.Inputs) > 0 }

func (a codeArguments) program() sandbox.Program {
	program := sandbox.Program{Language: a.Language, Code: a.Code}
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		program.Files = append(program.Files, sandbox.File{Name: name, Data: []byte(a.Files[name])})
	}
	return program
}

type codeResult struct {
	ExitCode    int             `json:"exit_code"`
	Stdout      string          `json:"stdout"`
	Stderr      string          `json:"stderr"`
	TimedOut    bool            `json:"timed_out"`
	Killed      string          `json:"killed"`
	Truncated   bool            `json:"truncated"`
	Outputs     []protocol.File `json:"outputs,omitempty"`
	OutputError string          `json:"output_error,omitempty"`
	Note        string          `json:"note,omitempty"`
}

// CodeExec returns a tool, usually named code_exec, that runs a program. Unless
// the policy says otherwise, every call waits for approval. The policy's timeout
// is the activity's, so keep it above the sandbox's own; and mark the tool
// repeatable only if the sandbox can have no effect outside itself.
func CodeExec(name, description string, options CodeExecOptions, policy tool.Policy) *tool.Tool {
	policy.Approval = cmp.Or(policy.Approval, tool.Always)
	policy.Timeout = cmp.Or(policy.Timeout, 5*time.Minute)
	own := "Run a program in a fresh sandbox. Nothing carries over between calls."
	if options.OutputDir != "" {
		own += " Files that it leaves in out/ are saved for the user, and a later call can name their paths in inputs."
	}
	return tool.New(name, describe(own, description), options.run, policy)
}

func (o CodeExecOptions) run(ctx context.Context, a codeArguments) (tool.Result, error) {
	if o.Sandbox == nil {
		return tool.Result{}, &tool.Fault{Message: "the code did not run: this worker has no sandbox", Permanent: true, Cause: errors.New("the tool's task queue is polled by a worker that only offers it")}
	}
	call := tool.CallFrom(ctx)
	folder := runFolder(call.WorkflowID)
	inputs, err := o.readInputs(folder, a.Inputs)
	if err != nil {
		return tool.Result{}, err
	}
	program := a.program()
	program.Files, program.Env = append(program.Files, inputs...), o.Env
	if o.OutputDir != "" {
		program.OutputDir = filepath.Join(o.OutputDir, folder, call.ID)
	}
	ran, err := o.Sandbox.Run(ctx, program)
	if err != nil {
		return tool.Result{}, asFault(err)
	}
	var made []protocol.File
	for _, file := range ran.Outputs {
		made = append(made, protocol.File{Path: path.Join(folder, call.ID, file.Path), Size: file.Size, SHA256: file.SHA256})
	}
	whole := len(ran.Stdout) + len(ran.Stderr) + 2*jsonSize(made) + 4*jsonSize(ran.OutputError)
	result := tool.Paged(whole, func(keep int) codeResult { return report(ran, made, keep) })
	result.Failed, result.Files = ran.ExitCode != 0 || ran.Killed != "", made
	return result, nil
}

// report gives the list of outputs at most half of maxBytes, and stderr at least a
// third of the rest.
func report(ran sandbox.Result, made []protocol.File, maxBytes int) codeResult {
	result := codeResult{ExitCode: ran.ExitCode, TimedOut: ran.TimedOut, Killed: ran.Killed, Outputs: made}
	result.OutputError = text.Abridge(ran.OutputError, max(maxBytes/4, 200))
	for len(result.Outputs) > 0 && jsonSize(result.Outputs) > maxBytes/2 {
		result.Outputs = result.Outputs[:len(result.Outputs)/2]
	}
	room := maxBytes - jsonSize(result.Outputs)
	result.Stderr = keepEnds(ran.Stderr, max(room/3, room-len(ran.Stdout)))
	result.Stdout = keepEnds(ran.Stdout, room-len(result.Stderr))
	if ran.Truncated || result.Stdout != ran.Stdout || result.Stderr != ran.Stderr || len(result.Outputs) < len(made) {
		result.Truncated, result.Note = true, "Part of the output is missing. Print less, or only the part that you need."
	}
	return result
}

// keepEnds cuts from the middle, since a program's verdict or traceback comes last.
func keepEnds(output string, maxBytes int) string {
	if len(output) <= max(0, maxBytes) {
		return output
	}
	half := max(0, maxBytes/2)
	return text.Clip(output, half) + "\n[…]\n" + strings.ToValidUTF8(output[len(output)-half:], "")
}
