package nodelife

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/nodestate"
	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/loop"
)

const excludeFromDisruption = "node.kubernetes.io/exclude-disruption"

// zones gives unready nodes their NoExecute taints, at a rate that depends on how
// much of their zone is down.
type zones struct {
	*cluster
	byName map[zoneName]*zone
	all    []*zone
	// troubled holds the nodes that are not ready, or still have such a taint.
	troubled map[string]struct{}
	// mistainted holds those of them that do not have the taint which their state calls for.
	mistainted map[string]struct{}
	check      *loop.Queue[struct{}]
	tainting   *loop.Queue[*zone]
}

type zoneName struct{ region, zone string }

type zone struct {
	ready, unready int
	rate           units.Fraction
	nextTaint      time.Duration
	waiting        []string
	isWaiting      map[string]bool
}

func startZones(c *cluster) {
	z := &zones{cluster: c, byName: map[zoneName]*zone{}, troubled: map[string]struct{}{}, mistainted: map[string]struct{}{}}
	z.check = loop.NewQueue(c.loop, func(struct{}) { z.checkAll() })
	z.tainting = loop.NewQueue(c.loop, z.taintNext)
	c.nodes.Observe(func(old, node *corev1.Node) {
		before := len(z.troubled)
		z.count(old, -1)
		z.count(node, 1)
		if before+len(z.troubled) > 0 {
			z.check.AddAfter(struct{}{}, z.untilCheck(0))
		}
	})
}

func (z *zones) zoneOf(node *corev1.Node) *zone {
	name := zoneName{
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaRegion], node.Labels[corev1.LabelTopologyRegion]),
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaZone], node.Labels[corev1.LabelTopologyZone]),
	}
	if z.byName[name] == nil {
		z.byName[name] = &zone{rate: z.NodeEvictionRate, isWaiting: map[string]bool{}}
		z.all = append(z.all, z.byName[name])
	}
	return z.byName[name]
}

func (z *zones) count(node *corev1.Node, n int) {
	if node == nil {
		return
	}
	if delete(z.troubled, node.Name); n > 0 && (!nodestate.Ready(node) || presentTaint(node) != "") {
		z.troubled[node.Name] = struct{}{}
	}
	if delete(z.mistainted, node.Name); n > 0 && wantedTaint(node) != presentTaint(node) {
		z.mistainted[node.Name] = struct{}{}
	}
	if _, excluded := node.Labels[excludeFromDisruption]; excluded {
		return
	}
	if nodestate.Ready(node) {
		z.zoneOf(node).ready += n
	} else {
		z.zoneOf(node).unready += n
	}
}

func wantedTaint(node *corev1.Node) string {
	switch nodestate.Status(node, corev1.NodeReady) {
	case corev1.ConditionFalse:
		return corev1.TaintNodeNotReady
	case corev1.ConditionUnknown:
		return corev1.TaintNodeUnreachable
	}
	return ""
}

func presentTaint(node *corev1.Node) string {
	for _, key := range [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if nodestate.HasTaint(node.Spec.Taints, key, corev1.TaintEffectNoExecute) {
			return key
		}
	}
	return ""
}

func (z *zones) checkAll() {
	// With every node silent, the fault more likely lies with the control plane.
	allDown := !slices.ContainsFunc(z.all, func(zone *zone) bool { return zone.ready > 0 })
	due := z.mistainted
	if allDown {
		due = z.troubled
	}
	for _, name := range slices.Sorted(maps.Keys(due)) {
		node := z.nodes.Get("", name)
		wanted, present := wantedTaint(node), presentTaint(node)
		if allDown {
			wanted = ""
		}
		switch zone := z.zoneOf(node); {
		case wanted == present:
		case present != "":
			z.setTaint(node, wanted)
		case !zone.isWaiting[name]:
			zone.isWaiting[name] = true
			zone.waiting = append(zone.waiting, name)
		}
	}
	for _, zone := range z.all {
		if allDown {
			z.setRate(zone, 0)
		} else {
			z.setRate(zone, z.rateOf(zone))
		}
		z.tainting.Add(zone)
	}
}

func (z *zones) rateOf(zone *zone) units.Fraction {
	size := zone.ready + zone.unready
	unhealthy := zone.unready > 2 && int64(zone.unready)*int64(units.Whole) >= int64(z.UnhealthyZoneThreshold.Fraction)*int64(size)
	switch {
	case !unhealthy || zone.ready == 0:
		return z.NodeEvictionRate
	case size > z.LargeClusterSizeThreshold:
		return z.SecondaryNodeEvictionRate
	}
	return 0
}

// setRate changes a zone's limiter. One that had no token to spare starts empty.
func (z *zones) setRate(zone *zone, rate units.Fraction) {
	if now := z.loop.Elapsed(); rate != zone.rate && rate > 0 && (zone.rate == 0 || zone.nextTaint > now) {
		zone.nextTaint = now + interval(rate)
	}
	zone.rate = rate
}

func interval(rate units.Fraction) time.Duration {
	return time.Second * time.Duration(units.Whole) / time.Duration(rate)
}

func (z *zones) taintNext(zone *zone) {
	for zone.rate > 0 && len(zone.waiting) > 0 {
		name := zone.waiting[0]
		if node := z.nodes.Get("", name); node != nil && wantedTaint(node) != "" && presentTaint(node) == "" {
			if wait := zone.nextTaint - z.loop.Elapsed(); wait > 0 {
				z.tainting.AddAfter(zone, wait)
				return
			}
			zone.nextTaint = z.loop.Elapsed() + interval(zone.rate)
			z.setTaint(node, wantedTaint(node))
		}
		zone.waiting = zone.waiting[1:]
		delete(zone.isWaiting, name)
	}
}

// setTaint leaves the node with one of the two NoExecute taints, or with neither.
func (z *zones) setTaint(node *corev1.Node, key string) {
	z.nodes.Edit(node, func(node *corev1.Node) {
		taints := nodestate.WithoutTaint(node.Spec.Taints, corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute)
		taints = nodestate.WithoutTaint(taints, corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute)
		if key != "" {
			taints = append(taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(z.store.Timestamp())})
		}
		node.Spec.Taints = taints
	})
}
