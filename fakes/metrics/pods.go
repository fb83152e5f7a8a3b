package metrics

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/faults"
)

// Pod is the handle of a pod.
type Pod struct {
	Key  types.NamespacedName
	node *Node
	// slot is its place among its node's pods.
	slot int
	// frozen is the sample that stays while its node's does, if it had one then.
	frozen *load.Amounts
	// onChange are called once, when it is no longer Plain with the same meters.
	onChange []func()
}

// running is a pod that has samples. Pods that use the same share their meters.
type running struct {
	*Pod
	// key is the address of its Key, as taking that would read the handle.
	key    *types.NamespacedName
	meters [load.Resources]*Meter
	since  time.Duration
}

// Start begins a pod's samples, or begins them anew from other meters.
func (b *Backend) Start(p *Pod, n *Node, meters [load.Resources]*Meter) {
	if p.node == nil {
		p.node, p.slot, n.pods = n, len(n.pods), append(n.pods, running{Pod: p, key: &p.Key})
	}
	p.changed()
	r := &p.node.pods[p.slot]
	r.meters, r.since = meters, b.kernel.Elapsed()
}

// Stop ends a pod's samples.
func (b *Backend) Stop(p *Pod) {
	if n := p.node; n != nil {
		p.changed()
		last := len(n.pods) - 1
		n.pods[p.slot] = n.pods[last]
		n.pods[p.slot].slot = p.slot
		n.pods, p.node, p.frozen = slices.Delete(n.pods, last, last+1), nil, nil
	}
}

// Pods implements load.Metrics.
func (b *Backend) Pods(_ context.Context, node string) ([]load.PodSample, error) {
	n, at := b.byName[node], b.Latest()
	if err := b.QueryPods(); err != nil || n == nil {
		return nil, err
	}
	b.answer = b.answer[:0]
	for i := range n.pods {
		if usage, ok := b.usageOf(&n.pods[i], n, at); ok {
			b.answer = append(b.answer, load.PodSample{Pod: n.pods[i].key, Usage: usage})
		}
	}
	return b.answer, nil
}

// QueryPods is the outcome of one query for any number of PodUsage calls.
func (b *Backend) QueryPods() error {
	if b.faults.Check(QueryPods) != faults.Pass {
		return errUnavailable
	}
	return nil
}

// PodUsage is a pod's latest sample. One that has started since has none, nor has nil.
func (b *Backend) PodUsage(p *Pod) (usage load.Amounts, ok bool) {
	if p == nil || p.node == nil {
		return usage, false
	}
	return b.usageOf(&p.node.pods[p.slot], p.node, b.Latest())
}

func (b *Backend) usageOf(p *running, n *Node, at time.Duration) (load.Amounts, bool) {
	switch {
	case n.freezes > 0 && p.frozen != nil:
		return *p.frozen, true
	case n.freezes > 0 || !n.up || p.since > at:
		return load.Amounts{}, false
	}
	from := max(at-b.window, p.since)
	cpu := p.meters[load.CPU].sharedMean(from, at)
	if n.served < units.Whole {
		cpu = n.served.Of(cpu)
	}
	return load.Amounts{cpu, p.meters[load.Memory].sharedMean(from, at)}, true
}

// Plain is the meters of a pod whose samples depend on nothing else: it has run for a
// whole window, on a node that reports and has CPU enough. Many pods may have one Plain.
type Plain [load.Resources]*Meter

// PlainOf is false for any other pod.
func (b *Backend) PlainOf(p *Pod) (Plain, bool) {
	if p == nil || p.node == nil {
		return Plain{}, false
	}
	n, r := p.node, &p.node.pods[p.slot]
	return r.meters, n.up && n.freezes == 0 && n.served == units.Whole && r.since <= b.Latest()-b.window
}

// PlainUsage is the latest sample of each pod that has these meters.
func (b *Backend) PlainUsage(meters Plain) load.Amounts {
	at := b.Latest()
	return load.Amounts{meters[load.CPU].sharedMean(at-b.window, at), meters[load.Memory].sharedMean(at-b.window, at)}
}

// OnChange calls tell once, when what PlainOf has said of the pod may have ceased to hold.
func (b *Backend) OnChange(p *Pod, tell func()) {
	p.onChange, b.followed = append(p.onChange, tell), true
}

func (p *Pod) changed() {
	for _, tell := range p.onChange {
		tell()
	}
	p.onChange = nil
}

func (b *Backend) podsChanged(n *Node) {
	for i := 0; b.followed && i < len(n.pods); i++ {
		n.pods[i].changed()
	}
}
