package scenarios

import (
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/kube"
)

// KubernetesBackend holds the settings of fake Kubernetes, for every cluster.
type KubernetesBackend struct {
	kube.Config
	// CacheLag is how far the reads and watches of controllers lag behind the store.
	CacheLag units.Duration `json:"cacheLag"`
}
