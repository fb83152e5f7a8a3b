package miginfo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/units"
)

// GPU is the resource that NVIDIA accelerators become.
const GPU corev1.ResourceName = "nvidia.com/gpu"

// TemplateNode is the node that a new instance of a MIG would be, going by its
// template alone. It has no name, and is the caller's own.
func (c *Cache) TemplateNode(ctx context.Context, ref compute.Ref) (*corev1.Node, error) {
	machineType, err := c.MachineType(ctx, ref)
	if err != nil {
		return nil, err
	}
	env, err := c.KubeEnv(ctx, ref)
	if err != nil {
		return nil, err
	}
	template := c.migs[ref].template
	node, err := buildNode(ref.Zone, template.Properties, machineType, env)
	if err != nil {
		return nil, fmt.Errorf("the kube-env of instance template %s: %w", template.Name, err)
	}
	return node, nil
}

func buildNode(zone string, properties *compute.InstanceProperties, machineType *compute.MachineType, env KubeEnv) (*corev1.Node, error) {
	os := cmp.Or(env.or("os", ""), "linux")
	if os != "linux" && os != "windows" {
		return nil, fmt.Errorf("unknown os %q", os)
	}
	capacity, err := capacityOf(properties, machineType, env)
	if err != nil {
		return nil, err
	}
	allocatable, err := allocatableOf(capacity, env)
	if err != nil {
		return nil, err
	}
	labels := pairs(env.or("node_labels", env["NODE_LABELS"]))
	if region := compute.Region(zone); labels[corev1.LabelTopologyRegion] == "" && region != "" {
		labels[corev1.LabelTopologyRegion] = region
	}
	maps.Copy(labels, map[string]string{
		corev1.LabelOSStable: os, corev1.LabelArchStable: cmp.Or(env.or("arch", ""), "amd64"),
		corev1.LabelInstanceTypeStable: machineType.Name, corev1.LabelTopologyZone: zone, "topology.gke.io/zone": zone,
	})
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.NodeSpec{Taints: parseTaints(env.or("node_taints", env["NODE_TAINTS"]))},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}, nil
}

func (e KubeEnv) or(setting, fallback string) string {
	if value, ok := e.setting(setting); ok {
		return value
	}
	return fallback
}

// Options returns the per-group autoscaling settings, under their lower-case names.
func (e KubeEnv) Options() map[string]string { return pairs(e.or("autoscaling_options", "")) }

// pairs reads k=v,k=v.
func pairs(list string) map[string]string {
	values := map[string]string{}
	for item := range strings.SplitSeq(list, ",") {
		if key, value, ok := strings.Cut(strings.TrimSpace(item), "="); ok {
			values[key] = value
		}
	}
	return values
}

func parseTaints(list string) (taints []corev1.Taint) {
	for item := range strings.SplitSeq(list, ",") {
		if pair, effect, ok := strings.Cut(strings.TrimSpace(item), ":"); ok {
			key, value, _ := strings.Cut(pair, "=")
			taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
		}
	}
	return taints
}

func quantities(list string) (corev1.ResourceList, error) {
	texts, amounts := pairs(list), corev1.ResourceList{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		amount, err := resource.ParseQuantity(texts[name])
		if err != nil {
			return nil, fmt.Errorf("%s=%s is not a quantity", name, texts[name])
		}
		amounts[corev1.ResourceName(name)] = amount
	}
	return amounts, nil
}

func capacityOf(properties *compute.InstanceProperties, machineType *compute.MachineType, env KubeEnv) (corev1.ResourceList, error) {
	memory := machineType.NodeMemory()
	if strings.HasPrefix(env.or("os_distribution", "cos"), "ubuntu") {
		memory -= 4 * compute.MiB
	}
	capacity := corev1.ResourceList{
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
		corev1.ResourceCPU:    *resource.NewQuantity(machineType.GuestCpus, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(memory, resource.BinarySI),
	}
	var gpus int64
	for _, accelerator := range properties.GuestAccelerators {
		if strings.HasPrefix(accelerator.AcceleratorType, "nvidia-") {
			gpus += accelerator.AcceleratorCount
			capacity[GPU] = *resource.NewQuantity(gpus, resource.DecimalSI)
		}
	}
	if disk := ephemeralBytes(properties, env); disk > 0 {
		capacity[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(disk, resource.BinarySI)
	}
	extended, err := quantities(env.or("extended_resources", ""))
	maps.Copy(capacity, extended)
	return capacity, err
}

// ephemeralBytes is the size of the local SSDs, or else of the boot disk. The file
// system's own share is not taken off.
func ephemeralBytes(properties *compute.InstanceProperties, env KubeEnv) int64 {
	const localSSDGiB = 375
	if ssds, _ := strconv.ParseInt(env.or("ephemeral_storage_local_ssd_count", ""), 10, 16); ssds > 0 {
		return ssds * localSSDGiB << 30
	}
	if env.or("BLOCK_EPH_STORAGE_BOOT_DISK", "") == "true" {
		return 0
	}
	return properties.BootDiskSizeGb << 30
}

// allocatableOf takes nothing off, not even for eviction, unless something is reserved.
func allocatableOf(capacity corev1.ResourceList, env KubeEnv) (corev1.ResourceList, error) {
	_, flag, _ := strings.Cut(env["KUBELET_TEST_ARGS"], "--kube-reserved=")
	flag, _, _ = strings.Cut(flag, " ")
	reserved, err := quantities(env.or("kube_reserved", flag))
	allocatable := capacity.DeepCopy()
	if err != nil || len(reserved) == 0 {
		return allocatable, err
	}
	thresholds := pairs(env.or("evictionHard", ""))
	eviction := map[corev1.ResourceName]string{
		corev1.ResourceMemory:           cmp.Or(thresholds["memory.available"], "100Mi"),
		corev1.ResourceEphemeralStorage: cmp.Or(thresholds["nodefs.available"], "10%"),
	}
	for _, name := range slices.Sorted(maps.Keys(allocatable)) {
		left := allocatable[name]
		kept, err := threshold(cmp.Or(eviction[name], "0"), left)
		if err != nil {
			return nil, err
		}
		left.Sub(kept)
		left.Sub(reserved[name])
		allocatable[name] = left
	}
	return allocatable, nil
}

func threshold(text string, whole resource.Quantity) (resource.Quantity, error) {
	if !strings.HasSuffix(text, "%") {
		return resource.ParseQuantity(text)
	}
	var share units.Share
	err := share.UnmarshalText([]byte(text))
	return *resource.NewQuantity(share.Of(whole.Value()), whole.Format), err
}
