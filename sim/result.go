package sim

import (
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Result is a finished run. It holds the whole final state: to keep many runs,
// keep only their reports.
type Result struct {
	Report *record.Report
	world  *world.World
}

// ClientOf returns a client on a cluster's final state, with no lag and no faults.
// An empty name means the only cluster.
func (r *Result) ClientOf(cluster string) (client.Client, error) {
	c, err := r.world.Cluster(cluster)
	if err != nil {
		return nil, err
	}
	return clients.New(c.API, clients.Options{}).Client(), nil
}

// ClientsetOf is ClientOf for code written for client-go.
func (r *Result) ClientsetOf(cluster string) (kubernetes.Interface, error) {
	c, err := r.world.Cluster(cluster)
	if err != nil {
		return nil, err
	}
	return clients.New(c.API, clients.Options{}).Clientset(), nil
}

// Objects returns a cluster's final objects by kind, namespace and name. They
// share their parts, so copy one before changing it. An empty name means the
// only cluster.
func (r *Result) Objects(cluster string) ([]client.Object, error) {
	c, err := r.world.Cluster(cluster)
	if err != nil {
		return nil, err
	}
	c.Store.Demand()
	var objects []client.Object
	for _, kind := range c.Store.Kinds() {
		for _, stored := range kind.List() {
			obj := store.ShallowCopy(stored)
			obj.GetObjectKind().SetGroupVersionKind(kind.GVK)
			objects = append(objects, obj)
		}
	}
	return objects, nil
}
