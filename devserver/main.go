// Command toolloop-devserver is a Temporal server for one machine: SQLite on disk,
// the Web UI and the namespace "default", on loopback. It stands in for the temporal
// CLI, and takes those flags of "temporal server start-dev" that Toolloop uses.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	uiserver "github.com/temporalio/ui-server/v2/server"
	uiconfig "github.com/temporalio/ui-server/v2/server/config"
	uioptions "github.com/temporalio/ui-server/v2/server/server_options"
)

func main() {
	opts, err := parseOptions(os.Args[1:], os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		exit(2, err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := serve(ctx, opts, os.Stdout); err != nil {
		exit(1, err)
	}
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "toolloop-devserver:", err)
	os.Exit(code)
}

func serve(ctx context.Context, opts options, out io.Writer) error {
	ports, err := findServicePorts(opts)
	if err != nil {
		return err
	}
	database, err := openDatabase(opts)
	if err != nil {
		return fmt.Errorf("open %s: %w", opts.database, err)
	}
	server, err := newTemporal(opts, ports, database)
	if err != nil {
		return err
	}
	ui := newUI(opts)
	uiEnded := make(chan error, 1)
	go func() { uiEnded <- ui.Start() }()
	if err := server.Start(); err != nil {
		return err
	}

	// The launcher takes the URL as the sign that the frontend's port is this server's.
	fmt.Fprintf(out, "Temporal Server: %s\nTemporal UI:     http://%s\n", opts.address(opts.port), opts.address(opts.uiPort))
	select {
	case <-ctx.Done():
		ui.Stop()
	case err = <-uiEnded:
	}
	return errors.Join(err, server.Stop())
}

func newUI(opts options) *uiserver.Server {
	return uiserver.NewServer(uioptions.WithConfigProvider(&uiconfig.Config{
		TemporalGRPCAddress: opts.address(opts.port),
		Host:                opts.ip.String(),
		Port:                opts.uiPort,
		EnableUI:            true,
		DefaultNamespace:    namespace,
		DisableNewsFetch:    true,
		HideLogs:            true,
		CORS:                uiconfig.CORS{CookieInsecure: true}, // it is served without TLS
	}))
}
