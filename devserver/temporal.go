package main

import (
	"fmt"
	"net"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

const namespace = "default"

// A database records these. They are the temporal CLI's, so that each program
// opens the other's.
const (
	clusterName              = "active"
	historyShards            = 1
	initialFailoverVersion   = 1
	failoverVersionIncrement = 10
)

type servicePorts map[primitives.ServiceName]int

func defaultDynamicConfig() dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		dynamicconfig.EnableServerVersionCheck.Key(): false,
		// The default of 10 a second is soon spent by a Web UI and a few commands.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 100,
	}
}

// findServicePorts checks the two public ports and picks the internal ones. It
// keeps each open until it has them all, so that they differ.
func findServicePorts(opts options) (servicePorts, error) {
	const webUI = "Web UI"
	ports := servicePorts{primitives.FrontendService: opts.port, webUI: opts.uiPort}
	for _, name := range []primitives.ServiceName{
		primitives.FrontendService, webUI, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService,
	} {
		listener, err := net.Listen("tcp", opts.address(ports[name]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		defer listener.Close()
		ports[name] = listener.Addr().(*net.TCPAddr).Port
	}
	delete(ports, webUI)
	return ports, nil
}

func newTemporal(opts options, ports servicePorts, database *config.SQL) (temporal.Server, error) {
	const store = "sqlite"
	frontend := opts.address(opts.port)
	cfg := &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: opts.ip.String()}},
		Persistence: config.Persistence{
			DefaultStore:     store,
			VisibilityStore:  store,
			NumHistoryShards: historyShards,
			DataStores:       map[string]config.DataStore{store: {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			FailoverVersionIncrement: failoverVersionIncrement,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: initialFailoverVersion, RPCAddress: frontend},
			},
		},
		PublicClient: config.PublicClient{HostPort: frontend},
		Services:     map[string]config.Service{},
	}
	// With fixed hosts, a restart does not wait for its dead predecessor to leave the ring.
	hosts := map[primitives.ServiceName]static.Hosts{}
	for name, port := range ports {
		cfg.Services[string(name)] = config.Service{RPC: config.RPC{BindOnIP: opts.ip.String(), GRPCPort: port}}
		hosts[name] = static.SingleLocalHost(opts.address(port))
	}
	return temporal.NewServer(
		temporal.WithConfig(cfg),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithDynamicConfigClient(opts.dynamicConfig),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "warn", Format: "console"}))),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
	)
}
