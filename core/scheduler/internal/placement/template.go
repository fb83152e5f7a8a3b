package placement

import (
	"reflect"
	"slices"
	"unsafe"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

// template is what has been worked out about the pods that share the parts of one
// spec in memory, as the replicas of a workload do. It lives as long as they do.
type template struct {
	key   templateKey
	users int

	profile   *profile.Profile
	identity  *identity
	request   request
	ports     []port
	hasClaims bool
	terms     []*term

	// The rest is filled in when such a pod is first to be placed.
	shape    *shape
	affinity *matcher // the pods that meet all the required affinity terms
	spread   spread
	// class holds while so many label keys are read.
	class    string
	keysRead int
}

// templateKey holds addresses. Shared objects never change, so equal addresses mean
// equal contents; pods that are equal but share nothing merely get a template each.
type templateKey struct {
	containers, initContainers, volumes, tolerations, spread, statuses sliceIdentity
	labels, nodeSelector, overhead                                     unsafe.Pointer

	affinity      *corev1.Affinity
	resources     *corev1.ResourceRequirements
	owner         ownerKey
	schedulerName string
	priority      int32
	neverPreempts bool
}

// address is the part of a key that templates are looked up by.
type address struct{ containers, labels unsafe.Pointer }

func (k *templateKey) address() address { return address{k.containers.first, k.labels} }

type sliceIdentity struct {
	first  unsafe.Pointer
	length int
}

func identityOf[T any](items []T) sliceIdentity {
	if len(items) == 0 {
		return sliceIdentity{}
	}
	return sliceIdentity{unsafe.Pointer(&items[0]), len(items)}
}

func addressOf[K comparable, V any](m map[K]V) unsafe.Pointer {
	return reflect.ValueOf(m).UnsafePointer()
}

func keyOf(pod *corev1.Pod) templateKey {
	spec := &pod.Spec
	key := templateKey{
		containers: identityOf(spec.Containers), initContainers: identityOf(spec.InitContainers),
		volumes: identityOf(spec.Volumes), tolerations: identityOf(spec.Tolerations), spread: identityOf(spec.TopologySpreadConstraints),
		labels: addressOf(pod.Labels), nodeSelector: addressOf(spec.NodeSelector), overhead: addressOf(spec.Overhead),
		affinity: spec.Affinity, resources: spec.Resources, owner: ownerKey{namespace: pod.Namespace},
		schedulerName: spec.SchedulerName, priority: helpers.PodPriority(pod),
		neverPreempts: spec.PreemptionPolicy != nil && *spec.PreemptionPolicy == corev1.PreemptNever,
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && (owner.APIVersion == "apps/v1" || owner.APIVersion == "v1") {
		key.owner.kind, key.owner.name = owner.Kind, owner.Name
	}
	if resizing(pod) {
		key.statuses = identityOf(pod.Status.ContainerStatuses)
	}
	return key
}

func (c *Cluster) templateOf(key *templateKey, pod *corev1.Pod) *template {
	t := c.templates[key.address()]
	if t == nil || t.key != *key {
		t = &template{
			key: *key, profile: c.config.For(pod.Spec.SchedulerName), identity: c.identityOf(pod),
			request: c.resources.requestOf(pod), ports: hostPorts(pod), terms: c.termsOf(pod),
			hasClaims: slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }),
		}
		c.templates[key.address()] = t
	}
	t.users++
	return t
}

func (c *Cluster) releaseTemplate(t *template) {
	if t.users--; t.users > 0 {
		return
	}
	if c.templates[t.key.address()] == t {
		delete(c.templates, t.key.address())
	}
	for _, each := range t.terms {
		c.releaseTerm(each)
	}
	if t.affinity != nil {
		c.releaseMatcher(t.affinity)
	}
	c.releaseSpread(t.spread)
	c.releaseIdentity(t.identity)
}

// prepare brings up to date what only placing a pod needs.
func (c *Cluster) prepare(pod *Pod) {
	t := pod.template
	if t.shape == nil || t.shape.dropped {
		t.shape = c.shapeOf(pod)
	}
	if required := requiredAffinity(pod.object); t.affinity == nil && len(required) > 0 {
		clauses := make([]clause, len(required))
		for i := range required {
			clauses[i] = clauseOf(pod.object, &required[i])
		}
		t.affinity = c.matcherOf(countAll, clauses...)
	}
	if t.spread.groupings != c.groupings {
		old := t.spread
		t.spread = c.spreadOf(pod)
		c.releaseSpread(old)
	}
}
