package schedtest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Rig is a scheduler on a fake API server that has no other controller.
type Rig struct {
	control.Env
	Kernel    *kernel.Kernel
	Scheduler *scheduler.Scheduler
	Pods      store.Table[*corev1.Pod]
}

// NewRig starts the scheduler. Close the Kernel to stop it.
func NewRig(t require.TestingT, options scheduler.Options) *Rig {
	k, draws := kernel.New(epoch.AddDate(1, 0, 0)), draw.New(1)
	objects := store.New(k, draws, apiserver.NewScheme())
	all := clients.New(apiserver.New(objects), clients.Options{})
	r := &Rig{Env: control.Env{Client: all.Client(), Watcher: all.Watcher(), Clock: k, Draws: draws}, Kernel: k, Pods: store.Of[corev1.Pod](objects)}
	k.Start("scheduler", func(ctx context.Context) {
		var err error
		if r.Scheduler, err = scheduler.New(ctx, r.Env, options); err == nil {
			err = r.Scheduler.Run(ctx)
		}
		if ctx.Err() == nil {
			k.Fail(err)
		}
	})
	r.Run(t, 0)
	return r
}

// Run lets time pass.
func (r *Rig) Run(t require.TestingT, d time.Duration) { require.NoError(t, r.Kernel.RunFor(d)) }

// Add creates objects, and lets the scheduler act on them.
func (r *Rig) Add(t require.TestingT, objects ...client.Object) {
	for _, obj := range objects {
		require.NoError(t, Create(context.Background(), r.Client, obj))
	}
	r.Run(t, 0)
}

// Refusal returns the message of a pod that has been found unschedulable.
func Refusal(pod *corev1.Pod) string {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			return c.Message
		}
	}
	return ""
}

// LoadConfig reads the text of a KubeSchedulerConfiguration.
func LoadConfig(t testing.TB, text string) profile.Config {
	t.Helper()
	file := filepath.Join(t.TempDir(), "scheduler.yaml")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	config, err := (&scenarios.Scheduler{Config: &scenarios.Path{Resolved: file}}).Load(*scenarios.Default[scenarios.Limits]())
	require.NoError(t, err)
	return config.Config
}
