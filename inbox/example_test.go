package inbox_test

import (
	"crypto/rand"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolloop/toolloop"
	"github.com/toolloop/toolloop/inbox"
)

func ExampleNew() {
	// A real program passes its Temporal client here.
	runs, token, mux := toolloop.NewClient(nil, toolloop.Options{}), rand.Text(), http.NewServeMux()

	handler, err := inbox.New(inbox.Options{
		Client: runs,
		URL:    "https://tools.corp.example/agents",
		Tokens: map[string]string{"backend": token},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer handler.Close()
	mux.Handle("/agents/", handler)

	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "https://tools.corp.example/agents/api/v1/runs", nil))
	fmt.Print(reply.Code, " ", reply.Body)
	// Output: 401 {"error":"Log in, or send a bearer token."}
}
