package autoscaler

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/scheduler"
)

// option is what growing one group would do.
type option struct {
	group *group
	nodes int
	// pods counts those that the new nodes would take, and classes lists theirs.
	pods     int
	classes  []*class
	requests load.Amounts
	gpus     int64
}

// estimate is an option, and the question that it answers.
type estimate struct {
	model   *model
	limit   int
	demands []demand
	option  *option
	// misfits says why a new node would not take a class, and is empty for one that it would.
	misfits map[*class]string
}

type demand struct {
	class *class
	pods  int
}

func (a *autoscaler) estimateAll(trial scheduler.Trial, w *weighing) {
	demands := map[*group][]demand{}
	for _, c := range w.classes {
		for _, g := range a.groupsFor(c) {
			demands[g] = append(demands[g], demand{c, len(c.pods)})
		}
	}
	earlier := a.up.estimates
	a.up.estimates = make(map[*group]estimate, len(demands))
	for _, g := range a.groups {
		if demands[g] == nil {
			continue
		}
		// Packing a group that cannot grow onto no nodes still shows which pods it would not suit.
		e := estimate{model: g.template.model, limit: a.mostNewNodes(g, w), demands: demands[g]}
		if old := earlier[g]; old.answers(e) {
			e.option, e.misfits = old.option, old.misfits
		} else {
			e.option, e.misfits = pack(trial, g, e, old)
		}
		if a.up.estimates[g] = e; e.option.nodes > 0 {
			w.options = append(w.options, e.option)
		}
	}
}

// answers tells whether an earlier estimate still holds.
func (e estimate) answers(question estimate) bool {
	return e.model == question.model && e.limit == question.limit && slices.Equal(e.demands, question.demands) &&
		!slices.ContainsFunc(e.demands, func(d demand) bool { return !d.class.solitary })
}

// groupsFor lists the groups whose labels and taints let a class on.
func (a *autoscaler) groupsFor(c *class) []*group {
	if c.groupsAsOf != a.up.models {
		c.groups, c.groupsAsOf = nil, a.up.models
		for _, g := range a.groups {
			if g.template.model != nil && refusal(c.pods[0], g.template.node) == "" {
				c.groups = append(c.groups, g)
			}
		}
	}
	return c.groups
}

func (a *autoscaler) mostNewNodes(g *group, w *weighing) int {
	if a.barred(g, w) != "" {
		return 0
	}
	room, _ := a.clusterRoom(g, w)
	limit := min(room, cmp.Or(a.Config.MaxNodesPerScaleup, math.MaxInt))
	if a.Config.BalanceSimilarNodeGroups {
		return limit // its peers may take what it cannot
	}
	return min(limit, g.Max-g.target)
}

// packing is the new nodes of one group in a trial.
type packing struct {
	trial scheduler.Trial
	group *group
	names []string
	free  []load.Amounts
	// lastEmpty says that the newest node has no pod yet, so another would not help.
	lastEmpty bool
	limit     int
}

// pack fills new nodes with the largest pods first. It also says why a class fits on none.
func pack(trial scheduler.Trial, g *group, e, earlier estimate) (*option, map[*class]string) {
	defer trial.Checkpoint()()
	p := &packing{trial: trial, group: g, limit: e.limit}
	p.addNode()
	var classes []*class
	misfits := make(map[*class]string, len(e.demands))
	for _, d := range e.demands {
		why, known := earlier.misfits[d.class]
		if !known || !d.class.solitary || earlier.model != e.model {
			why = p.misfit(d.class.pods[0])
		}
		if misfits[d.class] = why; why == "" && e.limit > 0 {
			classes = append(classes, d.class)
		}
	}
	size := func(c *class) int64 {
		allocatable := g.template.allocatable
		return millionths(c.requests[load.CPU], allocatable[load.CPU]) + millionths(c.requests[load.Memory], allocatable[load.Memory])
	}
	slices.SortStableFunc(classes, func(a, b *class) int { return cmp.Compare(size(b), size(a)) })

	o := &option{group: g}
	for _, c := range classes {
		if placed := p.place(c); placed > 0 {
			o.pods, o.classes, o.gpus = o.pods+placed, append(o.classes, c), o.gpus+c.gpus*int64(placed)
			o.requests.Add(c.requests, int64(placed))
		}
	}
	if o.nodes = len(p.names); p.lastEmpty {
		o.nodes--
	}
	return o, misfits
}

// misfit says why the first new node, while empty, would refuse a pod.
func (p *packing) misfit(pod *corev1.Pod) string {
	alone := p.trial.Find(pod, scheduler.Only(p.names...))
	if needsWholeCluster(pod) {
		alone.Node = p.find(pod, p.names)
	}
	if alone.Node != "" {
		return ""
	}
	return "a new node would refuse the pod: " + cmp.Or(strings.Join(alone.Reasons, ", "), "a scheduler plugin rules it out")
}

func (p *packing) addNode() {
	p.names, p.lastEmpty = append(p.names, p.group.addTo(p.trial, p.group.upcoming+len(p.names))), true
	p.free = append(p.free, p.group.template.free)
}

// find returns one of the named nodes that would take the pod, or "".
func (p *packing) find(pod *corev1.Pod, names []string) string {
	if !needsWholeCluster(pod) {
		return p.trial.Find(pod, scheduler.Only(names...)).Node
	}
	if at := slices.IndexFunc(names, p.trial.Feasible(pod, nil).Has); at >= 0 {
		return names[at]
	}
	return ""
}

// place puts as many of a class's pods as it can on the first nodes that take them.
func (p *packing) place(c *class) (placed int) {
	for from := 0; placed < len(c.pods); {
		at := p.firstFit(c, c.pods[placed], from)
		if at < 0 && (p.lastEmpty || len(p.names) >= p.limit) {
			break
		}
		if at < 0 {
			p.addNode()
			from = len(p.names) - 1
			continue
		}
		p.trial.Assign(c.pods[placed], p.names[at])
		p.free[at].Add(c.requests, -1)
		placed, p.lastEmpty = placed+1, p.lastEmpty && at < len(p.names)-1
		// Only of a solitary pod is it sure that a node which refused one refuses the next.
		if from = 0; c.solitary {
			from = at
		}
	}
	return placed
}

// firstFit returns the index of a new node that takes the pod, or -1. Most are
// full, and arithmetic spares the filters those.
func (p *packing) firstFit(c *class, pod *corev1.Pod, from int) int {
	var roomy []string
	for at := from; at < len(p.names); at++ {
		switch free := p.free[at]; {
		case c.requests[load.CPU] > max(0, free[load.CPU]) || c.requests[load.Memory] > max(0, free[load.Memory]):
		case !c.solitary:
			roomy = append(roomy, p.names[at])
		case p.find(pod, p.names[at:at+1]) != "":
			return at
		}
	}
	if roomy == nil {
		return -1
	}
	return slices.Index(p.names, p.find(pod, roomy))
}

// millionths is part over whole, or 0 of nothing. The quotient of two floats is the same on every CPU.
func millionths(part, whole int64) int64 {
	if whole <= 0 {
		return 0
	}
	return int64(float64(part) * 1e6 / float64(whole))
}
