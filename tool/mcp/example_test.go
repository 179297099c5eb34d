package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolloop/toolloop/tool/mcp"
)

func ExampleConnect() {
	tracker := startTracker()
	defer tracker.Close()

	connection, err := mcp.Connect(context.Background(), mcp.Server{
		Name:  "tracker",
		URL:   tracker.URL,
		Allow: []string{"issues.close"},
	})
	if err != nil {
		log.Print(err)
		return
	}
	defer connection.Close()

	for _, t := range connection.Tools() {
		fmt.Println(t.Spec().Name, "approval:", t.Policy().Approval)
	}
	// Output: tracker_issues_close approval: always
}

func startTracker() *httptest.Server {
	type issue struct {
		Number int `json:"number"`
	}
	server := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "issues.close"},
		func(_ context.Context, _ *sdk.CallToolRequest, in issue) (*sdk.CallToolResult, issue, error) {
			return nil, in, nil
		})
	return httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
}
