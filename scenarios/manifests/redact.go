package manifests

import (
	"crypto/sha256"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Redactor takes secrets out of objects. An environment value, a command line
// or a credential becomes redacted-N, where N counts the different values that a
// variable of that name has had in containers of that name. So equal templates stay
// equal and a changed value rolls out, yet nothing is derived from the value, not
// even the hash in a pod's name. The zero Redactor is ready for use.
type Redactor struct {
	parent  *Redactor
	tokens  map[secretValue]string
	highest map[variable]int
	// harmless are settings in which mask has lately found nothing to change.
	harmless map[[2]string]bool
}

type variable struct{ container, name string }

type secretValue struct {
	variable
	digest [sha256.Size]byte
}

const tokenPrefix = "redacted-"

// Fork returns a Redactor that goes on counting from r, and never changes it.
func (r *Redactor) Fork() *Redactor { return &Redactor{parent: r} }

// token leaves a token as it is, so that a snapshot loads as it was taken.
func (r *Redactor) token(of variable, value string) string {
	if value == "" {
		return ""
	}
	if r.tokens == nil {
		r.tokens, r.highest = map[secretValue]string{}, map[variable]int{}
	}
	if digits, found := strings.CutPrefix(value, tokenPrefix); found {
		if number, err := strconv.Atoi(digits); err == nil {
			r.highest[of] = max(r.highest[of], number)
			return value
		}
	}
	key, highest := secretValue{of, sha256.Sum256([]byte(value))}, 0
	for earlier := r; earlier != nil; earlier = earlier.parent {
		if token, known := earlier.tokens[key]; known {
			return token
		}
		highest = max(highest, earlier.highest[of])
	}
	r.highest[of], r.tokens[key] = highest+1, tokenPrefix+strconv.Itoa(highest+1)
	return r.tokens[key]
}

// Redact changes obj in place, including templates and objects embedded in it.
func (r *Redactor) Redact(obj client.Object) {
	scrub(obj)
	if _, isPod := obj.(*corev1.Pod); !isPod {
		r.maskAll(obj.GetAnnotations())
	}
	if meta, spec := PodOf(obj); spec != nil {
		r.redactAnnotations(meta.Annotations)
		r.redactPod(spec)
		return
	}
	switch typed := obj.(type) {
	case *unstructured.Unstructured:
		if typed.GetKind() != "CustomResourceDefinition" {
			r.RedactContent(typed.Object)
		}
	case *storagev1.StorageClass:
		r.maskAll(typed.Parameters)
	case *corev1.PersistentVolume:
		if csi := typed.Spec.CSI; csi != nil {
			r.maskAll(csi.VolumeAttributes)
		}
	case *appsv1.ControllerRevision, *admissionv1.MutatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfiguration:
		r.redactTyped(obj)
	default:
		if t := reflect.TypeOf(obj).Elem(); !strings.HasPrefix(t.PkgPath(), "k8s.io/") {
			r.redactTyped(obj)
		}
	}
}

// redactTyped serves types whose fields are not known here. Should one not survive
// the round trip, only its metadata is kept, which is safe.
func (r *Redactor) redactTyped(obj client.Object) {
	converter, target := runtime.DefaultUnstructuredConverter, reflect.ValueOf(obj).Elem()
	bare := content{"metadata": content{"name": obj.GetName(), "namespace": obj.GetNamespace()}}
	fields, err := converter.ToUnstructured(obj)
	before := runtime.DeepCopyJSON(fields)
	if r.RedactContent(fields); err == nil && reflect.DeepEqual(before, fields) {
		return
	}
	if target.SetZero(); err != nil || converter.FromUnstructured(fields, obj) != nil {
		target.SetZero()
		_ = converter.FromUnstructured(bare, obj)
	}
}

// redactAnnotations hides the checksums of Secrets by which charts force a rollout.
func (r *Redactor) redactAnnotations(annotations map[string]string) {
	for key, value := range annotations {
		switch {
		case repeatsObject(key):
			delete(annotations, key)
		case strings.Contains(key, "checksum"):
			annotations[key] = r.token(variable{name: key}, value)
		default:
			annotations[key] = r.mask(key, value)
		}
	}
}

// repeatsObject knows the annotations in which tools keep a copy of the manifest,
// or of the command that changed it.
func repeatsObject(annotation string) bool {
	return strings.Contains(annotation, "last-applied") || strings.Contains(annotation, "last-handled-configuration") ||
		slices.Contains([]string{
			"kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "openshift.io/encoded-deployment-config", "kubernetes.io/change-cause",
		}, annotation)
}

// scrub removes what no run needs, whether secret or merely large.
func scrub(obj client.Object) {
	obj.SetManagedFields(nil)
	if annotations := obj.GetAnnotations(); len(annotations) > 0 {
		maps.DeleteFunc(annotations, func(key, _ string) bool { return repeatsObject(key) })
		obj.SetAnnotations(annotations)
	}
	switch typed := obj.(type) {
	case *corev1.Pod:
		dropTokenVolume(typed)
		scrubStatuses(typed.Status.InitContainerStatuses)
		scrubStatuses(typed.Status.ContainerStatuses)
		typed.Status.EphemeralContainerStatuses = nil
	case *corev1.Secret:
		maps.DeleteFunc(typed.Annotations, func(key, _ string) bool { return !strings.HasPrefix(key, "helm.sh/") })
		for key := range typed.Data {
			typed.Data[key] = []byte{}
		}
		typed.StringData = nil
	}
}

// scrubStatuses drops a container's last words, which may be the end of its log.
func scrubStatuses(statuses []corev1.ContainerStatus) {
	for i := range statuses {
		status := &statuses[i]
		status.VolumeMounts = nil
		for _, ended := range [...]*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil {
				ended.Message = ""
			}
		}
	}
}
