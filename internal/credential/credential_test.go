package credential_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolloop/toolloop/internal/credential"
)

func TestMaskCoversEverySecretHoweverTheBodyIsCut(t *testing.T) {
	secrets, random := []string{"abababab", "babababbaaa"}, rand.New(rand.NewPCG(1, 2))
	ctx := credential.Track(t.Context())
	credential.Add(ctx, secrets...)
	for range 500 {
		var body string
		for range random.IntN(12) {
			body += []string{"a", "b", "ab", secrets[0], secrets[1]}[random.IntN(5)]
		}
		want := []byte(body)
		for at := range body {
			for _, secret := range secrets {
				if strings.HasPrefix(body[at:], secret) {
					copy(want[at:], strings.Repeat("*", len(secret)))
				}
			}
		}
		cuts := []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}
		for _, source := range cuts {
			reader := cuts[random.IntN(2)] // DataErrReader loses what comes with an error.
			got, err := io.ReadAll(reader(credential.Mask(ctx, source(strings.NewReader(body)))))
			require.NoError(t, err)
			require.Equal(t, string(want), string(got), body)
		}
	}
}

func TestOnlyHeadersThatSoundSecretAreTracked(t *testing.T) {
	ctx := credential.Track(t.Context())
	require.NoError(t, credential.AddHeaders(ctx, http.Header{"Authorization": {"Bearer 12345678"}, "Cookie": {"a=b; id=87654321"}, "X-Tenant": {"acme-corporation"}}))
	assert.ElementsMatch(t, []string{"12345678", "id=87654321", "87654321"}, credential.Known(ctx))
	for _, missing := range []http.Header{{}, {"X-Key": nil}, {"X-Key": {""}}, {"Authorization": {"Bearer "}}} {
		assert.Error(t, credential.AddHeaders(ctx, missing), missing)
	}
}
