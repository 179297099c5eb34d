package main

import (
	"context"

	"github.com/toolloop/toolloop/activities/builtin"
	"github.com/toolloop/toolloop/confine"
	"github.com/toolloop/toolloop/tool"
)

// account stands in for a tenant's database, or a client with its credentials.
type account struct {
	// daysSinceDelivery is by order.
	daysSinceDelivery map[string]int
}

var accounts = map[string]*account{
	"acme":   {daysSinceDelivery: map[string]int{"1001": 12}},
	"globex": {daysSinceDelivery: map[string]int{"1001": 9, "2002": 1}},
}

type orderArguments struct {
	Order string `json:"order" jsonschema:"the order's id"`
}

// tools take no tenant as an argument, so the model has no way to name one.
func tools(dir string) ([]*tool.Tool, error) {
	root, err := builtin.RootPerRun(dir, "{tenant}", confine.Options{})
	if err != nil {
		return nil, err
	}
	files := builtin.Files("", "They hold the shop's policies.", builtin.FilesOptions{RootFor: root}, tool.Policy{})

	shop := tool.PerRun(func(ctx context.Context) (*account, error) {
		if found, ok := accounts[tool.CallFrom(ctx).Context["tenant"]]; ok {
			return found, nil
		}
		return nil, tool.Errorf("there is no such tenant")
	})
	delivered := tool.Needs(tool.New("days_since_delivery", "Say how long ago an order arrived.",
		func(ctx context.Context, a orderArguments) (int, error) {
			own, err := shop.Get(ctx)
			if err != nil {
				return 0, err
			}
			return own.findOrder(a.Order)
		}, tool.Policy{ReadOnly: true}), shop)

	return append(files, delivered), nil
}

func (a *account) findOrder(id string) (days int, err error) {
	days, ok := a.daysSinceDelivery[id]
	if !ok {
		return 0, tool.Errorf("there is no such order")
	}
	return days, nil
}
