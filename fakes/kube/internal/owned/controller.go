package owned

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/core/unchanged"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/selection"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Family is an owner of type P, its pods, and the state S that its controller keeps.
type Family[P store.Object, S any] struct {
	// Owner is the latest version of the owner. It is nil while only its pods exist.
	Owner P
	State S
	Brood
	// Mold is for pods of the owner's present template.
	Mold Mold
	// Within its Leeway, a pod that only becomes ready or unready asks for no sync.
	Leeway Leeway

	controller *Controller[P, S]
	uid        types.UID
	mark       store.Bookmark
	present    bool
	unsorted   bool // some pod may need adopting or releasing
	selector   labels.Selector
}

// Leeway is how few pods may be available before anyone needs to hear of it.
type Leeway struct {
	Granted bool
	Floor   int32
}

// Spec is the part of an owner's spec that every kind has.
type Spec struct {
	Selector        *metav1.LabelSelector
	Template        *corev1.PodTemplateSpec
	MinReadySeconds int32
}

// Rules is what sets one kind of owner apart. The See functions are optional, run
// inside observers, and must not write.
type Rules[P store.Object, S any] struct {
	Spec func(P) Spec
	Sync func(*Family[P, S])
	// SeeOwner follows each write of the owner, except for SetStatus. At first, old is nil.
	SeeOwner func(f *Family[P, S], old P)
	// SeePod follows each change to a pod, with a nil old as it joins the family and
	// a nil current as it leaves. Without it only a change in the counts leads to a sync.
	SeePod func(f *Family[P, S], old, current *corev1.Pod)
	// Claims narrows which of the orphans that the selector matches are adopted.
	Claims func(owner P, pod *corev1.Pod) bool
}

// Controller keeps the families of one kind, and syncs those that changed.
type Controller[P store.Object, S any] struct {
	*Env
	Owners store.Table[P]
	Queue  *loop.Queue[*Family[P, S]]

	rules     Rules[P, S]
	families  map[types.UID]*Family[P, S]
	selectors selectors.Index
	blocked   []*Family[P, S]
	writing   *Family[P, S]
}

// Start starts the controller of a kind.
func Start[P store.Object, S any](env *Env, owners store.Table[P], rules Rules[P, S]) *Controller[P, S] {
	c := &Controller[P, S]{Env: env, Owners: owners, rules: rules, families: map[types.UID]*Family[P, S]{}}
	c.Queue = loop.NewQueue(env.Loop, c.sync)
	owners.Kind.Observe(c.seeOwner)
	env.keepers = append(env.keepers, c)
	env.onRules = append(env.onRules, func() {
		for _, f := range c.blocked {
			c.Queue.Add(f)
		}
		c.blocked = nil
	})
	return c
}

// Family returns the family of an owner that is in the store.
func (c *Controller[P, S]) Family(owner P) *Family[P, S] { return c.families[owner.GetUID()] }

// SetStatus edits the owner without asking for another sync.
func (c *Controller[P, S]) SetStatus(f *Family[P, S], change func(P)) {
	c.writing = f
	c.Owners.TurnTo(f.mark)
	c.Owners.Edit(f.Owner, change)
	c.writing = nil
}

// SettingStatus tells an observer of the owners that the write is one of SetStatus.
func (c *Controller[P, S]) SettingStatus() bool { return c.writing != nil }

func (c *Controller[P, S]) family(uid types.UID) *Family[P, S] {
	f := c.families[uid]
	if f == nil {
		f = &Family[P, S]{Brood: Brood{notes: c.members}, controller: c, uid: uid}
		c.families[uid] = f
	}
	return f
}

func (c *Controller[P, S]) forgetIfEmpty(f *Family[P, S]) {
	if !f.present && len(f.members) == 0 {
		delete(c.families, f.uid)
	}
}

