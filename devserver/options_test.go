package main

import (
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/dynamicconfig"
)

const everyFlag = `server start-dev --ip 127.0.0.1 --port 7000 --ui-port 7001 --db-filename t.db
	--sqlite-pragma journal_mode=WAL --search-attribute State=Keyword
	--dynamic-config-value a.int=5000 --dynamic-config-value a.float=0.5 --dynamic-config-value a.text="x=y"`

func TestEveryFlag(t *testing.T) {
	opts, err := parseOptions(strings.Fields(everyFlag), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:7000", opts.address(opts.port))
	assert.Equal(t, 7001, opts.uiPort)
	assert.Equal(t, "t.db", opts.database)
	assert.Equal(t, map[string]string{"journal_mode": "WAL"}, opts.pragmas)
	assert.Equal(t, enumspb.INDEXED_VALUE_TYPE_KEYWORD, opts.searchAttributes["State"])
	for key, want := range map[string]any{"a.int": 5000, "a.float": 0.5, "a.text": "x=y", "frontend.enableServerVersionCheck": false} {
		assert.Equal(t, want, opts.dynamicConfig[dynamicconfig.MakeKey(key)], key)
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"--db-filename=":                    "--db-filename is required",
		"--ip 0.0.0.0":                      "not an IPv4 loopback address",
		"--ip 192.0.2.1":                    "not an IPv4 loopback address",
		"--port 0":                          "between 1 and 65535",
		"--port 65000":                      "--ui-port 66000",
		"--port 7000 --ui-port 7000":        "must differ",
		"--search-attribute State":          "want KEY=VALUE",
		"--search-attribute State=Colour":   "want the type",
		"--dynamic-config-value a.b=unsaid": "not JSON",
		"--headless":                        "not defined",
		"workflow list":                     `unexpected argument "workflow"`,
	} {
		_, err := parseOptions(strings.Fields("--db-filename t.db "+args), io.Discard)
		assert.ErrorContains(t, err, want, args)
	}
}

func TestHelp(t *testing.T) {
	var help strings.Builder
	_, err := parseOptions([]string{"--help"}, &help)
	require.ErrorIs(t, err, flag.ErrHelp)
	assert.Contains(t, help.String(), "-ui-port")
}

func FuzzParseOptions(f *testing.F) {
	f.Add(everyFlag)
	f.Add("--db-filename t.db --ip ::ffff:127.0.0.1")
	f.Fuzz(func(t *testing.T, args string) {
		if opts, err := parseOptions(strings.Fields(args), io.Discard); err == nil {
			assert.True(t, strings.HasPrefix(opts.address(opts.port), "127."))
			assert.NotEmpty(t, opts.database)
		}
	})
}
