package intake

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/fakes/kube/kubelet"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// batch is a run's own copy of objects that enter a cluster together. A dumped pod
// is a shallow copy: replace its parts, never write into them.
type batch struct {
	*cluster
	namespace string
	items     []manifests.Item
	places    map[objectID]int
	// admitted holds what became of the first of each set of twins.
	admitted map[*corev1.Pod]*corev1.Pod
}

type objectID struct {
	kind            schema.GroupKind
	namespace, name string
}

func idOf(item manifests.Item) objectID {
	return objectID{item.GVK.GroupKind(), item.Object.GetNamespace(), item.Object.GetName()}
}

func (c *cluster) newBatch(namespace string, size int) *batch {
	return &batch{
		cluster: c, namespace: namespace, items: make([]manifests.Item, 0, size),
		places: make(map[objectID]int, size), admitted: map[*corev1.Pod]*corev1.Pod{},
	}
}

// take adds an object of the user's. It replaces an earlier one of its name.
func (b *batch) take(item manifests.Item) {
	obj := item.Object
	switch api := b.API; {
	case !api.Namespaced(item.GVK):
		obj.SetNamespace("")
	case obj.GetNamespace() != "", isDumped(obj) && api.Custom(api.Table(item.GVK)):
	default:
		obj.SetNamespace(b.namespace)
	}
	if hook, ok := helmHookOutsideInstall(obj); ok {
		b.World.Ignore("Helm "+hook+" hook", nameOf(obj))
		return
	}
	if place, taken := b.places[idOf(item)]; taken && obj.GetName() != "" {
		b.items[place] = item
		b.World.Ignore("object that a later one of its name replaces", item.GVK.Kind+" "+nameOf(obj))
		return
	}
	b.add(item)
}

// helmHookOutsideInstall finds the hooks that neither an install nor an upgrade runs.
func helmHookOutsideInstall(obj store.Object) (hook string, found bool) {
	hooks := obj.GetAnnotations()["helm.sh/hook"]
	if strings.Contains(hooks, "install") || strings.Contains(hooks, "upgrade") {
		return "", false
	}
	for _, hook := range []string{"test", "delete", "rollback"} {
		if strings.Contains(hooks, hook) {
			return hook, true
		}
	}
	return "", false
}

// assume adds an object that the input implies, and says so in the report.
func (b *batch) assume(what string, obj store.Object, impliedBy manifests.Item) {
	b.add(manifests.Item{Object: obj, GVK: b.gvkOf(obj), Pos: impliedBy.Pos})
	b.World.Assume(what, nameOf(obj))
}

func (b *batch) add(item manifests.Item) {
	b.places[idOf(item)] = len(b.items)
	b.items = append(b.items, item)
}

func (c *cluster) gvkOf(builtIn store.Object) schema.GroupVersionKind {
	kind, _ := c.Store.KindOf(builtIn)
	return kind.GVK
}

// find looks in the batch, and then in the cluster.
func find[T any, P interface {
	*T
	store.Object
}](b *batch, namespace, name string) P {
	table := store.Of[T, P](b.Store)
	if place, ok := b.places[objectID{table.GVK.GroupKind(), namespace, name}]; ok {
		obj, _ := b.items[place].Object.(P)
		return obj
	}
	return table.Get(namespace, name)
}

// each yields the batch's objects of one type, as they stood at the call.
func each[P store.Object](b *batch) iter.Seq2[P, manifests.Item] {
	return func(yield func(P, manifests.Item) bool) {
		for _, item := range b.items {
			if obj, ok := item.Object.(P); ok && !yield(obj, item) {
				return
			}
		}
	}
}

// load fills the gaps and stores the batch as the cluster's first contents.
func (b *batch) load() error {
	if err := b.checkSize(); err != nil {
		return err
	}
	b.assumeNodes()
	b.assumeTolerations()
	b.inferOwners()
	if err := b.linkOwners(); err != nil {
		return err
	}
	b.assumeReferences()
	b.retireNodes()
	if b.countNodes() > b.World.Scenario.Limits.Nodes {
		return b.Spec.Errorf("the manifests have more than %d nodes; raise limits.nodes if that is meant", b.World.Scenario.Limits.Nodes)
	}
	return b.submit(func(item manifests.Item) error {
		// A cluster has a few objects from birth, such as the default namespace.
		b.API.Table(item.GVK).Remove(store.KeyOf(item.Object))
		if !isDumped(item.Object) {
			return b.create(item)
		}
		if err := checkDumped(item.Object); err != nil {
			return err
		}
		return b.API.Restore(item.Object)
	})
}

