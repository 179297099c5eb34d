package activities

import (
	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/search"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

// CodeExecOptions is [builtin.CodeExecOptions].
type CodeExecOptions builtin.CodeExecOptions

// CodeExec is [builtin.CodeExec].
func CodeExec(name, description string, options CodeExecOptions, policy tool.Policy) *tool.Tool {
	return builtin.CodeExec(name, description, builtin.CodeExecOptions(options), policy)
}

// Files is [builtin.Files] with no option but the root.
func Files(instance, description string, root *confine.Root, policy tool.Policy) []*tool.Tool {
	return builtin.Files(instance, description, builtin.FilesOptions{Root: root}, policy)
}

// HTTPFetch is [builtin.HTTPFetch] with no option but the client.
func HTTPFetch(name, description string, client *ssrf.Client, policy tool.Policy) *tool.Tool {
	return builtin.HTTPFetch(name, description, builtin.FetchOptions{Client: client}, policy)
}

// WebSearch is [builtin.WebSearch].
func WebSearch(name, description string, provider search.Provider, policy tool.Policy) *tool.Tool {
	return builtin.WebSearch(name, description, provider, policy)
}
