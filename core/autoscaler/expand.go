package autoscaler

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/units"
)

// choose narrows the options by each expander in turn, and draws among what is left.
func (a *autoscaler) choose(options []*option) (*option, verdict) {
	options = slices.Clone(options) // balancing needs the losers too
	total := len(options)
	why := because("OnlyOption", "no other group can take them")
	for _, name := range a.Config.Expander.Names() {
		if name == Random || len(options) == 1 {
			break
		}
		scores := make(map[*option]int64, len(options))
		for _, o := range options {
			scores[o] = a.score(name, o)
		}
		least := slices.Min(slices.Collect(maps.Values(scores)))
		if options = slices.DeleteFunc(options, func(o *option) bool { return scores[o] != least }); len(options) < len(scores) {
			why = because(name, "of %d groups it %s", total, merit(name, least))
		}
	}
	if len(options) == 1 {
		return options[0], why
	}
	if len(options) == total {
		why = because(Random, "it was drawn from %d groups", total)
	} else {
		why.message += fmt.Sprintf(", and was drawn from %d that tie", len(options))
	}
	return options[a.Draws.Stream("expander", "").IntN(len(options))], why
}

// score is lower for a better option.
func (a *autoscaler) score(expander string, o *option) int64 {
	switch expander {
	case LeastWaste:
		var waste int64
		for resource, each := range o.group.template.capacity {
			bought := each * int64(o.nodes)
			waste += millionths(bought-o.requests[resource], bought)
		}
		return waste
	case LeastNodes:
		return int64(o.nodes)
	case MostPods:
		return -int64(o.pods)
	case Priority:
		return -a.priorityOf(o.group)
	default:
		return a.priceScore(o)
	}
}

func merit(expander string, score int64) string {
	switch expander {
	case LeastWaste:
		return fmt.Sprintf("wastes least (%v of CPU and memory)", units.Fraction(score/2000*1000))
	case LeastNodes:
		return "needs the fewest nodes"
	case MostPods:
		return "takes the most pods"
	case Priority:
		return fmt.Sprintf("has the highest priority (%d)", -score)
	default:
		return "gives the most for its price"
	}
}

// priorityRule gives a priority to the groups whose id matches.
type priorityRule struct {
	priority int64
	pattern  *regexp.Regexp
}

// seeConfigMap passes over what cannot be read, as cluster-autoscaler does.
func (a *autoscaler) seeConfigMap(old, current *corev1.ConfigMap) {
	isOurs := func(m *corev1.ConfigMap) bool {
		return m != nil && m.Namespace == metav1.NamespaceSystem && m.Name == "cluster-autoscaler-priority-expander"
	}
	if isOurs(old) {
		a.up.priorities = nil
	}
	var patterns map[int64][]string
	if !isOurs(current) || yaml.Unmarshal([]byte(current.Data["priorities"]), &patterns) != nil {
		return
	}
	for _, priority := range slices.Backward(slices.Sorted(maps.Keys(patterns))) {
		for _, text := range patterns[priority] {
			if pattern, err := regexp.Compile(text); err == nil {
				a.up.priorities = append(a.up.priorities, priorityRule{priority, pattern})
			}
		}
	}
}

// priorityOf puts a group that has none below all that do.
func (a *autoscaler) priorityOf(g *group) int64 {
	if g.Priority != nil {
		return int64(*g.Priority)
	}
	for _, rule := range a.up.priorities {
		if rule.pattern.MatchString(g.Ref.GroupURL()) {
			return rule.priority
		}
	}
	return -math.MaxInt64
}

// worth is what resources cost an hour by cluster-autoscaler's reckoning. The
// conversions keep a CPU from fusing the steps, which would change the last bit.
func worth(amounts load.Amounts, gpus int64) float64 {
	const perCore, perGiB, perGPU = 0.033174, 0.004446, 0.7
	return float64(float64(amounts[load.CPU])/1000*perCore) + float64(float64(amounts[load.Memory])/(1<<30)*perGiB) + float64(float64(gpus)*perGPU)
}

// priceScore is what the nodes cost over what the pods are worth, in millionths.
// Nodes of another size than suits the cluster count as dearer, unless they are many.
func (a *autoscaler) priceScore(o *option) int64 {
	m := o.group.template.model
	gpus := m.node.Status.Capacity[miginfo.GPU]
	each := worth(m.capacity, gpus.Value())
	if o.group.Price != nil && o.group.Price() != nil {
		each = o.group.Price().USD()
	}
	unfitness := 1000.0
	if gpus.IsZero() {
		size, _ := slices.BinarySearch([]int{2, 6, 20, 60, 200}, len(a.nodes))
		ratio := float64(m.capacity[load.CPU]) / float64(int64(1000)<<size)
		unfitness = 1 + float64((max(ratio, 1/ratio)-1)*(1-math.Tanh(float64(o.nodes-1)/15)))
	}
	stabiliser := worth(load.Amounts{500, 500 << 20}, 0)
	return int64(math.Round(1e6 * unfitness * (float64(each*float64(o.nodes)) + stabiliser) / (worth(o.requests, o.gpus) + stabiliser)))
}