// checkDumped refuses only what no cluster could have held. Full validation would
// refuse dumps that are old or redacted.
func checkDumped(obj store.Object) error {
	meta, spec := manifests.PodOf(obj)
	if spec == nil {
		return nil
	}
	if err := kubelet.CheckAnnotations(meta.Annotations); err != nil {
		return err
	}
	if set, ok := obj.(*appsv1.ReplicaSet); len(spec.Containers) == 0 && (!ok || ptr.Deref(set.Spec.Replicas, 1) > 0) {
		return errors.New("it has no containers; if the file is cut off, save the dump again")
	}
	for i := range spec.Containers {
		for _, request := range spec.Containers[i].Resources.Requests {
			if request.Sign() < 0 {
				return fmt.Errorf("container %s has a negative request", spec.Containers[i].Name)
			}
		}
	}
	return nil
}

func (b *batch) countNodes() (nodes int) {
	for range each[*corev1.Node](b) {
		nodes++
	}
	return nodes
}

// checkSize refuses at once what would pass the limit only after much work.
func (b *batch) checkSize() error {
	pods, limit := 0, b.World.Scenario.Limits.Objects
	nodes := b.openNodes()
	for _, item := range b.items {
		pods += wantedPods(item.Object, nodes)
		scaler, ok := item.Object.(*autoscalingv2.HorizontalPodAutoscaler)
		if pods > limit || ok && int(ptr.Deref(scaler.Spec.MinReplicas, 1)) > limit {
			return item.Pos.Wrap(tooManyPods(limit))
		}
	}
	return nil
}

// openNodes counts the declared nodes that any daemon may run on. Too many of them
// count as none, as they are refused in their own words.
func (b *batch) openNodes() (nodes int) {
	for _, pool := range b.Spec.NodePools {
		if count := ptr.Deref(pool.Count, 0); count > b.World.Scenario.Limits.Nodes-nodes {
			return 0
		} else if pool.Adopt == nil && len(pool.Taints) == 0 {
			nodes += count
		}
	}
	return nodes
}

// wantedPods is how many pods a workload is sure to ask for at one time.
func wantedPods(obj store.Object, openNodes int) int {
	switch typed := obj.(type) {
	case *appsv1.DaemonSet:
		if spec := &typed.Spec.Template.Spec; len(spec.NodeSelector) == 0 && spec.Affinity == nil && spec.NodeName == "" {
			return openNodes
		}
	case *appsv1.Deployment:
		return int(ptr.Deref(typed.Spec.Replicas, 1))
	case *appsv1.StatefulSet:
		return int(ptr.Deref(typed.Spec.Replicas, 1))
	case *appsv1.ReplicaSet:
		if len(typed.OwnerReferences) == 0 {
			return int(ptr.Deref(typed.Spec.Replicas, 1))
		}
	case *batchv1.Job:
		return parallelPods(&typed.Spec)
	case *batchv1.CronJob:
		return parallelPods(&typed.Spec.JobTemplate.Spec)
	}
	return 0
}

func parallelPods(job *batchv1.JobSpec) int {
	return int(min(ptr.Deref(job.Parallelism, 1), ptr.Deref(job.Completions, math.MaxInt32)))
}

func tooManyPods(limit int) error {
	return fmt.Errorf("this makes more than %d objects; raise limits.objects if that is meant", limit)
}

// storedFirst are the kinds that admission and the other kinds look up.
var storedFirst = []string{
	"CustomResourceDefinition", "Namespace", "PriorityClass", "RuntimeClass", "StorageClass", "LimitRange",
	"Node", "PersistentVolume", "PersistentVolumeClaim",
}

// submit writes each object after those that it depends on, so the order of the
// user's files does not matter.
func (b *batch) submit(write func(manifests.Item) error) error {
	const mostProblems = 10
	rest, pods := len(storedFirst), len(storedFirst)+1
	ranked := make([][]int, pods+1)
	for i, item := range b.items {
		rank := slices.Index(storedFirst, item.GVK.Kind)
		if item.GVK.Kind == "Pod" {
			rank = pods
		} else if rank < 0 {
			rank = rest
		}
		ranked[rank] = append(ranked[rank], i)
	}
	var problems []error
	for _, i := range slices.Concat(ranked...) {
		item := b.items[i]
		b.noteOrigin(item)
		err := checkRanges(item.Object)
		if err == nil {
			err = write(item)
		}
		if err != nil {
			if !strings.Contains(err.Error(), strconv.Quote(item.Object.GetName())) {
				err = fmt.Errorf("%s %s: %w", item.GVK.Kind, nameOf(item.Object), err)
			}
			problems = append(problems, item.Pos.Wrap(err))
		}
		if len(problems) == mostProblems || b.World.Kernel.Err() != nil {
			break
		}
	}
	return errors.Join(problems...)
}
