package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The test binary is also the child process: "-as ROLE LEDGER".
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "-as" {
		os.Exit(m.Run())
	}
	role, ledger := os.Args[2], os.Args[3]
	note(ledger, fmt.Sprint("pid ", os.Getpid()))
	switch role {
	case "broken":
		fmt.Fprintln(os.Stderr, "TRACKER_TOKEN is \x1b[31mnot set")
		os.Exit(3)
	case "deaf":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	case "worker":
		if _, err := Connect(context.Background(), Server{Name: "s", Command: as("stubborn", ledger)}); err != nil {
			panic(err)
		}
		note(ledger, "ready")
		time.Sleep(time.Minute)
	case "noisy":
		fmt.Println("Listening on stdio\n[INFO] ready\n{\"level\":\"info\"}")
		fmt.Fprintln(os.Stderr, strings.Repeat("long ", 1<<20))
		fmt.Fprint(os.Stderr, strings.Repeat("chatter\n", 5000))
	case "stubborn", "parent":
		command := as("deaf", ledger)
		grandchild := exec.Command(command[0], command[1:]...)
		grandchild.Stdout = os.Stdout
		if err := grandchild.Start(); err != nil {
			panic(err)
		}
	}
	if role == "stubborn" {
		signal.Ignore(syscall.SIGTERM)
	}
	_ = newFixture(ledger, func() { os.Exit(1) }).Run(context.Background(), &sdk.StdioTransport{})
	if role == "stubborn" {
		time.Sleep(time.Minute)
	}
	note(ledger, "left")
	os.Exit(0)
}

func as(role, ledger string) []string {
	self, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return []string{self, "-as", role, ledger}
}

// note records an event where it outlasts the server's death.
func note(ledger, event string) {
	file, err := os.OpenFile(ledger, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return // the test is over
	}
	defer file.Close()
	_, _ = io.WriteString(file, event+"\n")
}

func newServer(pageSize int) *sdk.Server {
	return sdk.NewServer(&sdk.Implementation{Name: "fixture", Version: "1"},
		&sdk.ServerOptions{PageSize: pageSize, Logger: slog.New(slog.DiscardHandler)})
}

func said(words string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: words}}}
}

func newFixture(ledger string, die func()) *sdk.Server {
	server := newServer(3)
	add := func(name string, run func(context.Context, json.RawMessage) (*sdk.CallToolResult, error)) {
		harmless := &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false)}
		server.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: harmless},
			func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				note(ledger, name)
				return run(ctx, request.Params.Arguments)
			})
	}
	fixed := func(name string, reply *sdk.CallToolResult, err error) {
		add(name, func(context.Context, json.RawMessage) (*sdk.CallToolResult, error) { return reply, err })
	}
	dir, _ := os.Getwd()
	fixed("env", said(strings.Join(os.Environ(), " ")), nil)
	fixed("dir", said(dir), nil)
	fixed("fail", &sdk.CallToolResult{IsError: true, Content: said("no such order").Content}, nil)
	fixed("refuse", nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "id must be even"})
	fixed("internal", nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "database at 10.0.0.7 is away"})
	fixed("closing", nil, &jsonrpc.Error{Code: -32004, Message: "server is closing"})
	fixed("again", &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{}, RequestState: "x"}, nil)
	add("say.back", func(_ context.Context, arguments json.RawMessage) (*sdk.CallToolResult, error) {
		return said(string(arguments)), nil
	})
	add("huge", func(context.Context, json.RawMessage) (*sdk.CallToolResult, error) {
		return said(strings.Repeat("x", maxMessageBytes)), nil
	})
	add("crash", func(context.Context, json.RawMessage) (*sdk.CallToolResult, error) {
		die()
		return said("too late"), nil
	})
	add("wait", func(ctx context.Context, _ json.RawMessage) (*sdk.CallToolResult, error) {
		select {
		case <-ctx.Done():
			note(ledger, "cancelled")
		case <-time.After(10 * time.Second):
		}
		return said("over"), nil
	})
	return server
}
