package workflows

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACarriedStateMayHaveFieldsOfALaterRelease(t *testing.T) {
	var carried state
	require.NoError(t, json.Unmarshal([]byte(`{"version":2,"new":1,"input":{"max_steps":3,"new":1},"calls":[{"id":"c","plan":{"new":1}}]}`), &carried))
	assert.Equal(t, 3, carried.Input.MaxSteps)
}

// Reword makes every phrase longer until the test ends.
func Reword(t *testing.T) {
	before := currentWording
	t.Cleanup(func() { currentWording = before })
	for _, field := range reflect.ValueOf(&currentWording).Elem().Fields() {
		field.SetString(field.String() + strings.Repeat(" and more", 40))
	}
}
