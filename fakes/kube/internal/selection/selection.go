// Package selection matches label selectors with objects, in both directions,
// without looking at all of either.
package selection

import (
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Parse converts a selector. One that is missing or invalid matches nothing.
func Parse(selector *metav1.LabelSelector) labels.Selector {
	if selector != nil && len(selector.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(selector.MatchLabels)
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// SameLabels compares two label sets, at once if they are one shared map.
func SameLabels(a, b map[string]string) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || maps.Equal(a, b)
}

// anchor is a label that a selector requires. With no key it stands for a whole namespace.
type anchor struct{ namespace, key, value string }

func anchors(namespace string, selector labels.Selector) []anchor {
	var found []anchor
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		if value, ok := selector.RequiresExactMatch(requirement.Key()); ok {
			found = append(found, anchor{namespace, requirement.Key(), value})
		}
	}
	return found
}

// Select lists the objects of a namespace that the selector matches, by key.
func Select[P store.Object](table store.Table[P], namespace string, selector labels.Selector) []P {
	if table.Len() == 0 {
		return nil
	}
	// Each index that is read is kept up from then on, so stop at one that is narrow.
	const narrow = 64
	index, value := table.ByNamespace(), namespace
	for _, a := range anchors(namespace, selector) {
		if index.Count(value) <= narrow {
			break
		}
		if byLabel := table.ByLabel(a.key); byLabel.Count(a.value) < index.Count(value) {
			index, value = byLabel, a.value
		}
	}
	return slices.DeleteFunc(store.Typed[P](index.List(value)), func(obj P) bool {
		return obj.GetNamespace() != namespace || !selector.Matches(labels.Set(obj.GetLabels()))
	})
}

// Index finds the selectors that match an object. The zero value is ready.
type Index struct {
	byAnchor map[anchor][]entry
	anchorOf map[store.Key]anchor
}

type entry struct {
	key      store.Key
	selector labels.Selector
}

// Set files a selector under the key of the object that has it.
func (x *Index) Set(key store.Key, selector labels.Selector) {
	if x.Remove(key); x.byAnchor == nil {
		x.byAnchor, x.anchorOf = map[anchor][]entry{}, map[store.Key]anchor{}
	}
	rarest := anchor{namespace: key.Namespace}
	for i, a := range anchors(key.Namespace, selector) {
		if i == 0 || len(x.byAnchor[a]) < len(x.byAnchor[rarest]) {
			rarest = a
		}
	}
	x.anchorOf[key] = rarest
	x.byAnchor[rarest] = append(x.byAnchor[rarest], entry{key, selector})
}

// Remove forgets the selector of a key.
func (x *Index) Remove(key store.Key) {
	a, ok := x.anchorOf[key]
	if !ok {
		return
	}
	delete(x.anchorOf, key)
	if x.byAnchor[a] = slices.DeleteFunc(x.byAnchor[a], func(e entry) bool { return e.key == key }); len(x.byAnchor[a]) == 0 {
		delete(x.byAnchor, a)
	}
}

// Matching lists the keys whose selectors match obj, in order.
func (x *Index) Matching(obj metav1.Object) []store.Key {
	if len(x.anchorOf) == 0 {
		return nil
	}
	var keys []store.Key
	set := labels.Set(obj.GetLabels())
	try := func(a anchor) {
		for _, e := range x.byAnchor[a] {
			if e.selector.Matches(set) {
				keys = append(keys, e.key)
			}
		}
	}
	try(anchor{namespace: obj.GetNamespace()})
	for key, value := range set {
		try(anchor{obj.GetNamespace(), key, value})
	}
	slices.SortFunc(keys, store.CompareKeys)
	return keys
}
