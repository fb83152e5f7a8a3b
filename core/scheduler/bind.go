package scheduler

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/placement"
)

// reserve counts a pod as placed from now on, and binds it: at once, or in the
// background when it must first have volumes.
func (s *Scheduler) reserve(ctx context.Context, e *entry, rules rules, attempt *placement.Attempt) {
	choice := Choice(attempt.Choose())
	bindings := attempt.Bindings(choice.Node)
	failures := e.failures()
	s.queue.take(e, assumed)
	s.place(e, choice.Node)
	finish := func(ctx context.Context, err error) {
		if err == nil {
			err = s.bind(ctx, e.Object(), choice.Node)
		}
		if err != nil {
			s.fail(ctx, e, failures, err)
			rules.done(ctx, e.Object(), "")
			return
		}
		s.observer.Bound(e.Object(), choice)
		rules.done(ctx, e.Object(), choice.Node)
	}
	if len(bindings) == 0 {
		finish(ctx, nil)
		return
	}
	withdraw := s.cluster.Promise(bindings)
	s.env.Clock.Go(ctx, func(ctx context.Context) {
		err := s.bindVolumes(ctx, e, bindings)
		withdraw()
		if err != nil {
			s.queue.retryIf((*entry).HasClaims)
			err = fmt.Errorf("binding volumes: %w", err)
		}
		finish(ctx, err)
	})
}

func (e *entry) failures() int {
	if e.trouble == nil || e.class == nil {
		return 0
	}
	return e.class.failures
}

func (s *Scheduler) bind(ctx context.Context, pod *corev1.Pod, node string) error {
	return s.binder.Create(ctx, pod, &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	})
}

// fail gives up the node of a pod that could not be bound. It is retried after its backoff.
func (s *Scheduler) fail(ctx context.Context, e *entry, earlierFailures int, err error) {
	if e.state != assumed || ctx.Err() != nil {
		return
	}
	s.unplace(e)
	if e.Object().DeletionTimestamp != nil {
		e.state = held
		return
	}
	s.queue.parkAfterError(e, earlierFailures, err)
	s.tell(ctx, e)
}

var errPodGone = errors.New("the pod is gone")

func (s *Scheduler) bindVolumes(ctx context.Context, e *entry, bindings []placement.Binding) error {
	if e.state != assumed {
		return errPodGone
	}
	t, clock := e.troubled(), s.env.Clock
	t.claimsChanged, t.unprovisioned = clock.NewSignal(), false
	deadline := clock.Now().Add(e.Profile().BindTimeout)
	for _, b := range bindings {
		if err := s.requestVolume(ctx, b); err != nil {
			return err
		}
	}
	for {
		done, err := s.volumesBound(e, bindings)
		if done || err != nil {
			return err
		}
		if !clock.Now().Before(deadline) {
			return errors.New("the claims were not bound in time")
		}
		if err := t.claimsChanged.Wait(ctx, deadline.Sub(clock.Now())); err != nil {
			return err
		}
	}
}

// requestVolume writes what the volume controller or a provisioner needs to complete a binding.
func (s *Scheduler) requestVolume(ctx context.Context, b placement.Binding) error {
	if b.Volume != nil {
		volume, changed, err := volumehelpers.GetBindVolumeToClaim(b.Volume, withKind(b.Claim))
		if err != nil || !changed {
			return err
		}
		return s.env.Client.Update(ctx, volume)
	}
	if b.Claim.Annotations[volumehelpers.AnnSelectedNode] == b.Node {
		return nil
	}
	claim := b.Claim.DeepCopy()
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volumehelpers.AnnSelectedNode, b.Node)
	err := s.env.Client.Update(ctx, claim)
	if apierrors.IsConflict(err) { // a set filter may just have written to it
		return s.env.Client.Patch(ctx, claim, client.MergeFrom(b.Claim))
	}
	return err
}

func withKind(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	named := *claim
	named.APIVersion, named.Kind = "v1", "PersistentVolumeClaim"
	return &named
}

func (s *Scheduler) volumesBound(e *entry, bindings []placement.Binding) (bool, error) {
	switch {
	case e.state != assumed:
		return false, errPodGone
	case s.cluster.Node(e.Node()) == nil:
		return false, fmt.Errorf("node %s is gone", e.Node())
	case e.unprovisioned:
		return false, fmt.Errorf("no volume could be provisioned for node %s", e.Node())
	}
	all := true
	for _, b := range bindings {
		claim := s.cluster.Claim(b.Claim.Namespace, b.Claim.Name)
		if claim == nil || claim.UID != b.Claim.UID {
			return false, fmt.Errorf("persistentvolumeclaim %q was deleted", b.Claim.Name)
		}
		all = all && placement.IsBound(claim)
	}
	return all, nil
}

// notifyOfClaims wakes the binding of a pod that waits for its volumes.
func (e *entry) notifyOfClaims() {
	if e.trouble != nil && e.claimsChanged != nil {
		e.claimsChanged.Notify()
	}
}
