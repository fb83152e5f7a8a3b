package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
)

const (
	defaultZone = "us-central1-a"
	spotLabel   = "cloud.google.com/gke-spot"
)

// shape is the kind of node that a machine becomes.
type shape struct {
	hardware
	// labels are those that all its nodes share. The others take the node's name or zone.
	labels             map[string]string
	hostKeys, zoneKeys []string
	taints             []corev1.Taint
	info               corev1.NodeSystemInfo
	staticPods         []*corev1.Pod

	pool     *Pool
	ancestor *ancestor
	price    *compute.Price
	template *gce.Template
	item     *item // of the ledger
}

// plainShape is what a pool starts from.
func plainShape() shape {
	return shape{
		labels: map[string]string{
			corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64",
		},
		hostKeys: []string{corev1.LabelHostname},
		zoneKeys: []string{corev1.LabelTopologyZone, "topology.gke.io/zone"},
		info:     corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64"},
	}
}

// shapeOf is the shape of a node that was not made here, less what befell it since it joined.
func shapeOf(node *corev1.Node) shape {
	s := shape{
		hardware: hardware{machineTypeOf(node.Labels), node.Status.Capacity, node.Status.Allocatable},
		labels:   map[string]string{}, hostKeys: []string{corev1.LabelHostname},
		info: corev1.NodeSystemInfo{OperatingSystem: node.Status.NodeInfo.OperatingSystem, Architecture: node.Status.NodeInfo.Architecture},
	}
	if s.capacity == nil {
		s.capacity = s.allocatable
	}
	zone := scenarios.ZoneOf(node.Labels)
	for key, value := range node.Labels {
		switch {
		case key == corev1.LabelHostname:
		case value == zone && strings.HasSuffix(key, "zone"):
			s.zoneKeys = append(s.zoneKeys, key)
		case value == node.Name && (strings.HasSuffix(key, "node") || strings.HasSuffix(key, "hostname")):
			s.hostKeys = append(s.hostKeys, key)
		default:
			s.labels[key] = value
		}
	}
	s.taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), compute.IsTransientTaint)
	return s
}

func machineTypeOf(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelInstanceTypeStable], labels[corev1.LabelInstanceType])
}

// spotLabels mark a spot node, on GKE and elsewhere.
var spotLabels = map[string]string{
	spotLabel: "true", "cloud.google.com/gke-preemptible": "true", "cloud.google.com/gke-provisioning": "spot",
	"eks.amazonaws.com/capacityType": "SPOT", "karpenter.sh/capacity-type": "spot", "kubernetes.azure.com/scalesetpriority": "spot",
}

func isSpot(labels map[string]string) bool {
	for key, value := range spotLabels {
		if labels[key] == value {
			return true
		}
	}
	return false
}

// on returns the shape on other hardware.
func (s shape) on(h hardware) shape {
	s.hardware, s.labels = h.like(s.hardware), maps.Clone(s.labels)
	s.labels[corev1.LabelInstanceTypeStable] = h.machineType
	family, _, _ := strings.Cut(h.machineType, "-")
	for key, value := range map[string]string{corev1.LabelInstanceType: h.machineType, "cloud.google.com/machine-family": family} {
		if _, has := s.labels[key]; has {
			s.labels[key] = value
		}
	}
	return s
}

// register gives the shape its instance template.
func (c *Cluster) register(s shape) *shape {
	s.item = nil
	s.template = &gce.Template{
		CPUs: s.capacity.Cpu().Value(), Price: s.price,
		Properties: func() *compute.InstanceProperties { return c.properties(&s) },
	}
	if s.pool != nil {
		s.template.BootTime = s.pool.Spec.BootTime
	}
	c.shapes[s.template] = &s
	return &s
}

// labelsOf are those of a node of this shape.
func (s *shape) labelsOf(name, zone string) map[string]string {
	labels := make(map[string]string, len(s.labels)+len(s.hostKeys)+len(s.zoneKeys)+1)
	if s.pool != nil {
		labels[corev1.LabelTopologyRegion] = cmp.Or(compute.Region(zone), compute.Region(defaultZone))
	}
	maps.Copy(labels, s.labels)
	for _, key := range s.hostKeys {
		labels[key] = name
	}
	for _, key := range s.zoneKeys {
		labels[key] = zone
	}
	return labels
}

func (s *shape) node(name string, instance compute.Ref, now metav1.Time) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: s.labelsOf(name, instance.Zone)},
		Spec:       corev1.NodeSpec{ProviderID: instance.ProviderID(), Taints: slices.Clip(s.taints)},
		Status: corev1.NodeStatus{
			Capacity: s.capacity, Allocatable: s.allocatable, NodeInfo: s.info,
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady",
				LastHeartbeatTime: now, LastTransitionTime: now,
			}},
		},
	}
}
