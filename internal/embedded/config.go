package embedded

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"
)

const (
	clusterName = "active"
	// SQLite takes one writer at a time, so more shards would only add pollers.
	historyShards = 1
	// unlimitedRPS is more than one machine can serve.
	unlimitedRPS = 100_000
)

var tuning = dynamicconfig.StaticClient{
	// The check would send the cluster's id to Temporal every day.
	dynamicconfig.EnableServerVersionCheck.Key(): false,

	// At the default of 20, a task can wait 50 ms between any two steps.
	dynamicconfig.TransferProcessorMaxPollRPS.Key(): 1000,
	// A timer shorter than this is stretched to it; by default, to a second.
	dynamicconfig.TimerProcessorMaxTimeShift.Key(): 100 * time.Millisecond,
	// With one partition, a task and a poller cannot miss each other.
	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

	// A restart does again every task since its queue's last checkpoint. At the
	// default of 30 s, a server that keeps being killed never makes one, and each
	// start is slower than the last.
	dynamicconfig.TransferProcessorUpdateAckInterval.Key():   500 * time.Millisecond,
	dynamicconfig.TimerProcessorUpdateAckInterval.Key():      500 * time.Millisecond,
	dynamicconfig.VisibilityProcessorUpdateAckInterval.Key(): 500 * time.Millisecond,
	dynamicconfig.MatchingUpdateAckInterval.Key():            time.Second,

	// By default 128,000 workflows stay in memory for an hour, closed ones too. One
	// that has dropped out costs a single read when it is next wanted.
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 4096,

	// The only client is the gate, which sets its own limits.
	dynamicconfig.FrontendRPS.Key():                                  unlimitedRPS,
	dynamicconfig.FrontendMaxNamespaceRPSPerInstance.Key():           unlimitedRPS,
	dynamicconfig.HistoryRPS.Key():                                   unlimitedRPS,
	dynamicconfig.HistoryPersistenceMaxQPS.Key():                     unlimitedRPS,
	dynamicconfig.MatchingRPS.Key():                                  unlimitedRPS,
	dynamicconfig.MatchingPersistenceMaxQPS.Key():                    unlimitedRPS,
	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 100, // one page of the UI asks several times

	// Features that the gate does not use, each with pollers of its own.
	dynamicconfig.WorkerEnableScheduler.Key():         false,
	dynamicconfig.EnableBatcherNamespace.Key():        false,
	dynamicconfig.EnableParentClosePolicyWorker.Key(): false,
	// It would search every event for payloads kept elsewhere, and there are none.
	dynamicconfig.ExternalPayloadsEnabled.Key(): false,
}

func serverOptions(s stores, h hosts, logger log.Logger) []temporal.ServerOption {
	services := map[string]config.Service{}
	members := map[primitives.ServiceName]static.Hosts{}
	for name, address := range h {
		services[string(name)] = config.Service{
			RPC: config.RPC{BindOnIP: address.Addr().String(), GRPCPort: int(address.Port())},
		}
		members[name] = static.SingleLocalHost(address.String())
	}
	frontend := h[primitives.FrontendService].String()

	return []temporal.ServerOption{
		temporal.WithConfig(&config.Config{
			Services:        services,
			Persistence:     persistenceConfig(s),
			ClusterMetadata: clusterConfig(frontend),
			PublicClient:    config.PublicClient{HostPort: frontend},
		}),
		temporal.ForServices(temporal.DefaultServices),
		// Gossip would spend the first seconds after a crash dialling the dead.
		temporal.WithStaticHosts(members),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
		temporal.WithLogger(logger),
	}
}

func persistenceConfig(s stores) config.Persistence {
	return config.Persistence{
		NumHistoryShards: historyShards,
		DefaultStore:     "executions",
		VisibilityStore:  "visibility",
		DataStores: map[string]config.DataStore{
			"executions": {SQL: s.executions},
			"visibility": {SQL: s.visibility},
		},
	}
}

func clusterConfig(frontend string) *cluster.Config {
	return &cluster.Config{
		CurrentClusterName:       clusterName,
		MasterClusterName:        clusterName,
		FailoverVersionIncrement: 10,
		ClusterInformation: map[string]cluster.ClusterInformation{
			clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
		},
	}
}
