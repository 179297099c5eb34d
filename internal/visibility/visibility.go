// Package visibility finds out whether a namespace has our search attribute.
package visibility

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

// Advice says how to add the attribute. A namespace on Temporal Cloud is called
// NAME.ACCOUNT, but so may one elsewhere be, and such a name gets both commands.
func Advice(namespace string) string {
	command := fmt.Sprintf("temporal operator search-attribute create --namespace %s --name %s --type Keyword", namespace, protocol.SearchAttribute)
	if strings.Contains(namespace, ".") {
		return CloudAdvice(namespace) + " (on Temporal Cloud), or " + command + " (on a server of your own)"
	}
	return withoutAttribute + command
}

// CloudAdvice is [Advice] for a server that is known to be Temporal Cloud.
func CloudAdvice(namespace string) string {
	return withoutAttribute + fmt.Sprintf("tcld namespace search-attributes add --namespace %s --search-attribute %s=Keyword", namespace, protocol.SearchAttribute)
}

const withoutAttribute = "Runs work, but cannot be filtered by state until the namespace has the search attribute: "
