package search_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolloop/toolloop/search"
)

func Example() {
	// This stands in for a SearXNG instance.
	instance := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results": [{"title": "Go", "url": "https://go.dev/", "content": "Build <b>simple</b> systems"}]}`)
	}))
	defer instance.Close()

	provider, err := search.NewSearXNG(instance.URL)
	if err != nil {
		log.Panic(err)
	}
	results, err := provider.Search(context.Background(), "golang", 3)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", results)
	// Output: [{Title:Go URL:https://go.dev/ Snippet:Build simple systems}]
}
