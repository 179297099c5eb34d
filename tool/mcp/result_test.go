package mcp

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/tool"
)

func renderWire(t *testing.T, wire string) (json.RawMessage, error) {
	var reply sdk.CallToolResult
	require.NoError(t, json.Unmarshal([]byte(wire), &reply))
	encoded, _, err := render(&reply)
	return encoded, err
}

func TestRender(t *testing.T) {
	for wire, want := range map[string]string{
		`{"content":[]}`: `{}`,
		`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`:                                           `{"text":"a\nb"}`,
		`{"content":[{"type":"text","text":"Found"}],"structuredContent":[1]}`:                                          `{"text":"Found","structured":[1]}`,
		`{"content":[{"type":"text","text":"{\"id\": 9007199254740993}"}],"structuredContent":{"id":9007199254740993}}`: `{"structured":{"id":9007199254740993}}`,
		`{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}]}`:                                           `{"attachments":[{"type":"image","mime_type":"image/png","name":"image 1","size":3}]}`,
		`{"content":[{"type":"audio","mimeType":"audio/wav","data":""}]}`:                                               `{"attachments":[{"type":"audio","mime_type":"audio/wav","size":0,"omitted":true}]}`,
		`{"content":[{"type":"resource_link","name":"n","uri":"x:1"}]}`:                                                 `{"attachments":[{"type":"resource_link","name":"n","uri":"x:1"}]}`,
		`{"content":[{"type":"resource","resource":{"uri":"x:1","text":"hi"}}]}`:                                        `{"attachments":[{"type":"resource","uri":"x:1","size":2,"text":"hi"}]}`,
		`{"content":[{"type":"resource","resource":{"uri":"x:1","blob":"AAAA"}}]}`:                                      `{"attachments":[{"type":"resource","uri":"x:1","size":3,"omitted":true}]}`,
		`{"content":[{"type":"resource"}]}`:                                                                             `{"attachments":[{"type":"resource","size":0}]}`,
		`{"content":[{"type":"tool_use"}]}`:                                                                             `{"attachments":[{"type":"tool_use","size":48,"omitted":true}]}`,
	} {
		got, err := renderWire(t, wire)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
}

func TestErrorResults(t *testing.T) {
	for wire, want := range map[string]string{
		`{"isError":true}`: "gave no reason",
		`{"isError":true,"structuredContent":{"code":7}}`:                                          `{"code":7}`,
		`{"isError":true,"content":[{"type":"text","text":"` + strings.Repeat("x", 1<<20) + `"}]}`: "x…",
	} {
		_, err := renderWire(t, wire)
		requireTold(t, err, want)
		assert.LessOrEqual(t, len(err.Error()), maxErrorBytes+len("…"))
	}
}

func TestResultsAreCapped(t *testing.T) {
	big := strings.Repeat("€", maxResultBytes)
	var links []sdk.Content
	for range 1000 {
		links = append(links, &sdk.ResourceLink{URI: big})
	}
	for name, reply := range map[string]*sdk.CallToolResult{
		"text":       said(big),
		"structured": {StructuredContent: []any{big}},
		"resource":   {Content: append(said(big).Content, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{Text: big}})},
		"links":      {Content: links},
	} {
		encoded, _, err := render(reply)
		require.NoError(t, err)
		var got result
		require.NoError(t, json.Unmarshal(encoded, &got))
		assert.True(t, got.Truncated, name)
		assert.Less(t, len(encoded), maxResultBytes+200, name)
		assert.True(t, strings.Contains(string(encoded), "€€€") && !strings.Contains(string(encoded), `\ufffd`), name)
	}
}

func TestTheFirstImagesTravelBesideTheResult(t *testing.T) {
	reply := &sdk.CallToolResult{Content: []sdk.Content{&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{MIMEType: "image/png", Blob: []byte("a")}}}}
	for range maxImages {
		reply.Content = append(reply.Content, &sdk.ImageContent{Data: []byte("b")})
	}
	encoded, images, err := render(reply)
	require.NoError(t, err)
	require.Len(t, images, maxImages)
	assert.Equal(t, []tool.Image{{Name: "image 1", Data: []byte("a")}, {Name: "image 2", Data: []byte("b")}}, images[:2])
	assert.Equal(t, 1, strings.Count(string(encoded), `"omitted":true`))
}
