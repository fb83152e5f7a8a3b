package tenantpool

import (
	"container/list"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/podkind"
)

// member is a pod of the pool, with the controller's work on it.
type member struct {
	Pod
	shelf place
	// serial orders pods that are otherwise alike.
	serial     int
	supervisor Supervisor
	seats      []*seat

	// foreign is set until the supervisor of a pod that an earlier controller made has said whom it serves.
	foreign bool
	// tainted is set while the supervisor may hold a tenant.
	tainted bool
	// suspect is set from a failure until the pod is unassigned, and keeps it from being counted on.
	suspect bool
	started bool
	// isolated is set while its main tenant is.
	isolated bool

	calls   []call
	calling bool
	// era rises when the pod leaves service, which voids the call under way.
	era             int
	failedUnassigns int

	reading Reading
	// readAt is zero if there is no reading to compare the next with.
	readAt time.Time
	// calm counts the rounds of sampling since its load, or the pods of one of its tenants, last changed.
	calm int
}

// shelves sort the pods by what they are good for.
type shelves struct {
	// coming and returning will be free. The back of free is lent first.
	coming, returning, free, lent, condemned list.List
}

// shelve follows every change to a pod's state.
func (c *Controller) shelve(m *member) {
	var shelf *list.List
	switch {
	case m.state.Usable():
		shelf = &c.lent
	case m.state == Unassigned:
		shelf = &c.free
	case m.state == NeedDelete:
		shelf = &c.condemned
	case m.state == Deleted || m.suspect:
	case m.state == Pending:
		shelf = &c.coming
	default:
		shelf = &c.returning
	}
	m.shelf.move(m, shelf)
	if m.state != Pending {
		c.overdue.Remove(m)
	} else if _, planned := c.overdue.When(m); !planned {
		c.overdue.Set(m, m.PendingSince().Add(c.PendingTimeout.Std()))
	}
}

func (c *Controller) enrol(name string, created time.Time, foreign bool) *member {
	c.enrolled++
	pod := newPod(c.Template.Namespace, name, "", c.Size[load.CPU], newWindow(c.windowSize()), created)
	m := &member{Pod: *pod, serial: c.enrolled, foreign: foreign}
	c.pods[name] = m
	c.shelve(m)
	return m
}

// sighting is a version of a pod, or nil once it is no longer the pool's.
type sighting struct {
	name string
	pod  *corev1.Pod
}

func (c *Controller) seePod(old, pod *corev1.Pod) {
	if old == nil && pod.Namespace == c.Template.Namespace {
		if suffix, ok := strings.CutPrefix(pod.Name, c.Template.Name+"-"); ok {
			if number, err := strconv.Atoi(suffix); err == nil {
				c.nextNumber = max(c.nextNumber, number+1)
			}
		}
	}
	switch {
	case c.Owns(pod):
		c.sightings = append(c.sightings, sighting{pod.Name, pod})
	case c.Owns(old):
		c.sightings = append(c.sightings, sighting{name: old.Name})
	default:
		return
	}
	c.wake.Notify()
}

func (c *Controller) takeInSightings() {
	for _, s := range c.sightings {
		m := c.pods[s.name]
		switch {
		case s.pod == nil || s.pod.DeletionTimestamp != nil:
			if delete(c.deleted, s.name); m != nil {
				c.noteEarlyEnd(m)
				c.forget(m)
			}
		case m != nil:
			c.follow(m, s.pod)
		case !c.deleted[s.name]:
			m = c.enrol(s.name, s.pod.CreationTimestamp.Time, true)
			if s.pod.Status.PodIP != "" {
				// It has not been pending since birth, and nothing says since when.
				m.pendingSince = c.now()
				c.overdue.Set(m, c.now().Add(c.PendingTimeout.Std()))
			}
			c.follow(m, s.pod)
		}
	}
	clear(c.sightings)
	c.sightings = c.sightings[:0]
}

func (c *Controller) follow(m *member, pod *corev1.Pod) {
	ip := pod.Status.PodIP
	switch ready := ip != "" && podkind.Ready(pod); {
	case m.state == NeedDelete:
	case podkind.Finished(pod):
		c.noteEarlyEnd(m)
		c.condemn(m, "it has ended")
	case ready && m.state == Pending:
		c.arrive(m, ip)
	case ready:
		must(m.setIP(ip))
	case m.started || m.foreign && hasRun(pod):
		c.suspend(m)
	}
}

// hasRun tells a pod that has stopped being ready from one that is still starting.
func hasRun(pod *corev1.Pod) bool {
	return podkind.Holds(pod, corev1.ContainersReady) ||
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.RestartCount > 0 })
}

// arrive puts a pending pod that is ready into service.
func (c *Controller) arrive(m *member, ip string) {
	m.started, m.supervisor = true, c.Supervisors.Dial(m.Name, c.CallTimeout.Std())
	m.supervisor.OnChange(func() { c.stir(m) })
	if m.foreign {
		c.askStatus(m, ip)
		return
	}
	must(m.setIP(ip))
	if m.tainted {
		c.distrust(m, "it is back, and may still hold its former tenants")
		return
	}
	m.suspect = false
	c.shelve(m)
}

func (c *Controller) suspend(m *member) {
	const why = "it is not ready"
	was := m.state
	c.vacate(m, why)
	must(m.goPending(c.now()))
	if c.shelve(m); was != Pending {
		c.Observer.Troubled(&m.Pod, why)
	}
}

func (c *Controller) condemn(m *member, why string) {
	c.vacate(m, why)
	must(m.condemn())
	c.shelve(m)
	c.Observer.Troubled(&m.Pod, why)
}

func (c *Controller) forget(m *member) {
	c.vacate(m, "it is being deleted")
	m.markDeleted()
	c.shelve(m)
	delete(c.pods, m.Name)
}

// vacate drops the tenants and calls of a pod that is leaving service.
func (c *Controller) vacate(m *member, why string) {
	for len(m.seats) > 0 {
		s := m.seats[0]
		c.unseat(s)
		c.Observer.Lost(s.loan(), why)
	}
	m.era++
	m.calls, m.suspect = nil, true
}
