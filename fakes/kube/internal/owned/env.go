// Package owned is what the controllers of pods have in common: knowing each
// owner's pods and their counts, adoption and release, and stamping new pods.
package owned

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetsim/fleetsim/fakes/kube/apiserver"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Env is shared by the workload controllers of one cluster.
type Env struct {
	API   *apiserver.Server
	Loop  *loop.Loop
	Store *store.Store
	Pods  store.Table[*corev1.Pod]

	namespaces store.Table[*corev1.Namespace]
	orphans    map[string]int // pods with no controller, by namespace
	members    store.Notes[member]
	keepers    []keeper
	// rules counts the changes to what admission reads, each of which calls onRules.
	rules   int
	onRules []func()
}

// NewEnv returns the environment of a cluster.
func NewEnv(api *apiserver.Server, l *loop.Loop) *Env {
	s := api.Store()
	e := &Env{
		API: api, Loop: l, Store: s, Pods: store.Of[corev1.Pod](s),
		namespaces: store.Of[corev1.Namespace](s), orphans: map[string]int{},
	}
	e.members = store.NewNotes[member](e.Pods.Kind)
	e.Pods.Observe(e.seePod)
	for _, kind := range []*store.Kind{
		e.namespaces.Kind, store.Of[corev1.LimitRange](s).Kind, store.Of[schedulingv1.PriorityClass](s).Kind, store.Of[nodev1.RuntimeClass](s).Kind,
	} {
		kind.Observe(func(_, _ store.Object) {
			e.rules++
			for _, fn := range e.onRules {
				fn()
			}
		})
	}
	return e
}

// Delete deletes an object that the caller has just seen, which cannot fail.
func (e *Env) Delete(obj store.Object) {
	_ = e.API.Delete(obj, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// Closing tells whether a namespace is being deleted, so that nothing may be made in it.
func (e *Env) Closing(namespace string) bool {
	found := e.namespaces.Get("", namespace)
	return found != nil && found.DeletionTimestamp != nil
}

// SameTemplate compares templates by meaning, and quickly if they share their parts.
func SameTemplate(a, b *corev1.PodTemplateSpec) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}

// With returns a copy of labels or annotations with more keys and values in it.
func With(set map[string]string, pairs ...string) map[string]string {
	copied := make(map[string]string, len(set)+len(pairs)/2)
	maps.Copy(copied, set)
	for pair := range slices.Chunk(pairs, 2) {
		copied[pair[0]] = pair[1]
	}
	return copied
}

// Without returns a copy of the references that leaves out one owner.
func Without(references []metav1.OwnerReference, owner types.UID) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(references), func(r metav1.OwnerReference) bool { return r.UID == owner })
}

// SameContainers tells whether a dumped spec has the images and requests that a template
// asks for. It may have more, since admission adds sidecars and default requests.
func SameContainers(template, dumped *corev1.PodSpec) bool {
	return !slices.ContainsFunc(template.Containers, func(want corev1.Container) bool {
		return !slices.ContainsFunc(dumped.Containers, func(have corev1.Container) bool {
			return have.Name == want.Name && have.Image == want.Image && equality.Semantic.DeepDerivative(want.Resources.Requests, have.Resources.Requests)
		})
	})
}

// Resolve turns a number or a percentage of total into a number. One that is
// missing, or that validation would have refused, is 0.
func Resolve(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	if value == nil {
		return 0
	}
	resolved, _ := intstr.GetScaledValueFromIntOrPercent(value, int(total), roundUp)
	return int32(resolved)
}
