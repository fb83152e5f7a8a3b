package tenantpool

import (
	"context"
	"fmt"
	"slices"
)

// call is a request to a supervisor, and what follows if it succeeds.
type call struct {
	operation string
	send      func(ctx context.Context) error
	done      func()
}

// enqueue sends a pod's calls one at a time, so that they take effect in order.
func (c *Controller) enqueue(m *member, next call) {
	m.calls = append(m.calls, next)
	if !m.calling {
		m.calling = true
		c.spawn(func(ctx context.Context) { c.sendCalls(ctx, m) })
	}
}

func (c *Controller) sendCalls(ctx context.Context, m *member) {
	for len(m.calls) > 0 && ctx.Err() == nil {
		next, era := m.calls[0], m.era
		m.calls = m.calls[1:]
		switch err := next.send(ctx); {
		case ctx.Err() != nil || era != m.era:
		case err != nil:
			c.distrust(m, fmt.Sprintf("the %s call failed: %v", next.operation, err))
		case next.done != nil:
			next.done()
		}
		c.wake.Notify()
	}
	m.calling = false
}

// distrust takes a pod out of service and clears it, or gives it up if that has failed too often.
func (c *Controller) distrust(m *member, why string) {
	if m.state == Unassigning {
		m.failedUnassigns++
	}
	if m.failedUnassigns >= c.UnassignAttempts {
		c.condemn(m, why)
		return
	}
	c.vacate(m, why)
	m.foreign, m.tainted = false, true
	must(m.markInconsistent())
	c.shelve(m)
	c.Observer.Troubled(&m.Pod, why)
	c.clearPod(m, m.supervisor.UnassignAll)
}

// clearPod makes a pod that has no tenants left unassigned, by the given call.
func (c *Controller) clearPod(m *member, unassign func(ctx context.Context) error) {
	c.enqueue(m, call{
		operation: "unassign",
		send: func(ctx context.Context) error {
			must(m.startUnassign())
			return unassign(ctx)
		},
		done: func() {
			must(m.finishUnassign())
			m.tainted, m.suspect, m.failedUnassigns = false, false, 0
			c.shelve(m)
		},
	})
}

// askStatus finds out whom a pod from before this controller serves.
func (c *Controller) askStatus(m *member, ip string) {
	var names []string
	c.enqueue(m, call{
		operation: "status",
		send: func(ctx context.Context) (err error) {
			names, err = m.supervisor.Status(ctx)
			return err
		},
		done: func() {
			if m.foreign {
				m.foreign, m.suspect = false, false
				must(m.setIP(ip))
				c.adopt(m, names)
			}
		},
	})
}

func (c *Controller) adopt(m *member, names []string) {
	if at := slices.IndexFunc(names, func(name string) bool { return c.tenants[name] == nil }); at >= 0 {
		c.distrust(m, "it serves the unknown tenant "+names[at])
		return
	}
	for _, name := range names {
		t := c.tenants[name]
		must(m.take(name, c.now()))
		c.activate(t)
		s := c.seat(t, m, Found)
		t.want = max(t.want, min(t.held(), t.MaxPods))
		c.confirm(s)
	}
	c.shelve(m)
}
