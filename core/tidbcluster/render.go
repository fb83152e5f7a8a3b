package tidbcluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

// configAnnotation stands for the ConfigMap's name, through which a changed
// configuration rolls the pods.
const configAnnotation = "fleetsim.io/config-hash"

// AssumedStorage is the size of a claim for which the spec requests none.
const AssumedStorage = "1Gi"

// ports are each server's own, which become host ports on the host's network.
var ports = map[tidbapi.Component][]int32{
	tidbapi.PD: {2380, 2379}, tidbapi.TiKV: {20160}, tidbapi.TiDB: {4000, 10080},
	tidbapi.TiFlash: {3930, 20170, 9000, 8123, 9009, 8234},
}

// render builds a component's StatefulSet, without its replicas. It shares nothing with the cluster.
func render(shared *tidbapi.TidbCluster, component tidbapi.Component) (*appsv1.StatefulSet, error) {
	cluster := shared.DeepCopy()
	own, all := cluster.SpecOf(component), &cluster.Spec
	claims, err := claimTemplates(component, own)
	if err != nil {
		return nil, err
	}
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: cluster.StatefulSetName(component), Labels: cluster.Selector(component),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cluster, tidbapi.GVK)},
		},
		Spec: appsv1.StatefulSetSpec{
			Selector:             &metav1.LabelSelector{MatchLabels: cluster.Selector(component)},
			ServiceName:          cluster.StatefulSetName(component) + "-peer",
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType},
			VolumeClaimTemplates: claims,
			Template:             podTemplate(cluster, component),
		},
	}
	if cmp.Or(own.PodManagementPolicy, all.PodManagementPolicy) == string(appsv1.OrderedReadyPodManagement) {
		set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	}
	if cmp.Or(own.StatefulSetUpdateStrategy, all.StatefulSetUpdateStrategy) == string(appsv1.OnDeleteStatefulSetStrategyType) {
		set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	}
	return set, nil
}

// podTemplate merges the cluster's maps with the component's. Of any other setting
// the component's replaces the cluster's.
func podTemplate(cluster *tidbapi.TidbCluster, component tidbapi.Component) corev1.PodTemplateSpec {
	own, all := cluster.SpecOf(component), &cluster.Spec
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      merged(all.Labels, own.Labels, cluster.Selector(component)),
			Annotations: merged(all.Annotations, own.Annotations),
		},
		Spec: corev1.PodSpec{
			SchedulerName:     cmp.Or(own.SchedulerName, all.SchedulerName),
			PriorityClassName: cmp.Or(own.PriorityClassName, all.PriorityClassName),
			HostNetwork:       *cmp.Or(own.HostNetwork, all.HostNetwork, new(false)),
			NodeSelector:      merged(all.NodeSelector, own.NodeSelector),
			Affinity:          cmp.Or(own.Affinity, all.Affinity),
			Tolerations:       orElse(own.Tolerations, all.Tolerations),
			InitContainers:    own.InitContainers,
			Containers:        containers(cluster, component),

			TerminationGracePeriodSeconds: own.TerminationGracePeriodSeconds,
		},
	}
	if cmp.Or(own.ConfigUpdateStrategy, all.ConfigUpdateStrategy) == "RollingUpdate" {
		put(&template.Annotations, configAnnotation, hashOf(own.Config))
	}
	for _, spread := range orElse(own.TopologySpreadConstraints, all.TopologySpreadConstraints) {
		template.Spec.TopologySpreadConstraints = append(template.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey: spread.TopologyKey, MaxSkew: cmp.Or(spread.MaxSkew, 1), WhenUnsatisfiable: corev1.DoNotSchedule,
			MinDomains: spread.MinDomains, NodeAffinityPolicy: spread.NodeAffinityPolicy,
			LabelSelector: &metav1.LabelSelector{MatchLabels: merged(cluster.Selector(component), spread.MatchLabels)},
		})
	}
	return template
}

func merged(layers ...map[string]string) (all map[string]string) {
	for _, layer := range layers {
		for key, value := range layer {
			put(&all, key, value)
		}
	}
	return all
}

