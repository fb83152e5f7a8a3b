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
	node     string
	at       time.Time
	requests load.Amounts
}

type plugin struct {
	clock  control.Clock
	host   scheduler.Host
	config Config
	window time.Duration

	requests requests.Cache

	status Status
	policy Policy
	// places finds a node in the scores. It is made when first needed.
	places map[string]int
	// recent is in order of time, and byNode holds the same by node.
	recent []placement
	byNode map[string][]placement
}

// Plugin makes the scheduler prefer nodes with a high score. window is the one
// that samples are averaged over.
func Plugin(config Config, window time.Duration) scheduler.Factory {
	return func(ctx context.Context, env control.Env, host scheduler.Host) (scheduler.Plugin, error) {
		p := &plugin{clock: env.Clock, host: host, config: config, window: window, byNode: map[string][]placement{}}
		return scheduler.Plugin{
			Name: "NodeScore", Applies: p.applies, Score: p.score, Done: p.done,
			Scale: scheduler.ByRange, Weight: int64(config.Weight), CacheKey: func(*corev1.Pod) string { return "" },
		}, Follow(ctx, env.Watcher, p.see)
	}
}

func (p *plugin) applies(*corev1.Pod) bool {
	return !p.status.SchedulerNodeScore.IsZero() && p.clock.Now().Sub(p.status.UpdateTime.Time) <= p.config.MaxStatusAge.Std()
}

func (p *plugin) see(object *NodeScore) {
	before, policy := p.status.SchedulerNodeScore, p.policy
	if p.status = (Status{}); object != nil {
		p.status, p.policy = object.Status, object.Spec.Policy()
	}
	after := p.status.SchedulerNodeScore
	if !shared(before.Names, after.Names) {
		p.places = nil
	}
	if !shared(before.Values, after.Values) || policy != p.policy {
		p.host.InvalidateAll()
	}
	for _, placed := range p.recent {
		p.host.Invalidate(placed.node)
	}
	for len(p.recent) > 0 && p.unseen(p.recent[0]) == 0 {
		node := p.recent[0].node
		if p.recent, p.byNode[node] = p.recent[1:], p.byNode[node][1:]; len(p.byNode[node]) == 0 {
			delete(p.byNode, node)
		}
	}
}

// shared tells whether two lists are the same one.
func shared[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// unseen is how much of the samples' window lies before a placement.
func (p *plugin) unseen(placed placement) time.Duration {
	return min(max(placed.at.Add(p.window).Sub(p.status.SampleTime.Time), 0), p.window)
}

func (p *plugin) done(_ context.Context, pod *corev1.Pod, node string) {
	if node == "" || !p.applies(pod) {
		return
	}
	placed := placement{node, p.clock.Now(), p.requests.Compute(pod)}
	for r := range load.Resources {
		placed.requests[r] = cmp.Or(placed.requests[r], unstated[r])
	}
	p.recent, p.byNode[node] = append(p.recent, placed), append(p.byNode[node], placed)
	p.host.Invalidate(node)
}

// score is in thousandths of a point, so that small pods count too.
func (p *plugin) score(_ *corev1.Pod, node scheduler.Node) int64 {
	const parts = 1000
	scores := p.status.SchedulerNodeScore
	if p.places == nil {
		p.places = make(map[string]int, len(scores.Names))
		for at, name := range scores.Names {
			p.places[name] = at
		}
	}
	score := int64(neutral)
	if at, ok := p.places[node.Name()]; ok {
		score = int64(scores.Values[at])
	}
	placements := p.byNode[node.Name()]
	if len(placements) == 0 {
		return score * parts
	}
	var coming load.Amounts
	for _, placed := range placements {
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
