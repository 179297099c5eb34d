package activities_test

import (
	"fmt"
	"log"

	"github.com/toolloop/toolloop/activities"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/ssrf"
	"github.com/toolloop/toolloop/tool"
)

// These go in a worker's options, beside tools of your own.
func Example() {
	root, err := confine.Open(".", confine.Options{})
	if err != nil {
		log.Fatal(err)
	}
	web, err := ssrf.New(ssrf.Strict("go.dev"))
	if err != nil {
		log.Fatal(err)
	}

	tools := append(activities.Files("", "", root, tool.Policy{}),
		activities.HTTPFetch("http_fetch", "", web, tool.Policy{Approval: tool.AfterPrivateData}))
	for _, t := range tools {
		fmt.Println(t.Spec().Name, t.Policy().Approval)
	}
	// Output:
	// read_file never
	// list_files never
	// search_files never
	// http_fetch after_private_data
}
