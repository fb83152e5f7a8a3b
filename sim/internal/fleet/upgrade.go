package fleet

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/fakes/gce"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/census"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/record"
)

// upgrades holds a cluster's rolling replacements.
type upgrades struct {
	cluster      *Cluster
	all          []*upgrade
	done, forced *figures.Count
	running      int64
	busy         figures.Integral
	// awaited wakes the upgrade that waits for a node of that name.
	awaited map[string]control.Signal
}

type upgrade struct {
	*scenarios.UpgradeNodes
	cause record.Ref
	// hardware is nil if the machine type stays.
	hardware  *hardware
	templates map[*shape]*gce.Template

	queue                      []*Node
	total, done, forced, slots int
	began, ended               time.Duration
}

func newUpgrades(c *Cluster) *upgrades {
	scope := c.Figures.At("upgrades")
	u := &upgrades{cluster: c, done: scope.At("done").Count(), forced: scope.At("forced").Count(), awaited: map[string]control.Signal{}}
	scope.At("seconds").Measure(func() (float64, error) { return u.busy.Seconds(c.World.Kernel.Elapsed()), nil })
	c.onJoin = append(c.onJoin, func(n *Node) {
		if signal := u.awaited[n.Name]; signal != nil {
			signal.Notify()
		}
	})
	c.Section(u.section)
	return u
}

func (c *Cluster) prepareUpgrade(e *world.Event, settings *scenarios.UpgradeNodes) (world.Effect, error) {
	var target *hardware
	if settings.MachineType != "" {
		h, err := c.system.hardwareOf(settings.MachineType)
		if err != nil {
			return nil, err
		}
		target = &h
	}
	pick, err := c.targets(e, &settings.NodeSelector, (*Node).isLeaving)
	return func() error {
		c.upgrades.begin(&upgrade{UpgradeNodes: settings, cause: e.Ref(), hardware: target, templates: map[*shape]*gce.Template{}, queue: pick()})
		return nil
	}, err
}

// begin starts one worker for each node that may be in surplus or missing at a time.
func (u *upgrades) begin(job *upgrade) {
	k := u.cluster.World.Kernel
	u.retemplate(job)
	job.total, job.began = len(job.queue), k.Elapsed()
	if job.total == 0 {
		return
	}
	job.slots = min(job.total, min(job.total, job.MaxSurge)+min(job.total, job.MaxUnavailable))
	u.all = append(u.all, job)
	u.setRunning(1)
	for slot := range job.slots {
		k.Start(drainer, func(ctx context.Context) {
			for len(job.queue) > 0 && ctx.Err() == nil {
				n := job.queue[0]
				job.queue = job.queue[1:]
				u.replace(ctx, job, n, slot < job.MaxSurge)
			}
			if job.slots--; job.slots == 0 {
				job.ended = k.Elapsed()
				u.setRunning(-1)
			}
		})
	}
}

func (u *upgrades) setRunning(delta int64) {
	u.running += delta
	u.busy.Set(u.cluster.World.Kernel.Elapsed(), min(1, u.running))
}

// retemplate moves to the new machine type the groups that the upgrade takes whole,
// so that the machines they add later are of it too.
func (u *upgrades) retemplate(job *upgrade) {
	c := u.cluster
	if job.hardware == nil {
		return
	}
	picked := map[*gce.Group]int{}
	for _, n := range job.queue {
		picked[n.machine.Group]++
	}
	for _, pool := range c.pools {
		for _, group := range pool.Groups {
			s := c.shapes[group.Template()]
			described := job.Names == nil && job.Count == nil && job.MatchesLabels(s.labelsOf("", group.Zone))
			if described || picked[group] > 0 && picked[group] == group.Size() {
				group.SetTemplate(u.template(job, s))
			}
		}
	}
}

// template is that of shape s on the upgrade's machine type, or nil if that stays.
func (u *upgrades) template(job *upgrade, s *shape) *gce.Template {
	switch {
	case job.hardware == nil:
		return nil
	case s.machineType == job.hardware.machineType:
		return s.template
	case job.templates[s] == nil:
		moved := s.on(*job.hardware)
		moved.price = u.cluster.system.priceOf(moved.machineType, isSpot(moved.labels))
		job.templates[s] = u.cluster.register(moved).template
	}
	return job.templates[s]
}

func (u *upgrades) replace(ctx context.Context, job *upgrade, n *Node, surge bool) {
	// A preempted machine would come back as it was, so it is replaced too. It has
	// nothing to drain, and its room is already lost.
	preempted := n.isBeingRemade()
	if preempted {
		surge = false
	} else if n = u.cluster.nodes[n.Name]; n == nil || n.Object == nil || n.isLeaving() {
		job.total-- // something else has taken it away
		return
	}
	successor := n.successor(u.template(job, n.lineage()))
	n.stoppedBy = job.cause
	if surge {
		if spare := u.await(ctx, job, successor); spare != nil {
			defer spare.reserve()()
		}
	}
	if !n.gone && !preempted {
		n.cordon(job.cause)
		if u.cluster.drains.run(ctx, n, job.cause, job.DrainTimeout.Std()) == timedOut {
			job.forced++
			u.forced.Add(1)
			if n.failures == 0 {
				u.cluster.census.BlameNode(n.Name, census.Drain)
			}
		}
	}
	u.cluster.Dismiss(n.Name, job.cause)
	if !surge {
		u.await(ctx, job, successor)
	}
	job.done++
	u.done.Add(1)
}

// isBeingRemade tells whether the node's machine was preempted, and its group has yet to make it a node again.
func (n *Node) isBeingRemade() bool {
	m, current := n.machine, n.cluster.nodes[n.Name]
	if m.Group == nil || m.State == gce.Deleting || m.State == gce.Gone {
		return false
	}
	return m.State == gce.Preempting || current == nil || current.Object == nil
}

// await orders a machine and waits until it has joined. If someone deletes it
// first, as the autoscaler does with those that cannot be had, it orders another.
// It returns nil if the run ends first.
func (u *upgrades) await(ctx context.Context, job *upgrade, order func(record.Ref) *gce.Machine) *Node {
	c := u.cluster
	for signal := c.World.Kernel.NewSignal(); ctx.Err() == nil; {
		m := order(job.cause)
		name := c.nodeName(m)
		joined := func() bool { return c.nodes[name] != nil && c.nodes[name].Object != nil }
		u.awaited[name] = signal
		for !joined() && m.State != gce.Gone && ctx.Err() == nil {
			_ = signal.Wait(ctx, time.Minute)
		}
		delete(u.awaited, name)
		if joined() {
			return c.nodes[name]
		}
	}
	return nil
}

// reserve keeps the autoscaler from removing a surge node as unneeded while the
// pods that it is meant for are held up.
func (n *Node) reserve() (release func()) {
	n.edit(func(node *corev1.Node) {
		node.Annotations = labels.Merge(node.Annotations, labels.Set{compute.ScaleDownDisabled: "true"})
	})
	return func() {
		if !n.gone {
			n.edit(func(node *corev1.Node) {
				node.Annotations = maps.Clone(node.Annotations)
				delete(node.Annotations, compute.ScaleDownDisabled)
			})
		}
	}
}
