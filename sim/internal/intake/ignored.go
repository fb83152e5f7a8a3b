package intake

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// builtIn are the kinds that fake Kubernetes acts on, by group.
var builtIn = map[string][]string{
	"":                  {"Pod", "Node", "Namespace", "Service", "LimitRange", "PersistentVolume", "PersistentVolumeClaim"},
	"apps":              {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"},
	"batch":             {"Job", "CronJob"},
	"policy":            {"PodDisruptionBudget"},
	"discovery.k8s.io":  {"EndpointSlice"},
	"node.k8s.io":       {"RuntimeClass"},
	"scheduling.k8s.io": {"PriorityClass"},
	"storage.k8s.io":    {"StorageClass", "CSINode"},
}

// podGaps are the fields that bear on where or whether a pod runs, and that nothing
// simulates.
var podGaps = []struct {
	what string
	used func(spec *corev1.PodSpec) bool
}{
	{"pod field resourceClaims", func(spec *corev1.PodSpec) bool { return len(spec.ResourceClaims) > 0 }},
	{"pod field schedulingGroup", func(spec *corev1.PodSpec) bool { return spec.SchedulingGroup != nil }},
	{"pod field os, which a kubelet checks", func(spec *corev1.PodSpec) bool { return spec.OS != nil && spec.OS.Name != corev1.Linux }},
	{"toleration with operator Lt or Gt", func(spec *corev1.PodSpec) bool {
		return slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return t.Operator == corev1.TolerationOpLt || t.Operator == corev1.TolerationOpGt
		})
	}},
	{"zone and exclusive use of a disk that a pod names without a claim", func(spec *corev1.PodSpec) bool {
		return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.ISCSI != nil || v.RBD != nil
		})
	}},
}

// namespaceGaps are the annotations by which optional admission plugins place pods.
var namespaceGaps = []string{
	"scheduler.alpha.kubernetes.io/node-selector", "scheduler.alpha.kubernetes.io/defaultTolerations", "openshift.io/node-selector",
}

func (c *cluster) listSkipped(skipped []manifests.Skipped) {
	for _, s := range skipped {
		c.World.Ignore(s.What, s.Where)
	}
}

func (c *cluster) listIgnored(item manifests.Item) {
	obj, kind := item.Object, item.GVK.GroupKind()
	if !slices.Contains(builtIn[kind.Group], kind.Kind) && !c.system.declared[kind] {
		c.World.Ignore(kindName(kind), nameOf(obj))
		return
	}
	for _, path := range item.Unknown {
		c.World.Ignore("unknown "+kind.Kind+" field "+path, nameOf(obj))
	}
	if _, spec := manifests.PodOf(obj); spec != nil {
		for _, gap := range podGaps {
			if gap.used(spec) {
				c.World.Ignore(gap.what, nameOf(obj))
			}
		}
	}
	if kind.Kind == "Namespace" {
		for _, annotation := range namespaceGaps {
			if obj.GetAnnotations()[annotation] != "" {
				c.World.Ignore("namespace annotation "+annotation, nameOf(obj))
			}
		}
	}
}

// kindName adds the group only to custom kinds.
func kindName(kind schema.GroupKind) string {
	if !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") {
		return kind.Kind
	}
	return kind.String()
}
