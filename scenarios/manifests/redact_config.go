package manifests

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Redacted yields copies of objects that are fit for output: they have been through
// a Redactor, and their ConfigMaps through BlankConfigMap.
func Redacted(objects []client.Object) iter.Seq[client.Object] {
	feedsPods := map[client.ObjectKey]bool{}
	for _, obj := range objects {
		for _, name := range PodConfigMaps(obj) {
			feedsPods[client.ObjectKey{Namespace: obj.GetNamespace(), Name: name}] = true
		}
	}
	return func(yield func(client.Object) bool) {
		var r Redactor
		for _, original := range objects {
			obj, _ := original.DeepCopyObject().(client.Object)
			r.Redact(obj)
			if config, ok := obj.(*corev1.ConfigMap); ok {
				BlankConfigMap(config, feedsPods[client.ObjectKeyFromObject(obj)])
			}
			if !yield(obj) {
				return
			}
		}
	}
}

// BlankConfigMap empties the values that may be secret: binary ones, those that show
// a credential, and all that feed pods. The others may be a controller's settings.
func BlankConfigMap(config *corev1.ConfigMap, feedsPods bool) {
	for key := range config.BinaryData {
		config.BinaryData[key] = []byte{}
	}
	for key, text := range config.Data {
		if feedsPods || strings.HasSuffix(strings.ToLower(key), "secret") || new(Redactor).maskAnew(variable{name: key}, text) != text {
			config.Data[key] = ""
		}
	}
}

// PodConfigMaps names the ConfigMaps that the pods in obj take variables or files from.
func PodConfigMaps(obj client.Object) (names []string) {
	if untyped, ok := obj.(*unstructured.Unstructured); ok {
		return untypedConfigMaps(untyped.Object)
	}
	_, spec := PodOf(obj)
	if spec == nil {
		return nil
	}
	for container := range containers(spec) {
		for _, from := range container.EnvFrom {
			if from.ConfigMapRef != nil {
				names = append(names, from.ConfigMapRef.Name)
			}
		}
		for _, env := range container.Env {
			if env.ValueFrom != nil && env.ValueFrom.ConfigMapKeyRef != nil {
				names = append(names, env.ValueFrom.ConfigMapKeyRef.Name)
			}
		}
	}
	return append(names, mountedConfigMaps(spec.Volumes)...)
}

func mountedConfigMaps(volumes []corev1.Volume) (names []string) {
	for i := range volumes {
		if config := volumes[i].ConfigMap; config != nil {
			names = append(names, config.Name)
		}
		if projected := volumes[i].Projected; projected != nil {
			for _, part := range projected.Sources {
				if part.ConfigMap != nil {
					names = append(names, part.ConfigMap.Name)
				}
			}
		}
	}
	return names
}

func untypedConfigMaps(value any) (names []string) {
	list, _ := value.([]any)
	for _, item := range list {
		names = append(names, untypedConfigMaps(item)...)
	}
	members, _ := value.(content)
	for key, member := range members {
		if ref, ok := member.(content); ok && slices.Contains([]string{"configMapRef", "configMapKeyRef", "configMap"}, key) {
			names = append(names, fmt.Sprint(ref["name"]))
		}
		names = append(names, untypedConfigMaps(member)...)
	}
	return names
}
