package scenarios

import (
	"github.com/fleetsim/fleetsim/core/haplacement"
	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/fakes/pd"
)

// HAPlacement is tidb-scheduler's HA rule. Turned off, it leaves PD and TiKV pods
// to the default profile.
type HAPlacement struct {
	Switch
	haplacement.Config
}

// TidbOperator creates, scales and fails over the pods of TidbClusters.
type TidbOperator struct {
	Switch
	tidbcluster.Config
}

// PDBackend holds the lags of the fake PD.
type PDBackend struct {
	pd.Config
}
