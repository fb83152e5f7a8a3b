package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// selector is a label selector that the API server has already validated. Unlike
// labels.Selector it is cheap to make, which counts when every pod brings its own.
type selector struct {
	nothing      bool
	requirements []metav1.LabelSelectorRequirement
}

func selectorOf(from *metav1.LabelSelector) selector {
	if from == nil {
		return selector{nothing: true}
	}
	return selector{requirements: from.MatchExpressions}.and(from.MatchLabels)
}

// and returns the selector with more labels required.
func (s selector) and(labels map[string]string) selector {
	s.requirements = slices.Grow(slices.Clip(s.requirements), len(labels))
	first := len(s.requirements)
	for key, value := range labels {
		s.requirements = append(s.requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	slices.SortFunc(s.requirements[first:], func(a, b metav1.LabelSelectorRequirement) int { return cmp.Compare(a.Key, b.Key) })
	return s
}

// withOwn applies matchLabelKeys or mismatchLabelKeys, unless the API server has done so.
func (s selector) withOwn(pod *corev1.Pod, keys []string, operator metav1.LabelSelectorOperator) selector {
	for _, key := range keys {
		value, has := pod.Labels[key]
		merged := slices.ContainsFunc(s.requirements, func(r metav1.LabelSelectorRequirement) bool {
			return r.Key == key && r.Operator == operator && len(r.Values) == 1
		})
		if has && !merged {
			s.requirements = append(slices.Clip(s.requirements), metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
	return s
}

func (s selector) everything() bool { return !s.nothing && len(s.requirements) == 0 }

func (s selector) matches(labels map[string]string) bool {
	for _, r := range s.requirements {
		value, has := labels[r.Key]
		if r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn {
			has = has && slices.Contains(r.Values, value)
		}
		if has != (r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists) {
			return false
		}
	}
	return !s.nothing
}

func (s selector) writeKey(key *strings.Builder) {
	if s.nothing {
		key.WriteByte('!')
	}
	for _, r := range s.requirements {
		writeFields(key, r.Key, string(r.Operator))
		writeFields(key, r.Values...)
	}
	key.WriteByte(';')
}

func writeFields(key *strings.Builder, fields ...string) {
	for _, field := range fields {
		key.WriteString(field)
		key.WriteByte(0)
	}
	key.WriteByte(1)
}

// clause selects pods by namespace and labels.
type clause struct {
	namespaces     []string
	moreNamespaces selector
	pods           selector
}

func inNamespace(namespace string, pods selector) clause {
	return clause{namespaces: []string{namespace}, moreNamespaces: selector{nothing: true}, pods: pods}
}

func clauseOf(owner *corev1.Pod, term *corev1.PodAffinityTerm) clause {
	pods := selectorOf(term.LabelSelector).
		withOwn(owner, term.MatchLabelKeys, metav1.LabelSelectorOpIn).
		withOwn(owner, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		return inNamespace(owner.Namespace, pods)
	}
	return clause{namespaces: term.Namespaces, moreNamespaces: selectorOf(term.NamespaceSelector), pods: pods}
}
