package apiserver

import (
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Create defaults, admits, validates and stores a new object. It does not ask for
// the namespace to exist, which CheckNamespace does for clients.
func (s *Server) Create(obj store.Object) error {
	kind, obj, err := s.Stored(obj)
	if err != nil {
		return err
	}
	s.place(kind, obj)
	s.reset(kind, obj)
	kind.Identify(obj)
	Default(obj)
	if err := s.admit(kind, obj); err != nil {
		return err
	}
	if err := invalid(kind, obj, append(s.validateMetadata(kind, obj), validate(obj)...)); err != nil {
		return err
	}
	return s.insert(kind, obj)
}

// CreateTwin is Create for a pod that was submitted with the same namespace, labels
// and spec as one that has just been admitted.
func (s *Server) CreateTwin(pod, admitted *corev1.Pod) error {
	s.reset(s.pods.Kind, pod)
	pod.Namespace, pod.Labels, pod.Spec, pod.Status = admitted.Namespace, admitted.Labels, admitted.Spec, admitted.Status
	s.pods.Identify(pod)
	if err := invalid(s.pods.Kind, pod, s.validateMetadata(s.pods.Kind, pod)); err != nil {
		return err
	}
	return s.insert(s.pods.Kind, pod)
}

// Restore stores an object that a real server has already admitted, with its own
// UID, times and status.
func (s *Server) Restore(obj store.Object) error {
	kind, obj, err := s.Stored(obj)
	if err != nil {
		return err
	}
	s.place(kind, obj)
	Default(obj)
	switch obj := obj.(type) {
	case *corev1.Service:
		if obj.Spec.ClusterIP == "" {
			err = s.allocateService(obj, nil)
		}
	case *corev1.Pod:
		if obj.Spec.Priority == nil {
			// A dump may lack the class, and the pod was admitted all the same.
			_ = s.resolvePriority(obj)
		}
	}
	if err != nil {
		return err
	}
	return s.insert(kind, obj)
}

func (s *Server) insert(kind *store.Kind, obj store.Object) error {
	if s.dryRun {
		if kind.Get(store.KeyOf(obj)) != nil {
			return apierrors.NewAlreadyExists(kind.Resource, obj.GetName())
		}
		return nil
	}
	if err := kind.Create(obj); err != nil {
		return err
	}
	s.learn(kind, obj)
	return nil
}

// reset drops what only the server may set.
func (s *Server) reset(kind *store.Kind, obj store.Object) {
	t := s.traitsOf(kind)
	obj.SetUID("")
	obj.SetCreationTimestamp(metav1.Time{})
	obj.SetDeletionTimestamp(nil)
	obj.SetDeletionGracePeriodSeconds(nil)
	obj.SetManagedFields(nil)
	if t.generations {
		obj.SetGeneration(1)
	}
	// A kubelet registers its node together with its status.
	if _, node := obj.(*corev1.Node); t.statusApart && !node {
		shareStatus(obj, nil)
	}
}

func (s *Server) admit(kind *store.Kind, obj store.Object) error {
	if namespace := s.namespace(obj.GetNamespace()); namespace != nil && namespace.DeletionTimestamp != nil {
		refusal := apierrors.NewForbidden(kind.Resource, obj.GetName(),
			fmt.Errorf("unable to create new content in namespace %s because it is being terminated", namespace.Name))
		refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: corev1.NamespaceTerminatingCause, Field: "metadata.namespace"}}
		return refusal
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		return s.admitPod(obj)
	case *corev1.Service:
		return s.allocateService(obj, nil)
	case *corev1.PersistentVolumeClaim:
		s.chooseStorageClass(obj)
	case *corev1.Namespace:
		obj.Spec.Finalizers = []corev1.FinalizerName{corev1.FinalizerKubernetes}
	case *batchv1.Job:
		generateSelector(obj)
	}
	return nil
}

func generateSelector(job *batchv1.Job) {
	if *job.Spec.ManualSelector {
		return
	}
	uid := string(job.UID)
	generated := labels.Set{batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name}
	job.Spec.Template.Labels = labels.Merge(job.Spec.Template.Labels, generated)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: uid}}
	if len(job.Labels) == 0 {
		job.Labels = job.Spec.Template.Labels
	}
}
