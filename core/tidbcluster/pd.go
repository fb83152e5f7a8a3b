package tidbcluster

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// PD is the API of every cluster's placement driver. Each call fails while that
// cluster's PD has no majority.
type PD interface {
	Members(ctx context.Context, cluster types.NamespacedName) ([]Member, error)
	// Stores lists TiKV and TiFlash stores, tombstones included.
	Stores(ctx context.Context, cluster types.NamespacedName) ([]Store, error)
	TransferLeader(ctx context.Context, cluster types.NamespacedName, member string) error
	// DeleteMember succeeds if there is no such member.
	DeleteMember(ctx context.Context, cluster types.NamespacedName, member string) error
	EvictLeaders(ctx context.Context, cluster types.NamespacedName, storeID string) error
	DeleteStore(ctx context.Context, cluster types.NamespacedName, storeID string) error
	// Watch names each cluster whose answers may have changed, until ctx ends. The
	// operator still waits for its next resync to ask: this only spares it the
	// resyncs that would find nothing. An API that cannot tell names every cluster
	// once a resync.
	Watch(ctx context.Context, changed func(cluster types.NamespacedName))
}

// Member is a PD server as PD sees it.
type Member struct {
	ID, Name        string
	Healthy, Leader bool
}

// Store is a TiKV or TiFlash server as PD sees it.
type Store struct {
	ID, Pod   string
	Component tidbapi.Component
	State     tidbapi.StoreState
	// Leads is true while the store leads any region.
	Leads bool
}
