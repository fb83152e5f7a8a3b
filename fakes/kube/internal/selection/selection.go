// Package selection finds the objects that a label selector matches, without looking at them all.
package selection

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/core/selectors"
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

// Select lists the objects of a namespace that the selector matches, by key.
func Select[P store.Object](table store.Table[P], namespace string, selector labels.Selector) []P {
	if table.Len() == 0 {
		return nil
	}
	// Each index that is read is kept up from then on, so stop at one that is narrow.
	const narrow = 64
	index, value := table.ByNamespace(), namespace
	for _, a := range selectors.Anchors(namespace, selector) {
		if index.Count(value) <= narrow {
			break
		}
		if byLabel := table.ByLabel(a.Key); byLabel.Count(a.Value) < index.Count(value) {
			index, value = byLabel, a.Value
		}
	}
	return slices.DeleteFunc(store.Typed[P](index.List(value)), func(obj P) bool {
		return obj.GetNamespace() != namespace || !selector.Matches(labels.Set(obj.GetLabels()))
	})
}
