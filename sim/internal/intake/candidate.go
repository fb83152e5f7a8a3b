package intake

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Candidate names a pod to ask about: one in File or Text, or a workload's.
type Candidate struct {
	File     string
	Text     []byte
	Workload string
}

// supporting are the kinds that a pod names, and that change nothing for other pods.
var supporting = []string{"Namespace", "PriorityClass", "RuntimeClass", "StorageClass", "PersistentVolume", "PersistentVolumeClaim"}

// Template checks a candidate before the run, and returns a function that gives the
// pod or workload afterwards. The classes and claims that it needs are stored; it is not.
func (s *System) Template(wc *world.Cluster, candidate Candidate, namespace string) (func() (manifests.Item, error), error) {
	c := s.clusters[wc]
	if candidate.File == "" && candidate.Text == nil {
		id, err := c.census.Resolve(candidate.Workload, s.Upcoming(wc)...)
		return func() (manifests.Item, error) { return c.storedTemplate(id) }, err
	}
	path, piped := candidate.File, map[string][]byte{}
	if path == "" {
		path, piped[manifests.Stdin] = manifests.Stdin, candidate.Text
	}
	given, err := c.readBatch(&scenarios.Apply{Namespace: namespace, Manifests: []scenarios.Path{{Written: path, Resolved: path}}}, piped)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(given.items, candidate.Workload)
	if err != nil {
		return nil, source.Pos{File: candidate.File}.Wrap(err)
	}
	c.listIgnored(chosen)
	needed := c.newBatch(given.namespace, 0)
	for _, item := range given.items {
		if slices.Contains(supporting, item.GVK.Kind) && c.API.Table(item.GVK).Get(store.KeyOf(item.Object)) == nil {
			needed.add(item)
		}
	}
	needed.add(chosen)
	needed.assumeReferences()
	return func() (manifests.Item, error) { return chosen, nil }, needed.submit(func(item manifests.Item) error {
		if item.Object == chosen.Object {
			return nil
		}
		return c.API.Create(item.Object)
	})
}

func choose(items []manifests.Item, written string) (manifests.Item, error) {
	var chosen []manifests.Item
	var all, matching []string
	for _, item := range items {
		id := census.WorkloadID{Kind: item.GVK.Kind, Namespace: item.Object.GetNamespace(), Name: item.Object.GetName()}
		if _, spec := manifests.PodOf(item.Object); spec != nil {
			if all = append(all, id.Name); written == "" || id.Matches(written) {
				chosen, matching = append(chosen, item), append(matching, id.String())
			}
		}
	}
	const mostNamed = 3
	switch {
	case len(all) == 0:
		return manifests.Item{}, fmt.Errorf("there is no Pod here, and no %s", strings.Join(workloadKinds, ", "))
	case len(chosen) == 0:
		return manifests.Item{}, source.Unknown("workload", written, all)
	case len(chosen) > 1:
		return manifests.Item{}, fmt.Errorf("there are %d pods and workloads here; pick one with --workload, such as %s",
			len(chosen), strings.Join(matching[:min(len(matching), mostNamed)], " or "))
	}
	return chosen[0], nil
}

// storedTemplate takes a Deployment's from its current ReplicaSet, whose pods have
// the hash label that a spread constraint may count by.
func (c *cluster) storedTemplate(id census.WorkloadID) (manifests.Item, error) {
	gvk := appsv1.SchemeGroupVersion.WithKind(id.Kind)
	if strings.HasSuffix(id.Kind, "Job") {
		gvk = batchv1.SchemeGroupVersion.WithKind(id.Kind)
	}
	obj := c.Store.Kind(gvk).Get(store.Key{Namespace: id.Namespace, Name: id.Name})
	if sets := c.setsNaming(id); len(sets) > 0 && (obj == nil || *newestSet(sets).Spec.Replicas > 0) {
		set := *newestSet(sets)
		set.Name, obj = id.Name, &set
	}
	if obj == nil {
		return manifests.Item{}, fmt.Errorf("%s %s does not exist at that time", id.Kind, id.Key())
	}
	return manifests.Item{Object: obj, GVK: gvk}, nil
}
