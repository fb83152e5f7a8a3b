package tenancy

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/tenantpool"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
)

const poolName = "tenant-pool"

// makeTemplate gives the pods a controller, so that the evictor knows that they
// come back, and the annotation without which the autoscaler would keep their nodes.
func (s *system) makeTemplate(objects *intake.System) error {
	given := &s.settings.Pod
	if limit := s.World.Scenario.Limits.Objects; s.settings.Warm > limit {
		return fmt.Errorf("%d warm pods are over the limit of %d objects; raise limits.objects if that is meant", s.settings.Warm, limit)
	}
	spec, err := objects.PodSpec(s.Cluster, &scenarios.Workload{
		Pos: given.Pos, Name: poolName, CPU: &given.CPU, Memory: given.Memory, Pool: given.Pool, PodSpec: given.PodSpec,
	})
	if err != nil {
		return err
	}
	s.setup.Template = &corev1.Pod{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: given.Namespace, Name: poolName,
		Labels:      labels.Merge(labels.Merge(labels.Set{"app": poolName}, given.Labels), labels.Set{tenantpool.Label: poolName}),
		Annotations: labels.Merge(labels.Set{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}, given.Annotations),
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "fleetsim.io/v1", Kind: scenarios.TenantPoolKind, Name: poolName, UID: poolName, Controller: new(true)},
		},
	}}
	main := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == "main" || c.Name == poolName })
	if s.setup.Size = load.AmountsOf(spec.Containers[main].Resources.Requests); s.setup.Size[load.CPU] == 0 {
		return errors.New("tenantPool.pod.cpu must be above 0")
	}
	if store.Of[corev1.Namespace](s.Store).Get("", given.Namespace) == nil {
		if err := s.API.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: given.Namespace}}); err != nil {
			return err
		}
	}
	return s.API.AdmitPod(s.setup.Template.DeepCopy())
}

func (s *system) warnOfSettings() {
	if s.settings.Off() {
		if len(s.tenants) > 0 {
			s.Warn("tenantPool is not enabled, so no tenant is served")
		}
		return
	}
	if assign := s.World.Scenario.Backends.Supervisor.Assign.Fixed; assign.Std() > s.settings.CallTimeout.Std() {
		s.Warn("an assign call takes %v, longer than tenantPool.callTimeout (%v), so no tenant is served", assign, s.settings.CallTimeout)
	}
	needs, largest := load.Requests(s.setup.Template), load.Amounts{}
	for _, offer := range s.nodeSizes() {
		if offer[load.CPU] >= needs[load.CPU] && offer[load.Memory] >= needs[load.Memory] {
			return
		}
		if slices.Compare(offer[:], largest[:]) > 0 {
			largest = offer
		}
	}
	s.Warn("the tenant pool's pod fits no node pool: it requests %s, and the largest node open to it has %s allocatable; shrink tenantPool.pod or use larger machines",
		describe(needs), describe(largest))
}

// nodeSizes are those of the nodes that the pods may use, and of those that pools can add.
func (s *system) nodeSizes() (sizes []load.Amounts) {
	wanted := s.settings.Pod.Pool
	for _, pool := range s.machines.Pools() {
		if wanted == "" || wanted == pool.Spec.Name {
			sizes = append(sizes, load.AmountsOf(pool.Allocatable()))
		}
	}
	for _, node := range store.Of[corev1.Node](s.Store).List() {
		if wanted == "" || wanted == node.Labels[scenarios.PoolLabel] {
			sizes = append(sizes, load.AmountsOf(node.Status.Allocatable))
		}
	}
	return sizes
}

func describe(size load.Amounts) string {
	return fmt.Sprintf("%v CPU and %dMi of memory", resource.NewMilliQuantity(size[load.CPU], resource.DecimalSI), size[load.Memory]>>20)
}

// warnIfNeverPlaced catches what sizes alone do not show, such as taints or full nodes.
func (s *system) warnIfNeverPlaced() {
	if s.anyBound {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.pods)) {
		for _, condition := range s.pods[name].object.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Message != "" {
				s.Warn("no pod of the tenant pool was ever scheduled: %s", condition.Message)
				return
			}
		}
	}
}
