package apiserver

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// applyLimitRanges gives containers the namespace's default resources, and then
// holds them and the pod to its bounds.
func (s *Server) applyLimitRanges(pod *corev1.Pod) error {
	var items []corev1.LimitRangeItem
	for _, limits := range store.Typed[*corev1.LimitRange](store.Of[corev1.LimitRange](s.store).ByNamespace().List(pod.Namespace)) {
		items = append(items, limits.Spec.Limits...)
	}
	for _, item := range items {
		if item.Type == corev1.LimitTypeContainer {
			for container := range containers(&pod.Spec) {
				fillResources(&container.Resources.Limits, item.Default)
				fillResources(&container.Resources.Requests, item.DefaultRequest)
			}
		}
	}
	for _, item := range items {
		for _, resources := range boundedBy(item.Type, pod) {
			if err := checkBounds(item, resources); err != nil {
				return err
			}
		}
	}
	return nil
}

func boundedBy(limitType corev1.LimitType, pod *corev1.Pod) []corev1.ResourceRequirements {
	var bounded []corev1.ResourceRequirements
	switch limitType {
	case corev1.LimitTypeContainer:
		for container := range containers(&pod.Spec) {
			bounded = append(bounded, container.Resources)
		}
	case corev1.LimitTypePod:
		options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
		bounded = append(bounded, corev1.ResourceRequirements{
			Requests: resourcehelper.PodRequests(pod, options), Limits: resourcehelper.PodLimits(pod, options),
		})
	}
	return bounded
}

func checkBounds(item corev1.LimitRangeItem, resources corev1.ResourceRequirements) error {
	for _, name := range sortedNames(item.Min) {
		if least, request := item.Min[name], resources.Requests[name]; request.Cmp(least) < 0 {
			return fmt.Errorf("minimum %s usage per %s is %s, but request is %s", name, item.Type, &least, &request)
		}
	}
	for _, name := range sortedNames(item.Max) {
		most := item.Max[name]
		limit, limited := resources.Limits[name]
		if !limited {
			return fmt.Errorf("maximum %s usage per %s is %s, but no limit is specified", name, item.Type, &most)
		}
		if limit.Cmp(most) > 0 {
			return fmt.Errorf("maximum %s usage per %s is %s, but limit is %s", name, item.Type, &most, &limit)
		}
	}
	for _, name := range sortedNames(item.MaxLimitRequestRatio) {
		ratio, request, limit := item.MaxLimitRequestRatio[name], resources.Requests[name], resources.Limits[name]
		if request.IsZero() || limit.IsZero() || float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(ratio.MilliValue()) {
			return fmt.Errorf("%s max limit to request ratio per %s is %s, but limit is %s and request is %s", name, item.Type, &ratio, &limit, &request)
		}
	}
	return nil
}
