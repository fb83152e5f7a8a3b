package clusterset

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/multicluster"
)

type addressKey struct {
	service multicluster.Key
	origin  identity
	ip      string
}

// route is what decides where traffic goes: whether an address is ready, and if
// so on which ports. The zero value gets none, whether it is listed or not.
type route struct {
	ready bool
	ports string
}

// address is one endpoint of an exported service: what is true of it, and what
// each importer shows.
type address struct {
	addressKey
	source *member
	// pod is the last one listed at this address, so another pod that is given the
	// same IP does not revive it. It is nil for a Service without a selector.
	pod *corev1.Pod
	// offered is how the source's own slices list it, and exported whether the source
	// has an export. vouched says that its Service publishes pods that are not ready.
	offered                   route
	listed, exported, vouched bool
	sights                    []sight // by member
}

// sight is how one importer has an address.
type sight struct {
	route
	shown, dead bool
	wait        *wait
	// review is the last one that found it in a slice.
	review int
}

func (a *address) alive() bool {
	switch {
	case a.source == nil || a.source.Failed():
		return false
	case a.pod != nil:
		return a.source.census.Serving(a.pod)
	default:
		return a.offered.ready
	}
}

func (t *truth) address(key addressKey) *address {
	a := t.addresses[key]
	if a == nil {
		a = &address{addressKey: key, sights: make([]sight, len(t.members))}
		t.addresses[key] = a
	}
	return a
}

// attach makes the address stand or fall with a pod, or with none.
func (a *address) attach(source *member, pod *corev1.Pod) {
	if a.pod != nil {
		byPod := a.source.byPod
		if byPod[a.pod.UID] = slices.DeleteFunc(byPod[a.pod.UID], func(b *address) bool { return b == a }); len(byPod[a.pod.UID]) == 0 {
			delete(byPod, a.pod.UID)
		}
	}
	if a.source, a.pod = source, pod; pod != nil {
		source.byPod[pod.UID] = append(source.byPod[pod.UID], a)
	}
}

// judge compares every importer with the truth about a. A failed cluster sends no
// traffic, so it is neither stale nor holds dead endpoints.
func (t *truth) judge(a *address) {
	alive, needed := a.alive(), a.listed
	var want route
	if a.exported && (alive || a.vouched && !a.source.Failed()) {
		want = a.offered
	}
	for i, m := range t.members {
		seen := &a.sights[i]
		counts := m.identity.set == a.origin.set && !m.Failed() && m.namespaces[a.service.Namespace]
		if dead := counts && seen.ready && !alive; dead != seen.dead {
			seen.dead = dead
			m.countDead(a.service, dead)
		}
		if stale := counts && seen.route != want; stale && seen.wait == nil {
			seen.wait = m.beginWait(m.imports.At(a.service.String()))
		} else if !stale && seen.wait != nil {
			m.endWait(m.imports.At(a.service.String()), seen.wait)
			seen.wait = nil
		}
		needed = needed || seen.shown
	}
	if !needed && !alive && t.addresses[a.addressKey] == a {
		a.attach(nil, nil)
		a.exported = false
		delete(t.addresses, a.addressKey)
	}
}

func (m *member) countDead(service multicluster.Key, dead bool) {
	delta := int64(-1)
	if dead {
		delta = 1
	}
	m.dead.add(m.now(), delta)
	m.imports.At(service.String()).dead.add(m.now(), delta)
}