func (c *Controller[P, S]) seeOwner(old, current store.Object) {
	owner, present := current.(P)
	if !present {
		f := c.family(old.GetUID())
		f.Owner, f.present = owner, false
		c.selectors.Remove(store.KeyOf(old))
		c.forgetIfEmpty(f)
		return
	}
	if c.writing != nil {
		c.writing.Owner = owner
		return
	}
	f := c.family(owner.GetUID())
	before := f.Owner
	f.Owner, f.present, f.mark = owner, true, c.Owners.Bookmark(owner)
	spec := c.rules.Spec(owner)
	f.minReady = podstate.Seconds(spec.MinReadySeconds)
	if old == nil || c.rules.Spec(before).Selector != spec.Selector {
		f.selector, f.unsorted = selection.Parse(spec.Selector), true
		c.selectors.Set(store.KeyOf(owner), f.selector)
	}
	if old != nil && !SameTemplate(c.rules.Spec(before).Template, spec.Template) {
		f.Mold = Mold{}
	}
	if c.rules.SeeOwner != nil {
		c.rules.SeeOwner(f, before)
	}
	c.Queue.Add(f)
}

func (c *Controller[P, S]) familyOf(owner *metav1.OwnerReference) guardian {
	if owner.Kind != c.Owners.GVK.Kind || owner.UID == "" {
		return nil
	}
	return c.family(owner.UID)
}

func (c *Controller[P, S]) offer(orphan *corev1.Pod) {
	for _, key := range c.selectors.Matching(orphan) {
		f := c.Family(c.Owners.Get(key.Namespace, key.Name))
		f.unsorted = true
		c.Queue.Add(f)
	}
}

// WithinLeeway tells whether the owner's counts of ready and available pods may stay as they are.
func (f *Family[P, S]) WithinLeeway() bool {
	return f.Leeway.Granted && f.Available >= f.Leeway.Floor && len(f.unripe) == 0
}

func (f *Family[P, S]) see(m *member, old, pod *corev1.Pod) {
	c, before := f.controller, f.Counts
	if old != nil && pod != nil && !unchanged.Labels(old.Labels, pod.Labels) {
		f.relabelled = append(f.relabelled, pod)
		c.Queue.Add(f)
	}
	f.update(m, pod, c.Loop.Settling())
	if c.rules.SeePod != nil {
		c.rules.SeePod(f, old, pod)
	}
	if f.present && (c.rules.SeePod != nil || before.Active != f.Active || before != f.Counts && !f.WithinLeeway()) {
		c.Queue.Add(f)
	}
	c.forgetIfEmpty(f)
}

func (c *Controller[P, S]) sync(f *Family[P, S]) {
	if !f.present || c.Closing(f.Owner.GetNamespace()) {
		return
	}
	if f.Owner.GetDeletionTimestamp() == nil {
		c.release(f)
		c.adopt(f)
	}
	f.unripe = slices.DeleteFunc(f.unripe, func(m *member) bool {
		if m.waiting = m.ready && !m.available; m.waiting && c.Queue.Reached(f, podkind.ReadySince(m.pod).Add(f.minReady)) {
			m.waiting, m.available = false, true
			if f.Available++; c.rules.SeePod != nil {
				c.rules.SeePod(f, m.pod, m.pod)
			}
		}
		return !m.waiting
	})
	c.rules.Sync(f)
}

func (c *Controller[P, S]) release(f *Family[P, S]) {
	relabelled := f.relabelled
	f.relabelled = nil
	for _, pod := range relabelled {
		if m := f.memberOf(pod); m != nil && !f.selector.Matches(labels.Set(m.pod.Labels)) {
			c.Pods.Edit(m.pod, func(pod *corev1.Pod) { pod.OwnerReferences = Without(pod.OwnerReferences, f.Owner.GetUID()) })
		}
	}
}

func (c *Controller[P, S]) adopt(f *Family[P, S]) {
	namespace, unsorted := f.Owner.GetNamespace(), f.unsorted
	if f.unsorted = false; !unsorted || c.orphans[namespace] == 0 || f.selector.Empty() {
		return
	}
	for _, pod := range selection.Select(c.Pods, namespace, f.selector) {
		if metav1.GetControllerOfNoCopy(pod) == nil && pod.DeletionTimestamp == nil && (c.rules.Claims == nil || c.rules.Claims(f.Owner, pod)) {
			c.Pods.Edit(pod, func(pod *corev1.Pod) {
				pod.OwnerReferences = append(Without(pod.OwnerReferences, f.Owner.GetUID()), *metav1.NewControllerRef(f.Owner, c.Owners.GVK))
			})
		}
	}
}
