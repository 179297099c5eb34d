package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolloop/toolloop/internal/text"
	"github.com/toolloop/toolloop/tool"
)

const (
	// maxResultBytes is shared by the structured content and all text.
	maxResultBytes = 1 << 20
	maxErrorBytes  = 16 << 10
	maxAttachments = 100
	maxImages      = 8
	maxLabelBytes  = 2 << 10
)

type result struct {
	Text        string          `json:"text,omitempty"`
	Structured  json.RawMessage `json:"structured,omitempty"`
	Attachments []attachment    `json:"attachments,omitempty"`
	Truncated   bool            `json:"truncated,omitempty"`

	room      int
	images    []tool.Image
	imageRoom int
}

// attachment names content other than plain text. Binary data is omitted, but
// for images, which travel beside the result under the attachment's name.
type attachment struct {
	Type     string `json:"type"`
	MIMEType string `json:"mime_type,omitempty"`
	Name     string `json:"name,omitempty"`
	URI      string `json:"uri,omitempty"`
	Size     *int64 `json:"size,omitempty"`
	Text     string `json:"text,omitempty"`
	Omitted  bool   `json:"omitted,omitempty"`
}

func render(reply *sdk.CallToolResult) (json.RawMessage, []tool.Image, error) {
	if reply.NeedsInput() {
		return nil, nil, tool.Errorf("the tool did not finish: its server asked for input, or to be called again later")
	}
	var paragraphs []string
	var others []sdk.Content
	for _, content := range reply.Content {
		if plain, ok := content.(*sdk.TextContent); ok {
			paragraphs = append(paragraphs, plain.Text)
		} else {
			others = append(others, content)
		}
	}
	out := result{room: maxResultBytes}
	if !reply.IsError { // An error carries no images.
		out.imageRoom = maxImages
	}
	out.fill(strings.Join(paragraphs, "\n"), reply.StructuredContent)
	for _, content := range others {
		out.attach(content)
	}
	encoded, err := json.Marshal(out)
	if err != nil || !reply.IsError {
		return encoded, out.images, err
	}
	message := string(encoded)
	if out.Structured == nil && out.Attachments == nil {
		message = cmp.Or(out.Text, "the tool failed and gave no reason")
	}
	if len(message) > maxErrorBytes {
		message = text.Clip(message, maxErrorBytes) + "…"
	}
	return nil, nil, &tool.Error{Message: message}
}

func (r *result) fill(plain string, structured any) {
	if structured == nil {
		r.Text = r.take(plain)
		return
	}
	encoded, _ := json.Marshal(structured) // it was decoded from JSON
	// Servers repeat structured content as text. That copy is the one to keep: the
	// SDK has rounded the other's numbers to float64.
	var repeated any
	if json.Unmarshal([]byte(plain), &repeated) == nil && reflect.DeepEqual(repeated, structured) {
		encoded, plain = []byte(plain), ""
	}
	r.Text = r.take(plain)
	if len(encoded) <= r.room {
		r.Structured = encoded
		r.room -= len(encoded)
		return
	}
	// JSON that is cut short can only be text.
	if r.Text != "" {
		r.Text += r.take("\n")
	}
	r.Text += r.take(string(encoded))
}

// take returns as much of s as there is room for.
func (r *result) take(s string) string {
	kept := text.Clip(s, r.room)
	r.room -= len(kept)
	r.Truncated = r.Truncated || len(kept) < len(s)
	return kept
}

func (r *result) attach(content sdk.Content) {
	if len(r.Attachments) == maxAttachments {
		r.Truncated = true
		return
	}
	a := attachmentOf(content)
	a.Text = r.take(a.Text)
	for _, label := range []*string{&a.MIMEType, &a.Name, &a.URI} {
		*label = text.Clip(*label, maxLabelBytes)
	}
	if data := imageData(content); len(data) > 0 && len(r.images) < r.imageRoom {
		a.Name, a.Omitted = fmt.Sprint("image ", len(r.images)+1), false
		r.images = append(r.images, tool.Image{Name: a.Name, Data: data})
	}
	r.Attachments = append(r.Attachments, a)
}

func imageData(content sdk.Content) []byte {
	switch c := content.(type) {
	case *sdk.ImageContent:
		return c.Data
	case *sdk.EmbeddedResource:
		if c.Resource != nil && strings.HasPrefix(c.Resource.MIMEType, "image/") {
			return c.Resource.Blob
		}
	}
	return nil
}

func attachmentOf(content sdk.Content) attachment {
	switch c := content.(type) {
	case *sdk.ImageContent:
		return attachment{Type: "image", MIMEType: c.MIMEType, Size: new(int64(len(c.Data))), Omitted: true}
	case *sdk.AudioContent:
		return attachment{Type: "audio", MIMEType: c.MIMEType, Size: new(int64(len(c.Data))), Omitted: true}
	case *sdk.ResourceLink:
		return attachment{Type: "resource_link", MIMEType: c.MIMEType, Name: c.Name, URI: c.URI, Size: c.Size}
	case *sdk.EmbeddedResource:
		resource := cmp.Or(c.Resource, &sdk.ResourceContents{})
		return attachment{
			Type: "resource", MIMEType: resource.MIMEType, URI: resource.URI, Text: resource.Text,
			Size: new(int64(len(resource.Text) + len(resource.Blob))), Omitted: len(resource.Blob) > 0,
		}
	}
	// What remains belongs in a sampling message, not in a result.
	var labelled struct{ Type string }
	encoded, _ := content.MarshalJSON()
	_ = json.Unmarshal(encoded, &labelled)
	return attachment{Type: labelled.Type, Size: new(int64(len(encoded))), Omitted: true}
}
