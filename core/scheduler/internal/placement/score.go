package placement

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
	"github.com/fleetsim/fleetsim/core/scheduler/profile"
)

const maxScore = 100

// levelScorers are the scorers that tell few kinds of node apart. Each returns
// scores from 0 to 100; a node that it leaves out scores 0.
var levelScorers = [...]struct {
	plugin profile.Plugin
	score  func(*Attempt, nodeset.Set) nodeset.Levels
}{
	{profile.PodTopologySpread, (*Attempt).scoreSpread}, // first, as it tends to have the most levels
	{profile.TaintToleration, (*Attempt).scoreTaints},
	{profile.NodeAffinity, (*Attempt).scoreNodeAffinity},
	{profile.InterPodAffinity, (*Attempt).scoreAffinity},
	{profile.ImageLocality, (*Attempt).scoreImages},
}

// Choice is the node that an attempt picked.
type Choice struct {
	Node     string
	Feasible int
	// Score is the winning total, and Tied how many nodes had it. Both are 0 if no
	// scoring was needed.
	Score int64
	Tied  int
}

// Choose picks among the feasible nodes, of which there must be one.
func (a *Attempt) Choose() Choice {
	feasible := a.sieve.open
	choice := Choice{Feasible: feasible.Len()}
	switch nominated := a.pod.nominated; {
	case nominated != nil && feasible.Has(nominated.slot):
		choice.Node = nominated.name
	case choice.Feasible == 1:
		choice.Node = a.draw(a.pod, feasible, 1).name
	default:
		var best nodeset.Set
		best, choice.Score = a.best(feasible)
		choice.Tied = best.Len()
		choice.Node = a.draw(a.pod, best, choice.Tied).name
	}
	return choice
}

// best finds the nodes with the top total. A total is a node's own score plus its
// level's, so levels are searched from the top until none below can catch up.
func (a *Attempt) best(feasible nodeset.Set) (nodeset.Set, int64) {
	own, levels := a.resourceScores(feasible), a.arena.Flat(feasible)
	for _, scorer := range levelScorers {
		levels = a.arena.Sum(levels, a.weighted(scorer.plugin, scorer.score, feasible))
	}
	slices.SortFunc(levels, func(x, y nodeset.Level) int { return cmp.Compare(y.Value, x.Value) })

	ratings, leaders := make([]*rating, 0, 4), a.arena.Copy(feasible)
	for _, e := range a.extensions {
		if e.Score != nil {
			ratings = append(ratings, a.rate(e, feasible))
		}
	}
	if len(ratings) > 0 {
		a.keepContenders(leaders, own, levels, ratings)
		levels = slices.DeleteFunc(levels, func(level nodeset.Level) bool { return level.Nodes.Keep(leaders).Empty() })
	}
	for _, r := range ratings {
		own = a.arena.Plus(own, r.scores(&a.arena, leaders))
	}
	lead := own.KeepHighest(leaders)
	best, top := nodeset.Set(nil), int64(-1)
	for _, level := range levels {
		total := int64(level.Value) + lead
		if total < top {
			break
		}
		if level.Nodes.Meets(leaders) {
			level.Nodes.Keep(leaders)
		} else {
			total = int64(level.Value) + own.KeepHighest(level.Nodes)
		}
		if total > top {
			best, top = level.Nodes, total
		} else if total == top {
			best.Join(level.Nodes)
		}
	}
	return best, top
}

// keepContenders drops the nodes that one extension alone puts further behind than
// all the scorers together put some other node.
func (a *Attempt) keepContenders(nodes nodeset.Set, own *nodeset.Column, levels nodeset.Levels, ratings []*rating) {
	other := ratings[0].leader
	gap := own.KeepHighest(a.arena.Copy(nodes)) - own.Get(other) + int64(levels[0].Value-levels.At(other))
	for _, r := range ratings {
		gap += r.behind(other)
	}
	for _, r := range ratings {
		r.keepWithin(&a.arena, nodes, gap)
	}
}

func (a *Attempt) weighted(plugin profile.Plugin, score func(*Attempt, nodeset.Set) nodeset.Levels, nodes nodeset.Set) nodeset.Levels {
	weight := a.profile.Weights[plugin]
	if weight == 0 {
		return nil
	}
	levels := score(a, nodes)
	for i := range levels {
		levels[i].Value *= float64(weight)
	}
	return levels
}

// Scores gives each feasible node's weighted score from each plugin.
func (a *Attempt) Scores() map[string]map[string]int64 {
	feasible, shape := a.sieve.open, a.pod.template.shape
	scores := map[string]map[string]int64{}
	add := func(plugin string, score func(slot int) int64) {
		for slot := range feasible.All() {
			name := a.nodes[slot].name
			if scores[name] == nil {
				scores[name] = map[string]int64{}
			}
			scores[name][plugin] = score(slot)
		}
	}
	balance := func(slot int) int64 {
		return a.profile.Weights[profile.NodeResourcesBalancedAllocation] * shape.balanceScore(slot)
	}
	both := a.resourceScores(feasible)
	add(profile.NodeResourcesBalancedAllocation.String(), balance)
	add(profile.NodeResourcesFit.String(), func(slot int) int64 { return both.Get(slot) - balance(slot) })
	for _, scorer := range levelScorers {
		levels := a.weighted(scorer.plugin, scorer.score, feasible)
		add(scorer.plugin.String(), func(slot int) int64 { return int64(levels.At(slot)) })
	}
	for _, e := range a.extensions {
		if e.Score != nil {
			add(e.Name, a.rate(e, feasible).scores(&a.arena, feasible).Get)
		}
	}
	return scores
}

func (a *Attempt) scoreNodeAffinity(nodes nodeset.Set) nodeset.Levels {
	own := nodeAffinityOf(a.pod.object).PreferredDuringSchedulingIgnoredDuringExecution
	added := a.profile.AddedAffinity.PreferredDuringSchedulingIgnoredDuringExecution
	if len(own)+len(added) == 0 {
		return nil
	}
	levels := a.arena.Flat(nodes)
	for _, terms := range [][]corev1.PreferredSchedulingTerm{own, added} {
		for _, t := range terms {
			levels = a.arena.Raise(levels, nodeset.Level{Value: float64(t.Weight), Nodes: a.selectedByTerm(t.Preference)})
		}
	}
	return shareOfHighest(levels)
}

func shareOfHighest(levels nodeset.Levels) nodeset.Levels {
	_, highest := levels.Range()
	if highest <= 0 {
		return levels
	}
	return levels.Map(func(raw float64) float64 { return float64(maxScore * int64(raw) / int64(highest)) })
}
