package apiserver

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetsim/fleetsim/fakes/kube/internal/schedule"
	"github.com/fleetsim/fleetsim/fakes/kube/kubelet"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// invalid is the 422 for a list of problems, or nil. They are sorted because some come from maps.
func invalid(kind *store.Kind, obj store.Object, problems field.ErrorList) error {
	if len(problems) == 0 {
		return nil
	}
	slices.SortFunc(problems, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return apierrors.NewInvalid(kind.GVK.GroupKind(), cmp.Or(obj.GetName(), obj.GetGenerateName()), problems)
}

type label struct{ key, value string }

func (s *Server) validateMetadata(kind *store.Kind, obj store.Object) field.ErrorList {
	path := field.NewPath("metadata")
	if obj.GetName() == "" {
		return field.ErrorList{field.Required(path.Child("name"), "name or generateName is required")}
	}
	var problems field.ErrorList
	for _, message := range nameRule(kind)(obj.GetName()) {
		problems = append(problems, field.Invalid(path.Child("name"), obj.GetName(), message))
	}
	// The checks are regular expressions, and a cluster repeats few labels many times.
	for key, value := range obj.GetLabels() {
		if _, ok := s.validLabels[label{key, value}]; ok {
			continue
		}
		found := metavalidation.ValidateLabels(map[string]string{key: value}, path.Child("labels"))
		if problems = append(problems, found...); len(found) == 0 {
			s.validLabels[label{key, value}] = struct{}{}
		}
	}
	return append(problems, apivalidation.ValidateOwnerReferences(obj.GetOwnerReferences(), path.Child("ownerReferences"))...)
}

func nameRule(kind *store.Kind) func(name string) []string {
	switch group, name := kind.GVK.Group, kind.GVK.Kind; {
	case group == "" && name == "Service":
		return validation.IsDNS1035Label
	case group == "" && name == "Namespace", group == appsv1.GroupName && name == "StatefulSet":
		return validation.IsDNS1123Label
	case name == "Event", name == "PodDisruptionBudget", name == "APIService", name == "IPAddress",
		group == rbacv1.GroupName, group == "certificates.k8s.io":
		return content.IsPathSegmentName
	}
	return validation.IsDNS1123Subdomain
}

// validate checks the mistakes that would change an outcome or that people often
// make, not all that Kubernetes checks. obj has its defaults.
func validate(obj store.Object) field.ErrorList {
	spec := field.NewPath("spec")
	switch obj := obj.(type) {
	case *corev1.Pod:
		problems := append(validatePodSpec(&obj.Spec, spec), validateBehaviour(obj.Annotations, nil)...)
		if obj.Spec.NodeName != "" && len(obj.Spec.SchedulingGates) > 0 {
			problems = append(problems, field.Forbidden(spec.Child("nodeName"), "cannot be set until all schedulingGates have been cleared"))
		}
		return problems
	case interface{ ValidateSpec() field.ErrorList }:
		return obj.ValidateSpec()
	case *corev1.Node:
		return validateTaints(obj.Spec.Taints, spec.Child("taints"))
	case *appsv1.Deployment:
		problems := slices.Concat(
			validateWorkload(obj.Spec.Replicas, obj.Spec.MinReadySeconds, obj.Spec.Selector, &obj.Spec.Template),
			validateStrategy(obj.Spec.Strategy), notNegative(obj.Spec.RevisionHistoryLimit, spec.Child("revisionHistoryLimit")),
		)
		if deadline := obj.Spec.ProgressDeadlineSeconds; deadline != nil && *deadline <= obj.Spec.MinReadySeconds {
			problems = append(problems, field.Invalid(spec.Child("progressDeadlineSeconds"), *deadline, "must be greater than minReadySeconds"))
		}
		return problems
	case *appsv1.ReplicaSet:
		return validateWorkload(obj.Spec.Replicas, obj.Spec.MinReadySeconds, obj.Spec.Selector, &obj.Spec.Template)
	case *appsv1.StatefulSet:
		return validateWorkload(obj.Spec.Replicas, obj.Spec.MinReadySeconds, obj.Spec.Selector, &obj.Spec.Template)
	case *appsv1.DaemonSet:
		return validateWorkload(nil, obj.Spec.MinReadySeconds, obj.Spec.Selector, &obj.Spec.Template)
	case *batchv1.Job:
		return validateJob(&obj.Spec, spec)
	case *batchv1.CronJob:
		problems := slices.Concat(
			validateJob(&obj.Spec.JobTemplate.Spec, spec.Child("jobTemplate", "spec")),
			notNegative(obj.Spec.StartingDeadlineSeconds, spec.Child("startingDeadlineSeconds")),
			notNegative(obj.Spec.SuccessfulJobsHistoryLimit, spec.Child("successfulJobsHistoryLimit")),
			notNegative(obj.Spec.FailedJobsHistoryLimit, spec.Child("failedJobsHistoryLimit")),
		)
		if _, err := schedule.Parse(&obj.Spec); err != nil {
			problems = append(problems, field.Invalid(spec, field.OmitValueType{}, err.Error()))
		}
		return problems
	case *policyv1.PodDisruptionBudget:
		return validateBudget(&obj.Spec, spec)
	case *autoscalingv2.HorizontalPodAutoscaler:
		return validateAutoscaler(&obj.Spec, spec)
	}
	return nil
}

func validateWorkload(replicas *int32, minReadySeconds int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) field.ErrorList {
	spec := field.NewPath("spec")
	podSpec, podLabels := spec.Child("template", "spec"), spec.Child("template", "metadata", "labels")
	problems := slices.Concat(
		notNegative(replicas, spec.Child("replicas")),
		notNegative(&minReadySeconds, spec.Child("minReadySeconds")),
		validatePodSpec(&template.Spec, podSpec),
		validateBehaviour(template.Annotations, spec.Child("template")),
		oneOf(template.Spec.RestartPolicy, podSpec.Child("restartPolicy"), corev1.RestartPolicyAlways),
		metavalidation.ValidateLabels(template.Labels, podLabels),
	)
	switch parsed, err := metav1.LabelSelectorAsSelector(selector); {
	case err != nil:
		return append(problems, validateSelector(selector, spec.Child("selector"))...)
	case selector == nil || parsed.Empty():
		return append(problems, field.Required(spec.Child("selector"), "it must select the template's labels"))
	case !parsed.Matches(labels.Set(template.Labels)):
		return append(problems, field.Invalid(podLabels, template.Labels, "`selector` does not match template `labels`"))
	}
	return problems
}

// validateBehaviour checks the annotations that tell the fake kubelet how a pod behaves.
func validateBehaviour(annotations map[string]string, pod *field.Path) field.ErrorList {
	if err := kubelet.CheckAnnotations(annotations); err != nil {
		return field.ErrorList{field.Invalid(pod.Child("metadata"), field.OmitValueType{}, err.Error())}
	}
	return nil
}

func validateStrategy(strategy appsv1.DeploymentStrategy) field.ErrorList {
	path := field.NewPath("spec", "strategy")
	rolling, rollingPath := strategy.RollingUpdate, path.Child("rollingUpdate")
	if strategy.Type != appsv1.RollingUpdateDeploymentStrategyType {
		if rolling != nil {
			return field.ErrorList{field.Forbidden(rollingPath, "may be specified only when strategy `type` is 'RollingUpdate'")}
		}
		return oneOf(strategy.Type, path.Child("type"), appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	}
	surge, problems := amount(rolling.MaxSurge, rollingPath.Child("maxSurge"))
	unavailable, more := amount(rolling.MaxUnavailable, rollingPath.Child("maxUnavailable"))
	if problems = append(problems, more...); len(problems) == 0 && surge == 0 && unavailable == 0 {
		return field.ErrorList{field.Invalid(rollingPath.Child("maxUnavailable"), rolling.MaxUnavailable.String(), "may not be 0 when `maxSurge` is 0")}
	}
	return problems
}

// amount reads a count or a percentage, as a share of 100.
func amount(value *intstr.IntOrString, path *field.Path) (int, field.ErrorList) {
	if value == nil {
		return 0, nil
	}
	scaled, err := intstr.GetScaledValueFromIntOrPercent(value, 100, true)
	if err != nil || scaled < 0 {
		return 0, field.ErrorList{field.Invalid(path, value.String(), "must be a whole number or a percentage, and not negative")}
	}
	return scaled, nil
}

func validateJob(job *batchv1.JobSpec, path *field.Path) field.ErrorList {
	podSpec := path.Child("template", "spec")
	return slices.Concat(
		notNegative(job.Parallelism, path.Child("parallelism")),
		notNegative(job.Completions, path.Child("completions")),
		notNegative(job.BackoffLimit, path.Child("backoffLimit")),
		notNegative(job.ActiveDeadlineSeconds, path.Child("activeDeadlineSeconds")),
		notNegative(job.TTLSecondsAfterFinished, path.Child("ttlSecondsAfterFinished")),
		validatePodSpec(&job.Template.Spec, podSpec),
		validateBehaviour(job.Template.Annotations, path.Child("template")),
		oneOf(job.Template.Spec.RestartPolicy, podSpec.Child("restartPolicy"), corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever),
	)
}

func validateBudget(budget *policyv1.PodDisruptionBudgetSpec, path *field.Path) field.ErrorList {
	if budget.MinAvailable != nil && budget.MaxUnavailable != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "minAvailable and maxUnavailable cannot be both set")}
	}
	_, least := amount(budget.MinAvailable, path.Child("minAvailable"))
	_, most := amount(budget.MaxUnavailable, path.Child("maxUnavailable"))
	return slices.Concat(least, most, validateSelector(budget.Selector, path.Child("selector")))
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) field.ErrorList {
	return metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)
}

func notNegative[N int32 | int64](count *N, path *field.Path) field.ErrorList {
	if count == nil {
		return nil
	}
	return apivalidation.ValidateNonnegativeField(int64(*count), path)
}

func oneOf[T ~string](value T, path *field.Path, allowed ...T) field.ErrorList {
	if slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}
