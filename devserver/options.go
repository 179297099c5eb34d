package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/server/common/dynamicconfig"
)

const usage = "usage: toolloop-devserver [server start-dev] --db-filename FILE [flags]"

type options struct {
	ip               netip.Addr
	port, uiPort     int
	database         string
	pragmas          map[string]string
	searchAttributes map[string]enumspb.IndexedValueType
	dynamicConfig    dynamicconfig.StaticClient
}

func (o options) address(port int) string { return net.JoinHostPort(o.ip.String(), strconv.Itoa(port)) }

// parseOptions writes to help only when asked for it, and then returns flag.ErrHelp.
func parseOptions(args []string, help io.Writer) (options, error) {
	opts := options{
		pragmas:          map[string]string{},
		searchAttributes: map[string]enumspb.IndexedValueType{},
		dynamicConfig:    defaultDynamicConfig(),
	}
	flags := flag.NewFlagSet("toolloop-devserver", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.TextVar(&opts.ip, "ip", netip.MustParseAddr("127.0.0.1"), "IPv4 loopback `address` to listen on")
	flags.IntVar(&opts.port, "port", 7233, "port of the gRPC frontend")
	flags.IntVar(&opts.uiPort, "ui-port", 0, "port of the Web UI (default --port + 1000)")
	flags.StringVar(&opts.database, "db-filename", "", "SQLite `file`, made if it is missing")
	flags.Func("sqlite-pragma", "`PRAGMA=VALUE`; repeatable", pair(opts.setPragma))
	flags.Func("search-attribute", "`NAME=TYPE` for a new database; repeatable", pair(opts.setSearchAttribute))
	flags.Func("dynamic-config-value", "server setting as `KEY=JSON`; repeatable", pair(opts.setDynamicConfig))

	if len(args) >= 2 && args[0] == "server" && args[1] == "start-dev" {
		args = args[2:]
	}
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(help, usage)
		flags.SetOutput(help)
		flags.PrintDefaults()
	}
	if err != nil {
		return options{}, err
	}
	if flags.NArg() > 0 {
		return options{}, fmt.Errorf("unexpected argument %q; %s", flags.Arg(0), usage)
	}
	if opts.uiPort == 0 {
		opts.uiPort = opts.port + 1000
	}
	return opts, opts.validate()
}

func (o options) validate() error {
	switch {
	case !o.ip.Is4() || !o.ip.IsLoopback():
		return fmt.Errorf("--ip %s is not an IPv4 loopback address; this server has no authentication", o.ip)
	case min(o.port, o.uiPort) < 1 || max(o.port, o.uiPort) > 65535 || o.port == o.uiPort:
		return fmt.Errorf("--port %d and --ui-port %d must differ and be between 1 and 65535", o.port, o.uiPort)
	case o.database == "":
		return errors.New("--db-filename is required")
	}
	return nil
}

func pair(set func(key, value string) error) func(string) error {
	return func(arg string) error {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return errors.New("want KEY=VALUE")
		}
		return set(key, value)
	}
}

func (o options) setPragma(name, value string) error {
	o.pragmas[name] = value
	return nil
}

func (o options) setSearchAttribute(name, typeName string) error {
	valueType, err := enumspb.IndexedValueTypeFromString(typeName)
	if err != nil || valueType == enumspb.INDEXED_VALUE_TYPE_UNSPECIFIED {
		return errors.New("want the type Text, Keyword, Int, Double, Bool, Datetime or KeywordList")
	}
	o.searchAttributes[name] = valueType
	return nil
}

func (o options) setDynamicConfig(key, text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return fmt.Errorf("the value is not JSON: %w", err)
	}
	// The server ignores a float where it wants an integer.
	if whole, err := strconv.Atoi(strings.TrimSpace(text)); err == nil {
		value = whole
	}
	o.dynamicConfig[dynamicconfig.MakeKey(key)] = value
	return nil
}
