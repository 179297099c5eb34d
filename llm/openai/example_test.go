package openai_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/openai"
)

func ExampleNewChat() {
	// This stands in for Ollama, whose base URL is http://127.0.0.1:11434/v1.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"Hello"}}]}`+"\n\n")
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"!"},"finish_reason":"stop"}]}`+"\n\n")
	}))
	defer server.Close()

	model, err := openai.NewChat(llm.Options{Model: "qwen3", BaseURL: server.URL})
	if err != nil {
		log.Panic(err)
	}
	reply, err := model.Complete(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Say hello."}},
		OnText:   func(piece string) { fmt.Printf("%q\n", piece) },
	})
	fmt.Println(reply.Message.Text, reply.Stop, err)
	// Output:
	// "Hello"
	// "!"
	// Hello! finished <nil>
}
