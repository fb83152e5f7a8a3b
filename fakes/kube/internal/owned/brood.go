package owned

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/podkind"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Counts are running counts of unfinished pods. A terminating pod is in no other.
type Counts struct {
	Active, Ready, Available, Terminating int32
}

// Brood is the pods of one owner.
type Brood struct {
	Counts

	members    []*member
	notes      store.Notes[member] // shared by all broods
	minReady   time.Duration
	unripe     []*member // ready, but not yet for minReady
	relabelled []*corev1.Pod
	ranking    ranking
}

type member struct {
	family           guardian
	pod              *corev1.Pod
	index            int
	ready, available bool
	waiting          bool // it is listed in unripe
}

// Pods lists the pods, in an order that depends only on the run so far.
func (b *Brood) Pods() []*corev1.Pod {
	pods := make([]*corev1.Pod, len(b.members))
	for i, m := range b.members {
		pods[i] = m.pod
	}
	return pods
}

// IsAvailable tells whether the pod is active and has been ready for minReadySeconds.
func (b *Brood) IsAvailable(pod *corev1.Pod) bool {
	m := b.memberOf(pod)
	return m != nil && m.available
}

// memberOf is nil for a pod that has left, or is another brood's.
func (b *Brood) memberOf(pod *corev1.Pod) *member {
	if m := b.notes.Get(pod); m != nil && m.index < len(b.members) && b.members[m.index] == m {
		return m
	}
	return nil
}

func (b *Brood) update(m *member, pod *corev1.Pod, settling bool) {
	if m.pod == nil {
		m.index, b.members = len(b.members), append(b.members, m)
	} else {
		b.count(m, -1)
	}
	if pod == nil {
		b.remove(m)
		return
	}
	m.pod, m.ready = pod, podkind.Active(pod) && podkind.Ready(pod)
	if !m.ready && podkind.Active(pod) {
		b.ranking.seeUnready(pod, len(b.members))
	}
	m.available = m.ready && (m.available || b.minReady == 0 || settling)
	if m.ready && !m.available && !m.waiting {
		m.waiting = true
		b.unripe = append(b.unripe, m)
	}
	b.count(m, 1)
}

func (b *Brood) remove(m *member) {
	end := len(b.members) - 1
	last := b.members[end]
	b.members[m.index], last.index = last, m.index
	b.members[end], b.members = nil, b.members[:end]
	m.ready = false
}

func (b *Brood) count(m *member, n int32) {
	switch {
	case podkind.Finished(m.pod):
	case m.pod.DeletionTimestamp != nil:
		b.Terminating += n
	default:
		b.Active += n
	}
	if m.ready {
		b.Ready += n
	}
	if m.available {
		b.Available += n
	}
}
