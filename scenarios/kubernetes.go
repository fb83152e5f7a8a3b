package scenarios

import "github.com/fleetsim/fleetsim/core/units"

// KubernetesBackend says how fake Kubernetes behaves.
type KubernetesBackend struct {
	// CacheLag is how long a write takes to reach controllers' reads and watches.
	CacheLag units.Duration `json:"cacheLag"`
}
