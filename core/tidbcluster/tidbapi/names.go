package tidbapi

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Labels on pods and claims.
const (
	ComponentLabel = "app.kubernetes.io/component"
	InstanceLabel  = "app.kubernetes.io/instance"
	managedByLabel = "app.kubernetes.io/managed-by"
	nameLabel      = "app.kubernetes.io/name"

	operatorName = "tidb-operator"
	appName      = "tidb-cluster"
)

// Annotations.
const (
	// TopologyKeyAnnotation, on a cluster, names the node label whose values are the domains.
	TopologyKeyAnnotation = "pingcap.com/ha-topology-key"
	// LockAnnotation marks the claim of the one pod of a component that is being scheduled.
	LockAnnotation = "tidb.pingcap.com/pod-scheduling"
	// DeferredAnnotation marks a claim that is kept until its ordinal is used again.
	DeferredAnnotation = "tidb.pingcap.com/pvc-defer-deleting"
)

// HAScheduler is the schedulerName that turns the HA rule on.
const HAScheduler = "tidb-scheduler"

// Component is a kind of server.
type Component string

// The components that are simulated.
const (
	PD      Component = "pd"
	TiKV    Component = "tikv"
	TiDB    Component = "tidb"
	TiFlash Component = "tiflash"
)

// Components lists them in the order in which the operator upgrades them.
var Components = []Component{PD, TiFlash, TiKV, TiDB}

// HasStores tells TiKV and TiFlash from the components that have members.
func (c Component) HasStores() bool { return c == TiKV || c == TiFlash }

// DataClaim names the first claim of one of the component's pods.
func (c Component) DataClaim(pod string) string {
	if c == TiFlash {
		return "data0-" + pod
	}
	return string(c) + "-" + pod
}

// PodOfDataClaim undoes DataClaim.
func (c Component) PodOfDataClaim(claim string) string {
	return strings.TrimPrefix(claim, c.DataClaim(""))
}

// IsLocked tells whether the claim has the scheduling lock.
func IsLocked(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[LockAnnotation] != ""
}

// IsDeferred tells whether the claim is marked for deferred deletion.
func IsDeferred(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Annotations[DeferredAnnotation] != ""
}

// Instance is the value of the instance label on the cluster's pods and claims.
func (c *TidbCluster) Instance() string { return cmp.Or(c.Labels[InstanceLabel], c.Name) }

// Selector is the four labels that select a component's pods and claims.
func (c *TidbCluster) Selector(component Component) map[string]string {
	return map[string]string{
		nameLabel: appName, managedByLabel: operatorName,
		InstanceLabel: c.Instance(), ComponentLabel: string(component),
	}
}

// StatefulSetName names a component's StatefulSet.
func (c *TidbCluster) StatefulSetName(component Component) string {
	return c.Name + "-" + string(component)
}

// PodName names one of a component's pods.
func (c *TidbCluster) PodName(component Component, ordinal int) string {
	return c.StatefulSetName(component) + "-" + strconv.Itoa(ordinal)
}

// TopologyKey is the node label whose values are the cluster's domains.
func (c *TidbCluster) TopologyKey() string {
	return cmp.Or(c.Annotations[TopologyKeyAnnotation], corev1.LabelHostname)
}

// ComponentOf reads the component off the labels of one of the operator's objects.
func ComponentOf(labels map[string]string) (Component, bool) {
	if labels[managedByLabel] != operatorName || labels[nameLabel] != appName {
		return "", false
	}
	component := Component(labels[ComponentLabel])
	return component, component == PD || component == TiDB || component.HasStores()
}

// ClusterOf tells which cluster and component a pod belongs to. The instance label
// need not be the cluster's name, so the name comes from the pod's own.
func ClusterOf(pod *corev1.Pod) (cluster types.NamespacedName, component Component, ok bool) {
	if component, ok = ComponentOf(pod.Labels); !ok {
		return cluster, "", false
	}
	prefix := cmp.Or(pod.GenerateName, pod.Name[:strings.LastIndexByte(pod.Name, '-')+1])
	name, ok := strings.CutSuffix(prefix, "-"+string(component)+"-")
	return types.NamespacedName{Namespace: pod.Namespace, Name: name}, component, ok
}

// Ordinal is the number that ends the name of a pod or claim, or -1.
func Ordinal(name string) int {
	ordinal, err := strconv.Atoi(name[strings.LastIndexByte(name, '-')+1:])
	if err != nil {
		return -1
	}
	return ordinal
}
