package builtin

import (
	"context"
	"errors"
	"io/fs"

	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/internal/credential"
	"github.com/toolloop/toolloop/internal/rootpattern"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

// RootPerRun chooses for each run a folder below dir. Each {key} in pattern, such as
// "{tenant}" or "{tenant}/docs", stands for that value in the run's context.
//
// A value is 1 to 128 ASCII letters, digits and ._@+-, starts with a letter or a
// digit, and does not end with a dot. The folder must exist under exactly that
// name, with no symbolic link below dir. It is open only while a call uses it.
func RootPerRun(dir, pattern string, options confine.Options) (*tool.Choice[*confine.Root], error) {
	parsed, err := rootpattern.Parse(pattern)
	if err != nil {
		return nil, err
	}
	// This reports a bad directory or deny list now, and not at the first run.
	parent, err := confine.Open(dir, options)
	if err != nil {
		return nil, err
	}
	return tool.PerRun(func(ctx context.Context) (*confine.Root, error) {
		path, err := parsed.Fill(tool.CallFrom(ctx).Context)
		if err != nil {
			return nil, &tool.Error{Message: err.Error()}
		}
		root, err := confine.OpenBeneath(dir, path, options)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, tool.Errorf("the file root has no folder that %s stands for, given this run's context", pattern)
		case errors.Is(err, confine.ErrNotFolder), errors.Is(err, confine.ErrOutside):
			return nil, tool.Errorf("the file root's folder %s cannot be used for this run's context: %v", pattern, err)
		case err != nil:
			return nil, &tool.Fault{Message: "the file root could not be opened", Cause: err, Permanent: errors.Is(err, fs.ErrPermission)}
		}
		context.AfterFunc(ctx, func() { _ = root.Close() })
		return root, nil
	}), parent.Close()
}

// chosenOr returns the run's own value, or the shared one if the tool was given no choice.
func chosenOr[T any](ctx context.Context, choice *tool.Choice[T], shared T) (T, error) {
	if choice == nil {
		return shared, nil
	}
	return choice.Get(ctx)
}

// clientWithHeaders makes one choice of ClientFor and HeadersFor. It is nil if both are.
func (o FetchOptions) clientWithHeaders() *tool.Choice[*ssrf.Client] {
	if o.HeadersFor == nil {
		return o.ClientFor
	}
	return tool.PerRun(func(ctx context.Context) (*ssrf.Client, error) {
		client, err := chosenOr(ctx, o.ClientFor, o.Client)
		if err != nil {
			return nil, err
		}
		if client == nil {
			return nil, tool.Errorf("the tool has headers for each run, and no client to send them with")
		}
		headers, err := o.HeadersFor.Get(ctx)
		if err != nil {
			return nil, err
		}
		if err = credential.AddHeaders(ctx, headers); err == nil {
			client, err = client.WithHeaders(headers)
		}
		if err != nil {
			return nil, &tool.Error{Message: err.Error()}
		}
		return client, nil
	})
}
