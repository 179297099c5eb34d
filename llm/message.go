package llm

import "encoding/json"

// Role says who wrote a message.
type Role string

// The roles of a conversation.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one turn of a conversation, in a form that no provider owns.
//
// An assistant message with Calls is always followed by one tool message that
// holds a result for each call, in the same order. User messages may follow
// each other, and may follow a tool message.
type Message struct {
	Role    Role     `json:"role"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	Native  *Native  `json:"native,omitempty"`
	// Images belong to a user message or to the results of a tool message.
	Images []Image `json:"images,omitempty"`
}

// Image is a picture for the model to look at.
type Image struct {
	// CallID names the result that the image belongs to, in a tool message.
	CallID string `json:"call_id,omitempty"`
	// MediaType is image/png, image/jpeg, image/webp or image/gif.
	MediaType string `json:"media_type"`
	// Digest names the image's bytes in the store.
	Digest string `json:"digest"`
	Width  int    `json:"width,omitempty"`
	Height int    `json:"height,omitempty"`
	// Data is filled in for a [Request] and never enters the workflow's history.
	// For an image without Data, the model is told that it is not shown.
	Data []byte `json:"-"`
}

// Call is a model's request to run a tool.
type Call struct {
	// ID is the provider's. In a [Reply] it may be empty or repeated; in a
	// [Request] it is unique.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON text. In a [Reply] it is whatever the model wrote; in a
	// [Request] it is an object.
	Arguments string `json:"arguments"`
}

// Result answers the call with the same ID.
type Result struct {
	CallID string `json:"call_id"`
	// Content is the text of a JSON object.
	Content string `json:"content"`
	Failed  bool   `json:"failed,omitempty"`
}

// Native is what a provider needs back with an assistant turn and the neutral
// form cannot hold: reasoning, signatures, the order of blocks.
type Native struct {
	// Format names the owner. A provider ignores the formats of others.
	Format string          `json:"format"`
	Data   json.RawMessage `json:"data"`
	// Stale is set once earlier messages have been replaced by a summary, which
	// voids signatures that cover them.
	Stale bool `json:"stale,omitempty"`
}

// Tool describes a tool to the model.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Schema is a JSON Schema of type object.
	Schema json.RawMessage `json:"schema"`
}
