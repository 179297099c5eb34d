package protocol_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/protocol"
)

// Signatures of this text are in users' histories. The digests are sha256sum's.
func TestVersion1OfTheStatement(t *testing.T) {
	p := protocol.Pending{WorkflowID: "r17", CallID: "m4xq", Name: "refund", Arguments: json.RawMessage(`{"a": "<"}`), RequestedBy: "zoë"}
	assert.Equal(t, `toolloop grant, version 1
namespace: "default"
run: "r17"
call: "m4xq"
tool: "refund"
requested by: "zo\u00eb"
arguments: sha256:e493ec710d2138f6f737f5d4b52000c488dcb80939a84887b220ae3b880b9b5b
context: sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a
workspace: none
`, p.BuildStatement("default").String())
}

func TestNoFieldAddsALineToAStatement(t *testing.T) {
	const forged = "x\nby: ana\r\u2028"
	text := protocol.Statement{
		Namespace: forged, WorkflowID: forged, CallID: forged, Tool: forged, RequestedBy: forged, Arguments: forged, Context: forged, Workspace: forged,
	}.String()
	assert.Equal(t, 9, strings.Count(text, "\n"))
	assert.NotContains(t, text, "\r")
}

func TestAParentBuildsTheStatementThatItsChildDoes(t *testing.T) {
	p := protocol.Pending{WorkflowID: "child", CallID: "c", Name: "t", Arguments: json.RawMessage(`{"a":"<&>"}`), Context: map[string]string{"k": "v"}}
	sent, err := json.Marshal(protocol.ApprovalRequest{WorkflowID: "child", Pending: p})
	require.NoError(t, err)
	var request protocol.ApprovalRequest
	require.NoError(t, json.Unmarshal(sent, &request))
	assert.Equal(t, "child", request.WorkflowID)
	assert.Equal(t, p.BuildStatement("default"), request.BuildStatement("default"))
}
