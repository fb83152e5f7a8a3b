package apiserver

import (
	"maps"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Default fills in the fields of a typed object that the API server would. It
// writes only where something is missing, so defaulted parts may be shared.
func Default(obj store.Object) {
	switch obj := obj.(type) {
	case *corev1.Pod:
		defaultPod(obj)
	case *corev1.Node:
		defaultNode(obj)
	case *corev1.Namespace:
		obj.Labels = labels.Merge(obj.Labels, labels.Set{corev1.LabelMetadataName: obj.Name})
		setDefault(&obj.Status.Phase, corev1.NamespaceActive)
	case *corev1.Service:
		defaultService(&obj.Spec)
	case *corev1.Secret:
		defaultSecret(obj)
	case *corev1.LimitRange:
		defaultLimitRange(obj)
	case *corev1.PersistentVolumeClaim:
		defaultClaim(obj)
	case *corev1.PersistentVolume:
		setDefault(&obj.Spec.PersistentVolumeReclaimPolicy, corev1.PersistentVolumeReclaimRetain)
		pointDefault(&obj.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
		setDefault(&obj.Status.Phase, corev1.VolumePending)
	case *appsv1.Deployment:
		defaultDeployment(&obj.Spec)
	case *appsv1.ReplicaSet:
		pointDefault(&obj.Spec.Replicas, 1)
		defaultPodSpec(&obj.Spec.Template.Spec)
	case *appsv1.StatefulSet:
		defaultStatefulSet(&obj.Spec)
	case *appsv1.DaemonSet:
		defaultDaemonSet(&obj.Spec)
	case *batchv1.Job:
		defaultJob(&obj.Spec)
	case *batchv1.CronJob:
		defaultCronJob(&obj.Spec)
	case *autoscalingv2.HorizontalPodAutoscaler:
		defaultAutoscaler(&obj.Spec)
	case *storagev1.StorageClass:
		pointDefault(&obj.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete)
		pointDefault(&obj.VolumeBindingMode, storagev1.VolumeBindingImmediate)
	case *schedulingv1.PriorityClass:
		pointDefault(&obj.PreemptionPolicy, corev1.PreemptLowerPriority)
	case *discoveryv1.EndpointSlice:
		for i := range obj.Ports {
			pointDefault(&obj.Ports[i].Name, "")
			pointDefault(&obj.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
}

func setDefault[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

func pointDefault[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}

func defaultNode(node *corev1.Node) {
	if node.Status.Allocatable == nil {
		node.Status.Allocatable = node.Status.Capacity
	}
}

func defaultSecret(secret *corev1.Secret) {
	setDefault(&secret.Type, corev1.SecretTypeOpaque)
	if len(secret.StringData) == 0 {
		return
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	secret.Data, secret.StringData = data, nil
}

func defaultLimitRange(limits *corev1.LimitRange) {
	for i := range limits.Spec.Limits {
		if item := &limits.Spec.Limits[i]; item.Type == corev1.LimitTypeContainer {
			fillResources(&item.Default, item.Max)
			fillResources(&item.DefaultRequest, item.Default)
			fillResources(&item.DefaultRequest, item.Min)
		}
	}
}

func defaultClaim(claim *corev1.PersistentVolumeClaim) {
	pointDefault(&claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	setDefault(&claim.Status.Phase, corev1.ClaimPending)
}

func defaultDeployment(spec *appsv1.DeploymentSpec) {
	pointDefault(&spec.Replicas, 1)
	pointDefault(&spec.RevisionHistoryLimit, 10)
	pointDefault(&spec.ProgressDeadlineSeconds, 600)
	setDefault(&spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
		pointDefault(&spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
		pointDefault(&spec.Strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
		pointDefault(&spec.Strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultStatefulSet(spec *appsv1.StatefulSetSpec) {
	pointDefault(&spec.Replicas, 1)
	pointDefault(&spec.RevisionHistoryLimit, 10)
	setDefault(&spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	if spec.UpdateStrategy.Type == "" {
		spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		pointDefault(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		pointDefault(&rolling.Partition, 0)
	}
	pointDefault(&spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	setDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	setDefault(&spec.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range spec.VolumeClaimTemplates {
		claim := &spec.VolumeClaimTemplates[i]
		setDefault(&claim.APIVersion, "v1")
		setDefault(&claim.Kind, "PersistentVolumeClaim")
		defaultClaim(claim)
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultDaemonSet(spec *appsv1.DaemonSetSpec) {
	pointDefault(&spec.RevisionHistoryLimit, 10)
	setDefault(&spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType)
	if spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		pointDefault(&spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
		pointDefault(&spec.UpdateStrategy.RollingUpdate.MaxSurge, intstr.FromInt32(0))
		pointDefault(&spec.UpdateStrategy.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
	}
	defaultPodSpec(&spec.Template.Spec)
}

func defaultJob(spec *batchv1.JobSpec) {
	if spec.Parallelism == nil {
		pointDefault(&spec.Completions, 1)
	}
	pointDefault(&spec.Parallelism, 1)
	if spec.BackoffLimitPerIndex != nil {
		pointDefault(&spec.BackoffLimit, math.MaxInt32)
	}
	pointDefault(&spec.BackoffLimit, 6)
	pointDefault(&spec.CompletionMode, batchv1.NonIndexedCompletion)
	pointDefault(&spec.Suspend, false)
	pointDefault(&spec.ManualSelector, false)
	if spec.PodFailurePolicy != nil {
		pointDefault(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	pointDefault(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	defaultPodSpec(&spec.Template.Spec)
}

func defaultCronJob(spec *batchv1.CronJobSpec) {
	setDefault(&spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
	pointDefault(&spec.Suspend, false)
	pointDefault(&spec.SuccessfulJobsHistoryLimit, 3)
	pointDefault(&spec.FailedJobsHistoryLimit, 1)
	defaultPodSpec(&spec.JobTemplate.Spec.Template.Spec)
}

func defaultAutoscaler(spec *autoscalingv2.HorizontalPodAutoscalerSpec) {
	pointDefault(&spec.MinReplicas, 1)
	if len(spec.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))}
		spec.Metrics = []autoscalingv2.MetricSpec{{
			Type:     autoscalingv2.ResourceMetricSourceType,
			Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
		}}
	}
}
