package intake

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// mostAddend leaves room to add a workload's replicas in 32 bits.
const mostAddend = 1_000_000_000

// checkRanges refuses the numbers that the simulator's arithmetic would overflow on.
func checkRanges(obj store.Object) error {
	switch typed := obj.(type) {
	case *corev1.Node:
		return checkRoom(typed)
	case *appsv1.Deployment:
		if rolling := typed.Spec.Strategy.RollingUpdate; rolling != nil {
			if surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 100, true); surge > mostAddend {
				return fmt.Errorf("maxSurge is over %d; write 100%% for no bound", mostAddend)
			}
		}
	case *appsv1.StatefulSet:
		if ordinals := typed.Spec.Ordinals; ordinals != nil && (ordinals.Start < 0 || ordinals.Start > mostAddend) {
			return fmt.Errorf("ordinals.start must be from 0 to %d", mostAddend)
		}
	}
	return nil
}

func checkRoom(node *corev1.Node) error {
	room := node.Status.Allocatable
	if room == nil {
		room = node.Status.Capacity
	}
	for _, name := range slices.Sorted(maps.Keys(room)) {
		if !source.InRange(room[name]) {
			return fmt.Errorf("its allocatable %s must be from 0 to 8Pi", name)
		}
	}
	return nil
}
