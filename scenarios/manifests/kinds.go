package manifests

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

// decoder knows which type each object is read into.
type decoder struct{ scheme *runtime.Scheme }

func newDecoder(scheme *runtime.Scheme) *decoder { return &decoder{scheme: scheme} }

// current gives the apiVersion of the built-in kinds that decide where pods run.
// Any other version of one is read as this.
var current = map[string]string{
	"Pod": "v1", "Node": "v1", "Namespace": "v1", "Service": "v1", "Secret": "v1", "ConfigMap": "v1", "LimitRange": "v1",
	"PersistentVolume": "v1", "PersistentVolumeClaim": "v1", "ReplicationController": "v1",
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ControllerRevision": "apps/v1",
	"Job": "batch/v1", "CronJob": "batch/v1",
	"PodDisruptionBudget": "policy/v1", "HorizontalPodAutoscaler": "autoscaling/v2",
	"PriorityClass": "scheduling.k8s.io/v1", "RuntimeClass": "node.k8s.io/v1",
	"StorageClass": "storage.k8s.io/v1", "CSINode": "storage.k8s.io/v1", "EndpointSlice": "discovery.k8s.io/v1",
}

// IsOtherAppsGroup tells the groups whose workloads are read as those of apps: its
// forerunner, and that of PingCAP's Advanced StatefulSet, which only adds delete slots.
func IsOtherAppsGroup(group string) bool { return group == "extensions" || group == "apps.pingcap.com" }

// resolve gives the one version in which a kind is kept.
func (d *decoder) resolve(h header) (schema.GroupVersionKind, error) {
	written, err := schema.ParseGroupVersion(h.apiVersion)
	if err != nil {
		return schema.GroupVersionKind{}, fmt.Errorf("the apiVersion of this %s is not of the form GROUP/VERSION", h.kind)
	}
	gvk := written.WithKind(h.kind)
	// The group of a custom kind has a dot.
	builtIn := !strings.Contains(gvk.Group, ".")
	if apiVersion, ok := current[h.kind]; ok {
		kept := schema.FromAPIVersionAndKind(apiVersion, h.kind)
		if kept.Group == gvk.Group || h.apiVersion == "" || IsOtherAppsGroup(gvk.Group) {
			return kept, nil
		}
		if builtIn {
			return gvk, fmt.Errorf("a %s has apiVersion %s, not %s", h.kind, apiVersion, h.apiVersion)
		}
	}
	if served := d.scheme.VersionsForGroupKind(gvk.GroupKind()); len(served) > 0 {
		return slices.MaxFunc(served, func(a, b schema.GroupVersion) int {
			return version.CompareKubeAwareVersionStrings(a.Version, b.Version)
		}).WithKind(h.kind), nil
	}
	for kind := range current {
		mistyped := levenshtein.ComputeDistance(strings.ToLower(kind), strings.ToLower(h.kind)) <= len(kind)/4
		// These two groups have never had other kinds.
		if h.apiVersion != "" && builtIn && mistyped || gvk.Group == "apps" || gvk.Group == "batch" {
			return gvk, source.Unknown("kind", h.kind, slices.Collect(maps.Keys(current)))
		}
	}
	return gvk, nil
}

func (d *decoder) newObject(gvk schema.GroupVersionKind) client.Object {
	if d.scheme.Recognizes(gvk) {
		typed, _ := d.scheme.New(gvk)
		if obj, ok := typed.(client.Object); ok {
			return obj
		}
	}
	return &unstructured.Unstructured{}
}