func orElse[T any](own, fallback []T) []T {
	if len(own) > 0 {
		return own
	}
	return fallback
}

func containers(cluster *tidbapi.TidbCluster, component tidbapi.Component) []corev1.Container {
	own := cluster.SpecOf(component)
	server := corev1.Container{Name: string(component), Image: image(cluster, component), Resources: compute(own.Resources)}
	for _, port := range ports[component] {
		server.Ports = append(server.Ports, corev1.ContainerPort{ContainerPort: port})
	}
	all := []corev1.Container{server}
	tail := func(wanted bool, resources tidbapi.Resources, logs ...string) {
		for _, name := range logs {
			if wanted {
				all = append(all, corev1.Container{Name: name, Image: "busybox", Resources: compute(resources)})
			}
		}
	}
	tail(component == tidbapi.TiDB && *cmp.Or(own.SeparateSlowLog, new(true)), own.SlowLogTailer, "slowlog")
	tail(component == tidbapi.TiKV && own.SeparateRocksDBLog, own.LogTailer, "rocksdblog")
	tail(component == tidbapi.TiKV && own.SeparateRaftLog, own.LogTailer, "raftlog")
	tail(component == tidbapi.TiFlash, own.LogTailer, "serverlog", "errorlog", "clusterlog")
	for _, extra := range own.AdditionalContainers {
		// One with the name of a built-in container is a patch to it.
		if at := slices.IndexFunc(all, func(c corev1.Container) bool { return c.Name == extra.Name }); at >= 0 {
			maps.Copy(all[at].Resources.Requests, extra.Resources.Requests)
			maps.Copy(all[at].Resources.Limits, extra.Resources.Limits)
		} else {
			resources := tidbapi.Resources{Requests: extra.Resources.Requests, Limits: extra.Resources.Limits}
			all = append(all, corev1.Container{Name: extra.Name, Image: extra.Image, Ports: extra.Ports, Resources: compute(resources)})
		}
	}
	return all
}

func image(cluster *tidbapi.TidbCluster, component tidbapi.Component) string {
	own := cluster.SpecOf(component)
	if own.Image != "" && own.BaseImage == "" {
		return own.Image
	}
	base := cmp.Or(own.BaseImage, "pingcap/"+string(component))
	return strings.TrimSuffix(base+":"+cmp.Or(own.Version, cluster.Spec.Version), ":")
}

// compute is what a container gets: everything but storage.
func compute(resources tidbapi.Resources) corev1.ResourceRequirements {
	of := func(list corev1.ResourceList) corev1.ResourceList {
		kept := corev1.ResourceList{}
		maps.Copy(kept, list)
		delete(kept, corev1.ResourceStorage)
		return kept
	}
	return corev1.ResourceRequirements{Requests: of(resources.Requests), Limits: of(resources.Limits)}
}

func claimTemplates(component tidbapi.Component, spec *tidbapi.ComponentSpec) ([]corev1.PersistentVolumeClaim, error) {
	var claims []corev1.PersistentVolumeClaim
	add := func(name string, class *string, size resource.Quantity) {
		if size.IsZero() {
			size = resource.MustParse(AssumedStorage)
		}
		claims = append(claims, corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: class,
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
			},
		})
	}
	if component == tidbapi.PD || component == tidbapi.TiKV {
		add(string(component), spec.StorageClassName, *spec.Requests.Storage())
	}
	for i, claim := range spec.StorageClaims {
		add("data"+strconv.Itoa(i), claim.StorageClassName, *claim.Resources.Requests.Storage())
	}
	for _, volume := range spec.StorageVolumes {
		size, err := resource.ParseQuantity(volume.StorageSize)
		if err != nil {
			return nil, fmt.Errorf("storageSize %q of the volume %s is not a quantity such as 10Gi", volume.StorageSize, volume.Name)
		}
		add(string(component)+"-"+volume.Name, cmp.Or(volume.StorageClassName, spec.StorageClassName), size)
	}
	return claims, nil
}
