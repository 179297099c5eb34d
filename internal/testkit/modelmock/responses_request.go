package modelmock

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/toolloop/toolloop/llm"
)

type responsesProtocol struct{ openAI }

type responsesRequest struct {
	Model, Instructions string
	Stream              bool
	Store               *bool
	Include             []string
	MaxOutputTokens     int `json:"max_output_tokens"`
	Reasoning           struct{ Effort string }
	Temperature         float64
	Input               []responsesItem
	Tools               []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
}

type responsesItem struct {
	Type, ID, Role, Status, Phase string
	Content, Output               json.RawMessage
	CallID                        string `json:"call_id"`
	Name, Arguments               string
	Summary                       []struct{ Type, Text string }
	Encrypted                     string `json:"encrypted_content"`
}

func (responsesProtocol) path() string { return "/v1/responses" }

func (responsesProtocol) decode(_ http.Header, body []byte) (*conversation, error) {
	var req responsesRequest
	if err := decodeStrictly(body, &req); err != nil {
		return nil, err
	}
	if req.Store == nil || *req.Store {
		return nil, errors.New("store must be false: this organization retains no data")
	}
	conv := newConversation(req.Model, req.Stream)
	conv.System = req.Instructions
	for _, tool := range req.Tools {
		if tool.Type != "function" || tool.Strict == nil || *tool.Strict {
			return nil, fmt.Errorf("the schema of function %q is not fit for strict mode", tool.Name)
		}
		conv.Tools = append(conv.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.Parameters})
	}
	for i, item := range req.Input {
		if item.Type == "reasoning" && (i+1 == len(req.Input) || req.Input[i+1].ID == "") {
			return nil, fmt.Errorf("input[%d]: reasoning was provided without its required following item", i)
		}
		if err := item.addTo(conv); err != nil {
			return nil, fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return conv, nil
}

func (item responsesItem) addTo(conv *conversation) error {
	if len(item.CallID) > 64 {
		return errors.New("call_id is longer than 64 characters")
	}
	switch {
	case item.Type == "function_call_output":
		output, err := decodeContent(item.Output, "input_text", "input_image")
		if err != nil {
			return err
		}
		conv.addResult(item.CallID, output)
	case item.Type == "function_call":
		turn := conv.continuing(llm.RoleAssistant)
		turn.Calls = append(turn.Calls, llm.Call{ID: item.CallID, Name: item.Name, Arguments: item.Arguments})
	case item.Type == "reasoning":
		if item.Encrypted == "" || len(item.Summary) != 1 {
			return fmt.Errorf("item %q not found: items are not persisted when store is false", item.ID)
		}
		conv.thoughts[len(conv.Messages)] = thought{text: item.Summary[0].Text, signature: item.Encrypted}
		conv.Messages = append(conv.Messages, llm.Message{Role: llm.RoleAssistant})
	case item.Role == "user":
		said, err := decodeContent(item.Content, "input_text", "input_image")
		conv.Messages = append(conv.Messages, llm.Message{Role: llm.RoleUser, Text: said.text, Images: said.images})
		return err
	case item.Role == "assistant":
		text, err := item.outputText()
		if err != nil {
			return err
		}
		conv.continuing(llm.RoleAssistant).Text += text
	default:
		return fmt.Errorf("unknown type %q or role %q", item.Type, item.Role)
	}
	if _, reasoned := conv.thoughts[len(conv.Messages)-1]; item.ID != "" && !reasoned {
		return fmt.Errorf("item %q was provided without its required reasoning item", item.ID)
	}
	return nil
}

func (item responsesItem) outputText() (string, error) {
	var text string
	if json.Unmarshal(item.Content, &text) == nil {
		return text, nil
	}
	var parts []struct {
		Type, Text  string
		Annotations []json.RawMessage
	}
	if err := decodeStrictly(item.Content, &parts); err != nil {
		return "", err
	}
	for _, part := range parts {
		if part.Type != "output_text" || part.Annotations == nil {
			return "", errors.New("an assistant's content must be output_text with annotations")
		}
		text += part.Text
	}
	return text, nil
}
