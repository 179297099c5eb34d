package tool_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolloop/toolloop/tool"
)

func ExampleNew() {
	type stockArguments struct {
		SKU string `json:"sku" jsonschema:"the product code"`
	}
	stock := tool.New("stock", "Count a product's units in stock.", func(_ context.Context, a stockArguments) (int, error) {
		if a.SKU != "mug" {
			return 0, tool.Errorf("there is no product %q", a.SKU)
		}
		return 12, nil
	}, tool.Policy{Repeatable: true})

	fmt.Println(string(stock.Spec().Schema))
	fmt.Println(stock.Run(context.Background(), json.RawMessage(`{"sku":"mug"}`)))
	// Output:
	// {"type":"object","properties":{"sku":{"type":"string","description":"the product code"}},"required":["sku"],"additionalProperties":false}
	// 12 <nil>
}

func ExampleExisting() {
	schema := json.RawMessage(`{
		"type": "object",
		"properties": {"order": {"type": "string"}, "express": {"type": "boolean"}},
		"required": ["order", "express"]
	}`)
	ship := tool.Existing("ship", "Ship an order.", schema,
		tool.Target{Activity: "ShipOrder", Positional: []string{"order", "express"}},
		tool.Policy{TaskQueue: "warehouse", Approval: tool.Always})

	_, err := ship.Check(`{"order": "A-17"}`)
	fmt.Println(err)
	// Output: invalid arguments for ship: required: missing properties: ["express"]
}
