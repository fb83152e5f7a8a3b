package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

func TestNotesLastAsLongAsTheirObject(t *testing.T) {
	_, pods := newStore(1)
	notes, others := store.NewNotes[int](pods.Kind), store.NewNotes[int](pods.Kind)
	first, second := pod("a", "web"), pod("a", "web")
	require.NoError(t, pods.Create(first))
	notes.Set(first, new(1))
	assert.Equal(t, new(1), notes.Get(pods.Edit(first, func(*corev1.Pod) {})))
	assert.Nil(t, others.Get(first))

	var atDeletion *int
	pods.Observe(func(old, current *corev1.Pod) {
		if current == nil {
			atDeletion = notes.Get(old)
		}
	})
	pods.Remove(store.KeyOf(first))
	assert.Equal(t, new(1), atDeletion)
	assert.Nil(t, notes.Get(first))

	require.NoError(t, pods.Create(second))
	assert.Nil(t, notes.Get(second))
	notes.Set(second, new(2))
	assert.Nil(t, notes.Get(first), "a name used again is another object")
}
