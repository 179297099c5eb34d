package confine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/toolloop/toolloop/confine"
)

func Example() {
	root, err := confine.Open("testdata/docs", confine.Options{Deny: []string{"*.sql"}})
	if err != nil {
		log.Fatal(err)
	}
	defer root.Close()

	for _, path := range []string{"notes.txt", "../secret.txt", "dump.sql"} {
		page, err := root.Read(context.Background(), confine.ReadRequest{Path: path, Limit: 1})
		if err != nil {
			fmt.Println(err)
			continue
		}
		fmt.Printf("%q, more at line %d\n", page.Text, page.NextOffset)
	}
	// Output:
	// "Order coffee.\n", more at line 2
	// path is outside the allowed directory
	// path is not allowed: it is on the deny list, or leads to something that is
}
