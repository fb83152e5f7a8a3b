// Package kube is fake Kubernetes' own moving parts: the kubelets and the
// controllers of kube-controller-manager. They are passive. Each keeps exact
// indexes by observing the store, and syncs what changed once an instant.
package kube

import (
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/budget"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/daemonset"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/deployment"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/endpoints"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/garbage"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/job"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/nodelife"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/owned"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/replicaset"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/statefulset"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/volumes"
	"github.com/fleetsim/fleetsim/fakes/kube/kubelet"
)

type (
	// KubeletConfig says how long pods take.
	KubeletConfig = kubelet.Config
	// NodeConfig says how soon failed nodes are noticed and emptied.
	NodeConfig = nodelife.Config
)

// Config holds the settings of the built-in parts. Start from SetDefaults.
type Config struct {
	KubeletConfig
	NodeConfig
}

// SetDefaults gives the behaviour of an untuned cluster.
func (c *Config) SetDefaults() {
	c.KubeletConfig.SetDefaults()
	c.NodeConfig.SetDefaults()
}

// Cluster is an API server with the built-in parts running against it.
type Cluster struct {
	API     *apiserver.Server
	Kubelet *kubelet.Kubelet

	loop *loop.Loop
}

// New starts the built-in parts. They see only what is written from now on. The
// zero Config stands for the defaults.
func New(api *apiserver.Server, config Config) *Cluster {
	if config.NodeMonitorPeriod == 0 {
		config.SetDefaults()
	}
	// What is started earlier is served first, so each part finds those that it
	// builds on up to date.
	l := loop.New(api.Store().Kernel())
	c := &Cluster{API: api, Kubelet: kubelet.New(api.Store(), l, config.KubeletConfig), loop: l}
	nodelife.Start(api, l, c.Kubelet, config.NodeConfig)
	env := owned.NewEnv(api, l)
	garbage.Start(env)
	storage := volumes.Start(env)
	daemonset.Start(env)
	deployment.Start(env, replicaset.Start(env))
	statefulset.Start(env, storage)
	job.Start(env)
	budget.Start(env)
	endpoints.Start(env)
	return c
}

// Pause stops the controllers, and the kubelets' reports, until resume is called.
// They then catch up. Pauses may overlap.
func (c *Cluster) Pause() (resume func()) {
	c.API.Store().Demand()
	return c.loop.Pause()
}
