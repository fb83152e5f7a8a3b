package apiserver

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func validatePodSpec(spec *corev1.PodSpec, path *field.Path) field.ErrorList {
	problems := positive(spec.ActiveDeadlineSeconds, path.Child("activeDeadlineSeconds"))
	var names []string
	check := func(list []corev1.Container, path *field.Path) {
		for i := range list {
			if name := list[i].Name; name != "" && slices.Contains(names, name) {
				problems = append(problems, field.Duplicate(path.Index(i).Child("name"), name))
			}
			names = append(names, list[i].Name)
			problems = append(problems, validateResources(&list[i].Resources, path.Index(i).Child("resources"))...)
		}
	}
	check(spec.Containers, path.Child("containers"))
	check(spec.InitContainers, path.Child("initContainers"))
	if spec.Resources != nil {
		problems = append(problems, validateResources(spec.Resources, path.Child("resources"))...)
	}
	for i, toleration := range spec.Tolerations {
		problems = append(problems, validateToleration(toleration, path.Child("tolerations").Index(i))...)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		problems = append(problems, validateSpread(constraint, path.Child("topologySpreadConstraints").Index(i))...)
	}
	if spec.Affinity != nil {
		problems = append(problems, validateAffinity(spec.Affinity, path.Child("affinity"))...)
	}
	return problems
}

func validateResources(resources *corev1.ResourceRequirements, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for name, limit := range resources.Limits {
		if limit.Sign() < 0 {
			problems = append(problems, field.Invalid(path.Child("limits").Key(string(name)), limit.String(), "must be greater than or equal to 0"))
		}
	}
	for name, request := range resources.Requests {
		limit, limited := resources.Limits[name]
		if order := request.Cmp(limit); limited && (order > 0 || order < 0 && !overcommits(name)) {
			bound := "equal to"
			if overcommits(name) {
				bound = "less than or equal to"
			}
			problems = append(problems, field.Invalid(path.Child("requests"), request.String(),
				fmt.Sprintf("must be %s %s limit of %s", bound, name, limit.String())))
		}
		if request.Sign() < 0 {
			problems = append(problems, field.Invalid(path.Child("requests").Key(string(name)), request.String(), "must be greater than or equal to 0"))
		}
	}
	return problems
}

// overcommits tells whether a request may be below its limit, which one for devices or huge pages may not.
func overcommits(name corev1.ResourceName) bool {
	native := !strings.Contains(string(name), "/") || strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
	return native && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func validateEffect(effect corev1.TaintEffect, path *field.Path) field.ErrorList {
	return oneOf(effect, path.Child("effect"), corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
}

func validateTaints(taints []corev1.Taint, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for i, taint := range taints {
		problems = append(problems, validateEffect(taint.Effect, path.Index(i))...)
		if slices.ContainsFunc(taints[:i], func(earlier corev1.Taint) bool { return earlier.MatchTaint(&taint) }) {
			problems = append(problems, field.Duplicate(path.Index(i), taint.ToString()))
		}
	}
	return problems
}

func validateToleration(toleration corev1.Toleration, path *field.Path) field.ErrorList {
	exists := toleration.Operator == corev1.TolerationOpExists
	switch {
	case toleration.Key == "" && !exists:
		return field.ErrorList{field.Invalid(path.Child("operator"), toleration.Operator, "operator must be Exists when `key` is empty")}
	case toleration.Value != "" && exists:
		return field.ErrorList{field.Invalid(path.Child("operator"), toleration.Value, "value must be empty when `operator` is 'Exists'")}
	case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
		return field.ErrorList{field.Invalid(path.Child("effect"), toleration.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")}
	case !exists && toleration.Operator != "" && toleration.Operator != corev1.TolerationOpEqual:
		return oneOf(toleration.Operator, path.Child("operator"), corev1.TolerationOpEqual, corev1.TolerationOpExists)
	case toleration.Effect != "":
		return validateEffect(toleration.Effect, path)
	}
	return nil
}

func validateSpread(constraint corev1.TopologySpreadConstraint, path *field.Path) field.ErrorList {
	problems := append(validateSelector(constraint.LabelSelector, path.Child("labelSelector")),
		oneOf(constraint.WhenUnsatisfiable, path.Child("whenUnsatisfiable"), corev1.DoNotSchedule, corev1.ScheduleAnyway)...)
	if constraint.MaxSkew <= 0 {
		problems = append(problems, field.Invalid(path.Child("maxSkew"), constraint.MaxSkew, "must be greater than zero"))
	}
	if constraint.TopologyKey == "" {
		problems = append(problems, field.Required(path.Child("topologyKey"), "can not be empty"))
	}
	return problems
}

func validateAffinity(affinity *corev1.Affinity, path *field.Path) field.ErrorList {
	var problems field.ErrorList
	for _, term := range affinityTerms(affinity) {
		problems = append(problems, validateSelector(term.LabelSelector, path.Child("labelSelector"))...)
		if term.TopologyKey == "" {
			problems = append(problems, field.Required(path.Child("topologyKey"), "can not be empty"))
		}
	}
	if node := affinity.NodeAffinity; node != nil && node.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		if _, err := nodeaffinity.NewNodeSelector(node.RequiredDuringSchedulingIgnoredDuringExecution); err != nil {
			problems = append(problems, field.Invalid(path.Child("nodeAffinity"), field.OmitValueType{}, err.Error()))
		}
	}
	return problems
}
