package nodescore

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/requests"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// unstated is what a pod that requests nothing counts as, as it does for kube-scheduler.
var unstated = load.Amounts{100, 200 << 20}

// placement is a pod that the samples do not yet show in full.
type placement struct {
	node     *standing
	at       time.Time
	requests load.Amounts
}

// standing is what the plugin knows of a node name.
type standing struct {
	name       string
	score      int32
	placements []placement
}

type plugin struct {
	clock  control.Clock
	host   scheduler.Host
	config Config
	window time.Duration

	requests requests.Cache

	// latest is read only when a pod comes, as most rounds pass without one.
	latest, read *NodeScore

	status Status
	policy Policy
	nodes  map[string]*standing
	// recent is the nodes' placements, in order of time.
	recent []placement
}

// Plugin makes the scheduler prefer nodes with a high score. window is the one
// that samples are averaged over.
func Plugin(config Config, window time.Duration) scheduler.Factory {
	return func(ctx context.Context, env control.Env, host scheduler.Host) (scheduler.Plugin, error) {
		p := &plugin{clock: env.Clock, host: host, config: config, window: window, nodes: map[string]*standing{}}
		return scheduler.Plugin{
			Name: "NodeScore", Applies: p.applies, Score: p.score, Done: p.done,
			Scale: scheduler.ByRange, Weight: int64(config.Weight), CacheKey: func(*corev1.Pod) string { return "" },
		}, Follow(ctx, env.Watcher, func(object *NodeScore) { p.latest = object })
	}
}

func (p *plugin) applies(*corev1.Pod) bool {
	if p.read != p.latest {
		p.read = p.latest
		p.see(p.latest)
	}
	return !p.status.SchedulerNodeScore.IsZero() && p.clock.Now().Sub(p.status.UpdateTime.Time) <= p.config.MaxStatusAge.Std()
}

func (p *plugin) see(object *NodeScore) {
	before, policy := p.status.SchedulerNodeScore, p.policy
	if p.status = (Status{}); object != nil {
		p.status, p.policy = object.Status, object.Spec.Policy()
	}
	p.status.SchedulerNodeScore.changesFrom(before, func(name string, score int32) {
		n := p.node(name)
		n.score = score
		p.renew(n)
	})
	if policy != p.policy {
		p.host.InvalidateAll()
	}
	for _, placed := range p.recent {
		p.host.Invalidate(placed.node.name)
	}
	for len(p.recent) > 0 && p.unseen(p.recent[0]) == 0 {
		n := p.recent[0].node
		p.recent, n.placements = p.recent[1:], n.placements[1:]
		p.renew(n)
	}
}

func (p *plugin) node(name string) *standing {
	n := p.nodes[name]
	if n == nil {
		n = &standing{name: name, score: none}
		p.nodes[name] = n
	}
	return n
}

// renew has a node scored again, and forgets one of which nothing is known.
func (p *plugin) renew(n *standing) {
	if p.host.Invalidate(n.name); n.score == none && len(n.placements) == 0 {
		delete(p.nodes, n.name)
	}
}

// unseen is how much of the samples' window lies before a placement.
func (p *plugin) unseen(placed placement) time.Duration {
	return min(max(placed.at.Add(p.window).Sub(p.status.SampleTime.Time), 0), p.window)
}

func (p *plugin) done(_ context.Context, pod *corev1.Pod, node string) {
	if node == "" || !p.applies(pod) {
		return
	}
	n := p.node(node)
	placed := placement{n, p.clock.Now(), p.requests.Compute(pod)}
	for r := range load.Resources {
		placed.requests[r] = cmp.Or(placed.requests[r], unstated[r])
	}
	p.recent, n.placements = append(p.recent, placed), append(n.placements, placed)
	p.renew(n)
}

// score is in thousandths of a point, so that small pods count too.
func (p *plugin) score(_ *corev1.Pod, node scheduler.Node) int64 {
	const parts = 1000
	score, n := int64(neutral), p.nodes[node.Name()]
	if n != nil && n.score != none {
		score = int64(n.score)
	}
	if n == nil || len(n.placements) == 0 {
		return score * parts
	}
	var coming load.Amounts
	for _, placed := range n.placements {
		for r := range load.Resources {
			coming[r] += placed.requests[r] * int64(parts*p.unseen(placed)/p.window) / parts
		}
	}
	var taken, weights int64
	for r, allocatable := range [...]int64{node.Allocatable(corev1.ResourceCPU), node.Allocatable(corev1.ResourceMemory)} {
		taken += p.policy.Weights[r] * (100 * parts * min(coming[r], allocatable) / max(allocatable, 1))
		weights += p.policy.Weights[r]
	}
	return score*parts - taken/max(weights, 1)
}
