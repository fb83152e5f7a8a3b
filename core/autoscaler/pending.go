package autoscaler

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/requests"
)

// growth is what scale-up keeps from loop to loop.
type growth struct {
	classes map[classKey]*class
	// changed says that the pending pods or a group's standing are not as they were last weighed.
	changed bool
	// models counts the changes to the groups' models.
	models uint64

	weighedAt      time.Time
	weighedChanges uint64
	// relied says that some pod was left to a node that is there or coming.
	relied    bool
	estimates map[*group]estimate

	// bars say why each group could not grow at the last weighing, and barChanges counts their changes.
	bars       []string
	barChanges uint64

	priorities []priorityRule
	grewAt     time.Time
}

func newGrowth() growth {
	return growth{classes: map[classKey]*class{}, estimates: map[*group]estimate{}}
}

// class is pending pods that fit in the same places.
type class struct {
	// members are by name, and none was created after newest.
	members  []*corev1.Pod
	newest   time.Time
	requests load.Amounts
	gpus     int64
	// solitary says that whether its pods fit on a node depends on that node alone.
	solitary bool

	// groups are those whose labels and taints let it on, as of the models counted by groupsAsOf.
	groups     []*group
	groupsAsOf uint64
	// pods are the members that need a new node, by name. They are good until the loop next waits.
	pods []*corev1.Pod
	// told is what was last said of it, by way of the member toldOf.
	told   verdict
	toldOf types.UID
	// weighedAt is when it last found no room, with the bars that weighedAsOf counts.
	weighedAt   time.Time
	weighedAsOf uint64
}

// classKey relies on replicas sharing their containers. Where they do not, each pod is a class.
type classKey struct {
	owner      types.UID
	containers *corev1.Container
}

func keyOf(pod *corev1.Pod) classKey {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && len(pod.Spec.Containers) > 0 && !hasClaims(pod) {
		return classKey{owner.UID, &pod.Spec.Containers[0]}
	}
	return classKey{owner: pod.UID}
}

func hasClaims(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil })
}

// needsWholeCluster tells whether a pod may be under a rule that judges all
// candidates together. Offered one node alone, the HA rule would let it pass.
func needsWholeCluster(pod *corev1.Pod) bool {
	return cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName
}

// isExpendable tells whether a pod gets no node for its own sake, and keeps none.
func isExpendable(pod *corev1.Pod, cutoff int32) bool {
	return ptr.Deref(pod.Spec.Priority, 0) < cutoff && ptr.Deref(pod.Spec.PreemptionPolicy, "") != corev1.PreemptNever
}

func needsNode(pod *corev1.Pod, cutoff int32) bool {
	if pod == nil || pod.Spec.NodeName != "" || pod.Status.NominatedNodeName != "" || pod.DeletionTimestamp != nil {
		return false
	}
	refused := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
	return refused && !podkind.Finished(pod) && !podkind.Daemon(pod) && !isExpendable(pod, cutoff)
}

func (u *growth) seePod(old, pod *corev1.Pod, cutoff int32, asked *requests.Cache) {
	was, is := needsNode(old, cutoff), needsNode(pod, cutoff)
	moved := was && (!is || keyOf(old) != keyOf(pod))
	if moved {
		c := u.classes[keyOf(old)]
		if c.remove(old); len(c.members) == 0 {
			delete(u.classes, keyOf(old))
		}
	}
	if is {
		key := keyOf(pod)
		if u.classes[key] == nil {
			u.classes[key] = newClass(pod, asked)
		}
		u.classes[key].put(pod)
	}
	u.changed = u.changed || moved || is && !was
}

func (c *class) put(pod *corev1.Pod) {
	at, known := slices.BinarySearchFunc(c.members, pod, podkind.ByKey)
	if known {
		c.members[at] = pod
		return
	}
	if c.members = slices.Insert(c.members, at, pod); pod.CreationTimestamp.After(c.newest) {
		c.newest = pod.CreationTimestamp.Time
	}
}

func (c *class) remove(pod *corev1.Pod) {
	if at, known := slices.BinarySearchFunc(c.members, pod, podkind.ByKey); known {
		c.members = slices.Delete(c.members, at, at+1)
	}
	if pod.UID == c.toldOf {
		c.told = verdict{}
	}
}

func newClass(pod *corev1.Pod, asked *requests.Cache) *class {
	affinity := ptr.Deref(pod.Spec.Affinity, corev1.Affinity{})
	return &class{
		requests: asked.Compute(pod), gpus: asked.Other(pod)[miginfo.GPU],
		solitary: affinity.PodAffinity == nil && affinity.PodAntiAffinity == nil && len(pod.Spec.TopologySpreadConstraints) == 0 &&
			!hasClaims(pod) && !needsWholeCluster(pod),
	}
}

// pendingClasses fills in the pods that are past the delay, and lists their classes by
// falling priority. held says that some pod is not, and passedOver that some class is hopeless.
func (a *autoscaler) pendingClasses(w *weighing) (held, passedOver bool) {
	type ranked struct {
		*class
		priority int32
		first    types.NamespacedName
	}
	var all []ranked
	cutoff := a.Clock.Now().Add(-a.Config.NewPodScaleUpDelay.Std())
	for _, c := range a.up.classes {
		if a.isHopeless(c, w) {
			passedOver = true
			continue
		}
		if c.pods = c.members; c.newest.After(cutoff) {
			c.pods = slices.DeleteFunc(slices.Clone(c.pods), func(pod *corev1.Pod) bool { return pod.CreationTimestamp.After(cutoff) })
			held = held || len(c.pods) < len(c.members)
		}
		if len(c.pods) > 0 {
			all = append(all, ranked{c, ptr.Deref(c.pods[0].Spec.Priority, 0), podkind.Key(c.pods[0])})
		}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), strings.Compare(a.first.Namespace, b.first.Namespace), strings.Compare(a.first.Name, b.first.Name))
	})
	for _, each := range all {
		w.classes = append(w.classes, each.class)
	}
	return held, passedOver
}

// allNew tells whether the pods came so lately that more may be on their way. GPU
// nodes are dear, so their pods get longer.
func allNew(classes []*class, now time.Time) bool {
	const settle, settleForGPUs = 2 * time.Second, 30 * time.Second
	var oldest, oldestWithGPU time.Duration
	anyGPU := false
	for _, c := range classes {
		for _, pod := range c.pods {
			if oldest >= settle && c.gpus == 0 {
				break
			}
			age := now.Sub(pod.CreationTimestamp.Time)
			if oldest = max(oldest, age); c.gpus > 0 {
				anyGPU, oldestWithGPU = true, max(oldestWithGPU, age)
			}
		}
	}
	return oldest < settle || anyGPU && oldestWithGPU < settleForGPUs
}
