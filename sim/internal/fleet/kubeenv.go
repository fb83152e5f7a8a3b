package fleet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/scenarios"
)

// properties describes a shape as a GKE instance template does, which is all
// that the autoscaler can know of an empty group. The capacity goes in as extended
// resources, which override the machine type's, so that any shape is told exactly.
func (c *Cluster) properties(s *shape) *compute.InstanceProperties {
	var labels, taints, capacity, reserved []string
	for key, value := range s.labels {
		labels = append(labels, key+"="+value)
	}
	for _, taint := range s.taints {
		taints = append(taints, fmt.Sprintf("%s=%s:%s", taint.Key, taint.Value, taint.Effect))
	}
	for name, allocatable := range s.allocatable {
		whole, ok := s.capacity[name]
		if !ok {
			whole = allocatable
		}
		capacity = append(capacity, fmt.Sprintf("%s=%s", name, whole.String()))
		kept := whole.DeepCopy()
		kept.Sub(allocatable)
		reserved = append(reserved, fmt.Sprintf("%s=%s", name, kept.String()))
	}
	list := func(items []string) string { return strings.Join(slices.Sorted(slices.Values(items)), ",") }
	variables := fmt.Sprintf("node_labels=%s;node_taints=%s;extended_resources=%s;kube_reserved=%s;evictionHard=memory.available=0,nodefs.available=0;os=%s;arch=%s",
		list(labels), list(taints), list(capacity), list(reserved), s.labels[corev1.LabelOSStable], s.labels[corev1.LabelArchStable])
	if s.pool != nil && s.pool.Spec.Autoscale != nil {
		variables += ";autoscaling_options=" + list(autoscalingOptions(s.pool.Spec.Autoscale))
	}
	return &compute.InstanceProperties{
		MachineType: c.system.serve(s.hardware),
		Metadata:    map[string]string{compute.KubeEnvKey: fmt.Sprintf("AUTOSCALER_ENV_VARS: %q\n", variables)},
	}
}

func autoscalingOptions(a *scenarios.Autoscale) []string {
	return slices.Concat(
		option("scaledownutilizationthreshold", a.ScaleDownUtilizationThreshold),
		option("scaledowngpuutilizationthreshold", a.ScaleDownGpuUtilizationThreshold),
		option("scaledownunneededtime", a.ScaleDownUnneededTime),
		option("scaledownunreadytime", a.ScaleDownUnreadyTime),
		option("maxnodeprovisiontime", a.MaxNodeProvisionTime),
	)
}

func option[T fmt.Stringer](name string, value *T) []string {
	if value == nil {
		return nil
	}
	return []string{name + "=" + (*value).String()}
}

// serve returns a name under which the API knows the hardware.
func (s *System) serve(h hardware) string {
	if _, err := compute.ParseCustom(h.machineType); h.machineType == "" || compute.IsCustom(h.machineType) && err != nil {
		return customName(h.capacity)
	}
	s.cloud.MachineTypes[h.machineType] = &compute.MachineType{
		Name: h.machineType, GuestCpus: h.capacity.Cpu().Value(), MemoryMb: h.capacity.Memory().Value() / compute.MiB,
	}
	return h.machineType
}
