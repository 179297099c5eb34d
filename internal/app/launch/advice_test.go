package launch

import (
	"crypto/tls"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/client"
)

func TestCloudIsKnownByItsNames(t *testing.T) {
	for address, want := range map[string]bool{
		"agents.a1b2c.tmprl.cloud:7233":      true,
		"Agents.A1B2C.TMPRL.cloud:7233":      true,
		"us-east-1.aws.api.temporal.io:7233": true,
		"localhost:7233":                     false,
		"tmprl.cloud.corp.example:7233":      false,
		"nottmprl.cloud:7233":                false,
	} {
		assert.Equal(t, want, isCloud(client.Options{HostPort: address}), address)
	}
	privateLink := client.Options{HostPort: "temporal.corp.example:7233"}
	privateLink.ConnectionOptions.TLS = &tls.Config{ServerName: "agents.a1b2c.tmprl.cloud"}
	assert.True(t, isCloud(privateLink))
}
