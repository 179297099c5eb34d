package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolloop/toolloop/tool"
)

// codeTransport is the SDK's own code for a request that HTTP failed to carry.
const codeTransport = -32005

// call returns JSON, inside a [tool.Result] if images come with it.
func (c *Connection) call(ctx context.Context, name string, arguments json.RawMessage) (any, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.lifetime, cancel)()

	session, err := c.live(ctx)
	if err != nil {
		return nil, c.notSent(err)
	}
	if session.listed[name] == nil {
		return nil, tool.Errorf("the MCP server %s no longer has this tool, so the call did not run", c.server.Name)
	}
	reply, err := session.call(ctx, &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return nil, c.failed(err)
	}
	encoded, images, err := render(reply)
	if len(images) > 0 {
		return tool.Result{Value: encoded, Images: images}, nil
	}
	return encoded, err
}

// failed classifies the error of a call that was handed to the transport. The server's
// own refusal is a result for the model, and a broken exchange is a fault.
func (c *Connection) failed(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return c.notSent(err)
	}
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && answer.Code != codeTransport && answer.Code != jsonrpc.CodeInternalError {
		return tool.Errorf("the MCP server %s answered with an error: %s", c.server.Name, describe(answer))
	}
	return c.fault(err)
}

// notSent is the error for a call that never reached the server. If the call can be
// retried, that is a fault. If not, a fault would tell the model that the outcome is
// unknown, so it is told that the call did not run.
func (c *Connection) notSent(cause error) error {
	if policy := c.tools[0].Policy(); policy.Attempts > 1 {
		return c.fault(cause)
	}
	c.server.Log.Warn("the MCP server is unavailable", "error", describe(cause))
	return tool.Errorf("the MCP server %s is unavailable, so the call did not run", c.server.Name)
}

func (c *Connection) fault(cause error) error {
	return fmt.Errorf("MCP server %q: %w", c.server.Name, &serverError{cause: cause})
}
