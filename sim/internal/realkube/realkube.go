// Package realkube runs real etcd, kube-apiserver, kube-scheduler and
// kube-controller-manager on loopback, to check and to time the simulator against.
//
// There is no kubelet: create Nodes together with their status. The binaries come
// from the folder that KUBEBUILDER_ASSETS names.
package realkube

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Options say what runs beside etcd and the API server.
type Options struct {
	// Scheme is the Client's. Nil means the built-in kinds.
	Scheme         *runtime.Scheme
	APIServerFlags []string
	// Scheduler and ControllerManager run unless nil.
	Scheduler         *Scheduler
	ControllerManager *ControllerManager
}

// Scheduler configures kube-scheduler.
type Scheduler struct {
	// Config is a KubeSchedulerConfiguration in YAML, or empty for the default. Its
	// clientConnection and leaderElection are replaced; the client is not rate limited.
	Config string
	Flags  []string
}

// ControllerManager configures kube-controller-manager.
type ControllerManager struct {
	Flags []string
}

// Cluster is a running control plane.
type Cluster struct {
	// Config, Client and Clientset are an administrator's, with no rate limit.
	Config    *rest.Config
	Client    client.WithWatch
	Clientset kubernetes.Interface

	// Scheduler is nil unless the options ask for one.
	Scheduler *Process

	assets, dir string
	processes   []*Process
}

// Start returns once every component is ready. ctx bounds only that wait.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	log.SetLogger(logr.Discard()) // or controller-runtime prints a stack trace to ask for one
	c := &Cluster{assets: os.Getenv("KUBEBUILDER_ASSETS")}
	if c.assets == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS must name a folder with etcd and kube-apiserver; make conformance and make bench set it")
	}
	var err error
	if c.dir, err = os.MkdirTemp("", "realkube"); err != nil {
		return nil, err
	}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	if err = c.startAPIServer(ctx, options.APIServerFlags); err != nil {
		return err
	}
	if options.Scheme == nil {
		options.Scheme = scheme.Scheme
	}
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: options.Scheme}); err != nil {
		return err
	}
	if options.ControllerManager != nil {
		err = c.startControllerManager(ctx, *options.ControllerManager)
	}
	if options.Scheduler != nil && err == nil {
		err = c.startScheduler(ctx, *options.Scheduler)
	}
	return err
}

// CPU is the user and system time that all components have used so far.
func (c *Cluster) CPU() (time.Duration, error) {
	var total time.Duration
	for _, process := range c.processes {
		used, err := process.CPU()
		if err != nil {
			return 0, fmt.Errorf("reading the CPU time of %s: %w", process.Name, err)
		}
		total += used
	}
	return total, nil
}

// Stop ends every component and removes their files, logs included.
func (c *Cluster) Stop() error {
	for _, process := range slices.Backward(c.processes) {
		process.Stop()
	}
	return os.RemoveAll(c.dir)
}

// TB is the part of testing.TB that ForTest needs.
type TB interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Fatal(args ...any)
}

// ForTest starts a cluster that stops when the test ends.
func ForTest(t TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Fatal(err)
		}
	})
	return c
}
