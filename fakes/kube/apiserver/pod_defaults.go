package apiserver

import (
	"iter"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// containers yields a pod's init containers and then its others.
func containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// defaultPod adds to defaultPodSpec what pods get and templates do not.
func defaultPod(pod *corev1.Pod) {
	defaultPodSpec(&pod.Spec)
	pointDefault(&pod.Spec.EnableServiceLinks, true)
	for container := range containers(&pod.Spec) {
		fillResources(&container.Resources.Requests, container.Resources.Limits)
		if pod.Spec.HostNetwork {
			for i := range container.Ports {
				setDefault(&container.Ports[i].HostPort, container.Ports[i].ContainerPort)
			}
		}
	}
	if own := pod.Spec.Resources; own != nil && len(own.Limits) > 0 {
		summed := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
		for name := range summed {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				delete(summed, name)
			}
		}
		fillResources(&own.Requests, summed)
		fillResources(&own.Requests, own.Limits)
	}
}

// fillResources adds the resources that list lacks, in a map of its own.
func fillResources(list *corev1.ResourceList, defaults corev1.ResourceList) {
	for name := range defaults {
		if _, ok := (*list)[name]; !ok {
			filled := maps.Clone(defaults)
			maps.Copy(filled, *list)
			*list = filled
			return
		}
	}
}

// defaultPodSpec goes beyond what changes a placement, because a manifest's
// template must equal its dumped self or applying it would start a rollout.
func defaultPodSpec(spec *corev1.PodSpec) {
	setDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	setDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	setDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	setDefault(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	pointDefault(&spec.SecurityContext, corev1.PodSecurityContext{})
	pointDefault(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	for container := range containers(spec) {
		defaultContainer(container)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(container *corev1.Container) {
	if container.ImagePullPolicy == "" {
		container.ImagePullPolicy = pullPolicy(container.Image)
	}
	roundUp(container.Resources.Requests)
	roundUp(container.Resources.Limits)
	setDefault(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	setDefault(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range container.Ports {
		setDefault(&container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range container.Env {
		if variable.ValueFrom != nil {
			defaultFieldRef(variable.ValueFrom.FieldRef)
		}
	}
	defaultProbe(container.LivenessProbe)
	defaultProbe(container.ReadinessProbe)
	defaultProbe(container.StartupProbe)
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

func roundUp(list corev1.ResourceList) {
	for name, quantity := range list {
		if exact := quantity.RoundUp(resource.Milli); !exact {
			list[name] = quantity
		}
	}
}

// pullPolicy is Always for the tag latest, which an image with no tag or digest has.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	_, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	if tag == "latest" || image != "" && !tagged && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultProbe(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	setDefault(&probe.TimeoutSeconds, 1)
	setDefault(&probe.PeriodSeconds, 10)
	setDefault(&probe.SuccessThreshold, 1)
	setDefault(&probe.FailureThreshold, 3)
	defaultHTTPGet(probe.HTTPGet)
	if probe.GRPC != nil {
		pointDefault(&probe.GRPC.Service, "")
	}
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		setDefault(&get.Path, "/")
		setDefault(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		setDefault(&ref.APIVersion, "v1")
	}
}

func defaultVolume(volume *corev1.VolumeSource) {
	const fileMode = 0o644
	switch {
	case *volume == corev1.VolumeSource{}:
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case volume.Secret != nil:
		pointDefault(&volume.Secret.DefaultMode, fileMode)
	case volume.ConfigMap != nil:
		pointDefault(&volume.ConfigMap.DefaultMode, fileMode)
	case volume.HostPath != nil:
		pointDefault(&volume.HostPath.Type, corev1.HostPathUnset)
	case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
		pointDefault(&volume.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case volume.DownwardAPI != nil:
		pointDefault(&volume.DownwardAPI.DefaultMode, fileMode)
		defaultDownwardFiles(volume.DownwardAPI.Items)
	case volume.Projected != nil:
		pointDefault(&volume.Projected.DefaultMode, fileMode)
		for _, source := range volume.Projected.Sources {
			if source.ServiceAccountToken != nil {
				pointDefault(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if source.DownwardAPI != nil {
				defaultDownwardFiles(source.DownwardAPI.Items)
			}
		}
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}
