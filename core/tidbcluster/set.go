package tidbcluster

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
)

const (
	// slotsAnnotation is where an Advanced StatefulSet keeps its delete slots.
	slotsAnnotation = "delete-slots"
	// templateAnnotation is a hash of the template that the spec last asked for. A
	// dumped set has a fuller template than ours, so the two cannot be compared.
	templateAnnotation = "fleetsim.io/template-hash"
)

func ordinalsOf(set *appsv1.StatefulSet) []int {
	var slots []int
	if text, ok := set.Annotations[slotsAnnotation]; ok && json.Unmarshal([]byte(text), &slots) != nil {
		slots = nil
	}
	if set.Spec.Ordinals != nil {
		slots = append(slots, tidbapi.Ordinals(int(set.Spec.Ordinals.Start), nil)...)
	}
	return tidbapi.Ordinals(int(*set.Spec.Replicas), slots)
}

// setOrdinals makes the set run just the given ordinals.
func setOrdinals(set *appsv1.StatefulSet, ordinals []int) {
	var slots []int
	next := 0
	for _, ordinal := range slices.Sorted(slices.Values(ordinals)) {
		for ; next < ordinal; next++ {
			slots = append(slots, next)
		}
		next++
	}
	set.Spec.Replicas, set.Spec.Ordinals = new(int32(len(ordinals))), nil
	delete(set.Annotations, slotsAnnotation)
	if len(slots) > 0 {
		text, _ := json.Marshal(slots)
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, slotsAnnotation, string(text))
	}
}

func (c *part) desiredOrdinals() []int {
	return tidbapi.Ordinals(c.cluster.DesiredReplicas(c.Component), c.slots)
}

func (c *part) createSet(ctx context.Context) error {
	set, err := render(c.cluster, c.Component)
	if err != nil {
		c.refuse("", "no pods are made: %v", err)
		return nil
	}
	setOrdinals(set, c.desiredOrdinals())
	metav1.SetMetaDataAnnotation(&set.ObjectMeta, templateAnnotation, hashOf(&set.Spec.Template))
	if err = c.env.Client.Create(ctx, set); apierrors.IsInvalid(err) {
		c.refuse("", "no pods are made: %v", err)
		return nil
	}
	if err == nil {
		c.generation = c.cluster.Generation
	}
	return err
}

func hashOf[T any](value T) string {
	text, _ := json.Marshal(value)
	return strconv.FormatUint(xxhash.Sum64(text), 36)
}

// updateSet takes one step of scaling, or else passes on a changed template.
func (c *part) updateSet(ctx context.Context) error {
	actual, desired := ordinalsOf(c.set), c.desiredOrdinals()
	if !slices.Equal(actual, desired) {
		if scaled, err := c.scale(ctx, actual, desired); scaled || err != nil {
			return err
		}
	}
	wait := c.upgrading
	c.upgrading = c.upgrading || c.status.Phase == tidbapi.Upgrading
	if wait || c.generation == c.cluster.Generation {
		return nil
	}
	return c.updateTemplate(ctx)
}

// updateTemplate adopts a set that it did not make as it stands, and otherwise has
// it roll out what the spec now asks for.
func (c *part) updateTemplate(ctx context.Context) error {
	wanted, err := render(c.cluster, c.Component)
	if err != nil {
		c.refuse("", "the pods are not updated: %v", err)
		return nil
	}
	hash := hashOf(&wanted.Spec.Template)
	if last, ours := c.set.Annotations[templateAnnotation]; last != hash {
		set := c.set.DeepCopy()
		metav1.SetMetaDataAnnotation(&set.ObjectMeta, templateAnnotation, hash)
		if metav1.GetControllerOf(set) == nil {
			set.OwnerReferences = append(set.OwnerReferences, wanted.OwnerReferences...)
		}
		if ours {
			set.Spec.Template, set.Spec.UpdateStrategy = wanted.Spec.Template, wanted.Spec.UpdateStrategy
			c.upgrading = true
		}
		if err := c.env.Client.Update(ctx, set); err != nil {
			return err
		}
		if ours {
			c.observer.Decided(c.decision(Updated, "", "the pod template changed"))
		}
	}
	c.generation = c.cluster.Generation
	return nil
}
