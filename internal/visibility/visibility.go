// Package visibility finds out whether a namespace has our search attribute.
package visibility

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/toolloop/toolloop/protocol"
)

// HasAttribute tries a filter on the attribute, which unlike listing the
// attributes needs no operator's rights.
func HasAttribute(ctx context.Context, c client.Client) (bool, error) {
	query := fmt.Sprintf("WorkflowId = 'toolloop-probe' AND %s = '%s'", protocol.SearchAttribute, protocol.StateWaiting)
	_, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	var unknown *serviceerror.InvalidArgument
	if errors.As(err, &unknown) {
		return false, nil
	}
	return err == nil, err
}

// Advice says how to add the attribute.
func Advice(namespace string) string {
	return fmt.Sprintf("Runs work, but cannot be filtered by state until the namespace has the search attribute: "+
		"temporal operator search-attribute create --namespace %s --name %s --type Keyword", namespace, protocol.SearchAttribute)
}
