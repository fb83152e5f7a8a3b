package autoscaling

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/autoscaler"
	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/fleet"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

const (
	controller record.Ref  = "controller/autoscaler"
	callFailed record.Kind = "autoscaler.callFailed"
)

// log turns what one cluster's autoscaler tells into entries, figures and a section.
type log struct {
	cluster *world.Cluster
	counts  map[autoscaler.Kind]*figures.Count

	actions  []action
	kept     map[string]autoscaler.Decision
	unhelped map[types.NamespacedName]action

	// issues counts failed calls by reason, and issuedAt is when a group's was last recorded.
	issues   map[string]int
	issuedAt map[compute.Ref]time.Duration
	listings listings
}

// action is a decision and its time.
type action struct {
	autoscaler.Decision
	at time.Duration
}

// listings sums the regenerations of the MIG cache.
type listings struct {
	rounds, inconsistent, calls, saved *figures.Count
	zoneTime, migTime, longest         time.Duration
}

func newLog(c *world.Cluster) *log {
	scope := c.Figures.At("autoscaler")
	count := func(path ...string) *figures.Count { return scope.At(path...).Count() }
	l := &log{
		cluster: c, kept: map[string]autoscaler.Decision{}, unhelped: map[types.NamespacedName]action{},
		issues: map[string]int{}, issuedAt: map[compute.Ref]time.Duration{},
		counts: map[autoscaler.Kind]*figures.Count{
			autoscaler.ScaledUp: count("scaleUps"), autoscaler.ScaledDown: count("scaleDowns"), autoscaler.BackedOff: count("backoffs"),
		},
		listings: listings{
			rounds: count("listings", "rounds"), inconsistent: count("listings", "inconsistent"),
			calls: count("listings", "calls"), saved: count("listings", "callsSaved"),
		},
	}
	scope.At("listings", "maxSeconds").Maximum(func() (float64, error) { return l.listings.longest.Seconds(), nil })
	return l
}

// Decided implements autoscaler.Observer.
func (l *log) Decided(d autoscaler.Decision) {
	now := action{d, l.cluster.World.Kernel.Elapsed()}
	entry := record.Entry{Kind: record.Kind("autoscaler." + d.Kind), Subject: fleet.GroupRef(d.Group), Reason: d.Reason, Message: d.Message}
	switch pod := record.Pod(d.Pod.Namespace, d.Pod.Name); {
	case d.Kind == autoscaler.NoScaleUp:
		entry.Subject, entry.Cause = pod, pod
		l.unhelped[d.Pod] = now
	case d.Pod.Name != "":
		entry.Cause = pod
	case d.Node != "":
		entry.Subject = record.Node(d.Node)
		delete(l.kept, d.Node)
	case d.Group == compute.Ref{}:
		entry.Subject = controller
	default:
		entry.Cause = entry.Subject
	}
	if d.Nodes != 0 {
		entry.Amounts = []record.Amount{{Name: "nodes", Value: int64(d.Nodes)}}
	}
	l.cluster.Record(entry)

	switch d.Kind {
	case autoscaler.Kept:
		l.kept[d.Node] = d
	case autoscaler.ScalingUp, autoscaler.NoScaleUp, autoscaler.Unneeded, autoscaler.Removing:
	default:
		l.actions = append(l.actions, now)
	}
	if count := l.counts[d.Kind]; count != nil {
		count.Add(1)
	}
}

// Issue implements miginfo.Observer. Each is counted, but a group's go to the record only now and then.
func (l *log) Issue(mig compute.Ref, err error) {
	const quiet = 10 * time.Minute
	reason := "invalid"
	if refusal, ok := errors.AsType[*compute.Error](err); ok {
		reason = refusal.Reason
	}
	l.issues[reason]++
	now := l.cluster.World.Kernel.Elapsed()
	if last, ok := l.issuedAt[mig]; !ok || now-last >= quiet {
		l.issuedAt[mig] = now
		l.cluster.Record(record.Entry{Kind: callFailed, Subject: "cache/" + fleet.GroupRef(mig), Reason: reason, Message: err.Error()})
	}
}

// Regenerated implements miginfo.Observer.
func (l *log) Regenerated(r miginfo.Regeneration) {
	s := &l.listings
	s.rounds.Add(1)
	s.inconsistent.Add(int64(r.Inconsistent))
	s.calls.Add(int64(r.ZoneCalls + r.ListedMIGs))
	s.saved.Add(int64(r.MIGs - r.ZoneCalls - r.ListedMIGs))
	s.zoneTime, s.migTime, s.longest = s.zoneTime+r.ZoneTime, s.migTime+r.MIGTime, max(s.longest, r.ZoneTime+r.MIGTime)
}
