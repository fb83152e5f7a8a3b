package world

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/sim/record"
)

// outage is one reason for a cluster's control plane to be down.
type outage struct {
	cause    record.Ref
	releases []func()
}

// FailControlPlane stops the cluster's API, Kubernetes' own controllers and all
// others, until restore is called. Outages may overlap.
func (c *Cluster) FailControlPlane(cause record.Ref) (restore func()) {
	o := &outage{cause: cause, releases: []func(){c.apiFaults.Add(faults.Rule{Rate: units.Whole, Outcome: faults.Fail}), c.Kube.Pause()}}
	for _, r := range c.controllers {
		o.hold(r)
	}
	c.outages = append(c.outages, o)
	return func() {
		c.outages = slices.DeleteFunc(c.outages, func(other *outage) bool { return other == o })
		for _, release := range o.releases {
			release()
		}
	}
}

func (o *outage) hold(r *running) { o.releases = append(o.releases, r.hold(o.cause)) }

// Failed tells whether the cluster's control plane is down.
func (c *Cluster) Failed() bool { return len(c.outages) > 0 }

// refused tells whether the event is a request to an API that is down.
func (e *Event) refused() bool {
	needsAPI := e.Apply != nil || e.Delete != nil || e.Scale != nil ||
		e.CordonNodes != nil || e.TaintNodes != nil || e.DrainNodes != nil || e.UpgradeNodes != nil
	c, err := e.Cluster()
	return needsAPI && err == nil && c.Failed()
}
