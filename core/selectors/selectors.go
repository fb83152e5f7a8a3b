// Package selectors finds the label selectors that match an object, without trying them all.
package selectors

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Anchor is a label that a selector requires. With no key it stands for a whole namespace.
type Anchor struct{ Namespace, Key, Value string }

// Anchors lists the labels that a selector requires.
func Anchors(namespace string, selector labels.Selector) []Anchor {
	var found []Anchor
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if value, ok := selector.RequiresExactMatch(requirement.Key()); ok {
			found = append(found, Anchor{namespace, requirement.Key(), value})
		}
	}
	return found
}

// Index finds the selectors that match an object. The zero value is ready.
type Index struct {
	byAnchor map[Anchor][]entry
	anchorOf map[types.NamespacedName]Anchor
	// answers go by the address of the labels, which replicas share and which never change.
	answers map[question][]types.NamespacedName
}

type question struct {
	namespace string
	labels    unsafe.Pointer
}

const mostAnswers = 1 << 15

type entry struct {
	key      types.NamespacedName
	selector labels.Selector
}

// Set files a selector under the key of the object that has it.
func (x *Index) Set(key types.NamespacedName, selector labels.Selector) {
	if x.Remove(key); x.byAnchor == nil {
		x.byAnchor, x.anchorOf = map[Anchor][]entry{}, map[types.NamespacedName]Anchor{}
	}
	rarest := Anchor{Namespace: key.Namespace}
	for i, a := range Anchors(key.Namespace, selector) {
		if i == 0 || len(x.byAnchor[a]) < len(x.byAnchor[rarest]) {
			rarest = a
		}
	}
	x.anchorOf[key], x.answers = rarest, nil
	x.byAnchor[rarest] = append(x.byAnchor[rarest], entry{key, selector})
}

// Remove forgets the selector of a key.
func (x *Index) Remove(key types.NamespacedName) {
	a, ok := x.anchorOf[key]
	if !ok {
		return
	}
	delete(x.anchorOf, key)
	x.answers = nil
	if x.byAnchor[a] = slices.DeleteFunc(x.byAnchor[a], func(e entry) bool { return e.key == key }); len(x.byAnchor[a]) == 0 {
		delete(x.byAnchor, a)
	}
}

// Matching lists the keys whose selectors match a stored object, in order. The list is shared.
func (x *Index) Matching(obj metav1.Object) []types.NamespacedName {
	if len(x.anchorOf) == 0 {
		return nil
	}
	asked := question{obj.GetNamespace(), reflect.ValueOf(obj.GetLabels()).UnsafePointer()}
	keys, known := x.answers[asked]
	if !known {
		if x.answers == nil || len(x.answers) >= mostAnswers {
			x.answers = map[question][]types.NamespacedName{}
		}
		keys = x.match(obj)
		x.answers[asked] = keys
	}
	return keys
}

func (x *Index) match(obj metav1.Object) (keys []types.NamespacedName) {
	set := labels.Set(obj.GetLabels())
	try := func(a Anchor) {
		for _, e := range x.byAnchor[a] {
			if e.selector.Matches(set) {
				keys = append(keys, e.key)
			}
		}
	}
	try(Anchor{Namespace: obj.GetNamespace()})
	for key, value := range set {
		try(Anchor{obj.GetNamespace(), key, value})
	}
	slices.SortFunc(keys, func(a, b types.NamespacedName) int { return cmp.Compare(a.Name, b.Name) })
	return keys
}

// SeeBudget keeps an index of disruption budgets up with a change to one.
func (x *Index) SeeBudget(old, current *policyv1.PodDisruptionBudget) {
	if old != nil && current != nil && old.Spec.Selector == current.Spec.Selector {
		return
	}
	budget := cmp.Or(current, old)
	key := types.NamespacedName{Namespace: budget.Namespace, Name: budget.Name}
	if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); current != nil && err == nil {
		x.Set(key, selector)
	} else {
		x.Remove(key)
	}
}
