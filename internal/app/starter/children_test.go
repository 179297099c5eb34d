package starter

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolloop/toolloop/protocol"
)

func TestAGrantIsSignedOnlyForTheRunOrItsChildren(t *testing.T) {
	for claimed, want := range map[string]string{
		"run-1": "run-1", "run-1/a": "run-1/a", "run-1/a/b": "run-1/a/b",
		"": "run-1", "run-2": "run-1", "run-12": "run-1", "run-2/run-1/a": "run-1",
	} {
		assert.Equal(t, want, callerOf("run-1", protocol.Pending{WorkflowID: claimed}), claimed)
	}
}
