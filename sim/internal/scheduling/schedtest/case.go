// Package schedtest compares the scheduler's decisions with kube-scheduler's, and
// makes random clusters to do that on.
package schedtest

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Case is a cluster, and the pods that are submitted to it one by one.
type Case struct {
	Name    string   `json:"name"`
	Objects []Object `json:"objects"`
	Steps   []Step   `json:"steps"`
}

// Step is a pod and what kube-scheduler did with it.
type Step struct {
	Pod *corev1.Pod `json:"pod"`
	// Started is written to the pod's status once it is bound.
	Started *metav1.Time `json:"started,omitempty"`

	Node string `json:"node,omitempty"`
	// Scores is by node and plugin, and empty if there was one feasible node.
	Scores  map[string]map[string]int64 `json:"scores,omitempty"`
	Evicted []string                    `json:"evicted,omitempty"`
	// Volumes is those that the pod's waiting claims were given.
	Volumes []string `json:"volumes,omitempty"`
	// Message is the first sentence of a refusal. The pod is then deleted.
	Message string `json:"message,omitempty"`
}

// Object is a Kubernetes object of any built-in kind.
type Object struct{ client.Object }

// UnmarshalJSON goes by the object's kind.
func (o *Object) UnmarshalJSON(text []byte) error {
	decoded, err := runtime.Decode(scheme.Codecs.UniversalDeserializer(), text)
	o.Object, _ = decoded.(client.Object)
	return err
}

// MarshalJSON writes the object itself.
func (o Object) MarshalJSON() ([]byte, error) { return json.Marshal(o.Object) }

// Create creates a copy of an object, together with the status that a controller would have given it.
func Create(ctx context.Context, c client.Client, obj client.Object) error {
	made, _ := obj.DeepCopyObject().(client.Object)
	if err := c.Create(ctx, made); err != nil {
		return fmt.Errorf("creating %T %s: %w", obj, obj.GetName(), err)
	}
	switch obj.(type) {
	case *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *policyv1.PodDisruptionBudget:
		status, _ := obj.DeepCopyObject().(client.Object)
		status.SetResourceVersion(made.GetResourceVersion())
		return c.Status().Update(ctx, status)
	}
	return nil
}

// Start gives a bound pod its start time, if the step has one.
func (s *Step) Start(ctx context.Context, c client.Client, pod *corev1.Pod) error {
	if s.Started == nil {
		return nil
	}
	started := pod.DeepCopy()
	started.Status.StartTime = s.Started
	return c.Status().Patch(ctx, started, client.MergeFrom(pod))
}

// CompleteBindings stands in for the volume controller and a zonal provisioner. It
// returns the volumes that it bound to the pod's claims.
func CompleteBindings(ctx context.Context, c client.Client, pod *corev1.Pod) (volumes []string, err error) {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim == nil {
			continue
		}
		claim := &corev1.PersistentVolumeClaim{}
		err := c.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: v.PersistentVolumeClaim.ClaimName}, claim)
		if err != nil || claim.Spec.VolumeName != "" {
			continue
		}
		if claim.Spec.VolumeName, err = volumeFor(ctx, c, claim); err != nil {
			return nil, err
		}
		if claim.Spec.VolumeName != "" {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnBindCompleted, "yes")
			if err := c.Update(ctx, claim); err != nil {
				return nil, err
			}
			volumes = append(volumes, claim.Spec.VolumeName)
		}
	}
	return volumes, nil
}

func volumeFor(ctx context.Context, c client.Client, claim *corev1.PersistentVolumeClaim) (string, error) {
	if selected := claim.Annotations[volumehelpers.AnnSelectedNode]; selected != "" {
		node := &corev1.Node{}
		if err := c.Get(ctx, client.ObjectKey{Name: selected}, node); err != nil {
			return "", err
		}
		volume := newVolume(claim.Name+"-on-"+selected, *claim.Spec.StorageClassName, 100)
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
		if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
			confine(volume, corev1.LabelTopologyZone, zone)
		}
		return volume.Name, c.Create(ctx, volume)
	}
	var volumes corev1.PersistentVolumeList
	err := c.List(ctx, &volumes)
	for _, volume := range volumes.Items {
		if ref := volume.Spec.ClaimRef; ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name {
			return volume.Name, nil
		}
	}
	return "", err
}

// epoch is before any real run, so that a started pod is older than one that has not started.
var epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
