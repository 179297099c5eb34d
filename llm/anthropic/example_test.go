package anthropic_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolloop/toolloop/llm"
	"github.com/toolloop/toolloop/llm/anthropic"
)

func ExampleNew() {
	// This stands in for the service at a busy moment. Leave BaseURL out for the real one.
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "20")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()

	claude, err := anthropic.New(llm.Options{Model: "claude-sonnet-5-5", APIKey: "a key", ReasoningEffort: "high", BaseURL: busy.URL})
	if err != nil {
		log.Panic(err)
	}
	question := llm.Message{Role: llm.RoleUser, Text: "Why is the sky blue?"}
	_, err = claude.Complete(context.Background(), llm.Request{Messages: []llm.Message{question}})
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		fmt.Println(failure.Kind, "for", failure.RetryAfter)
	}
	// Output: unavailable for 20s
}
