package autoscaler

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tellOfUnhelped says, of each class that no option takes, what each group holds against it.
func (a *autoscaler) tellOfUnhelped(w *weighing) {
	helped := map[*class]bool{}
	for _, o := range w.options {
		for _, c := range o.classes {
			helped[c] = true
		}
	}
	for _, c := range w.classes {
		if c.weighedAt, c.weighedAsOf = a.Clock.Now(), a.up.barChanges; helped[c] {
			c.told = verdict{}
		} else if why := a.whyUnhelped(c, w); why != c.told {
			c.told, c.toldOf = why, c.pods[0].UID
			a.Observer.Decided(Decision{Kind: NoScaleUp, Pod: client.ObjectKeyFromObject(c.pods[0]), Reason: why.reason, Message: why.message})
		}
	}
}

func (a *autoscaler) whyUnhelped(c *class, w *weighing) verdict {
	groups, reason := c.groups, "NoGroupFits"
	if len(groups) == 0 {
		groups = a.groups
	}
	var order []string
	byObstacle := map[string][]*group{}
	for _, g := range groups {
		obstacle := a.up.estimates[g].misfits[c]
		if obstacle == "" && g.template.model != nil {
			obstacle = refusal(c.pods[0], g.template.node)
		}
		if obstacle == "" {
			obstacle, reason = cmp.Or(a.barred(g, w), "the pod would fit on none of its new nodes"), "GroupsUnavailable"
		}
		if byObstacle[obstacle] == nil {
			order = append(order, obstacle)
		}
		byObstacle[obstacle] = append(byObstacle[obstacle], g)
	}
	const mostListed = 4
	var parts []string
	for _, obstacle := range order[:min(len(order), mostListed)] {
		parts = append(parts, listGroups(byObstacle[obstacle])+": "+obstacle)
	}
	return verdict{reason, strings.Join(parts, "; ")}
}

func listGroups(groups []*group) string {
	if len(groups) == 1 {
		return groups[0].Ref.String()
	}
	return fmt.Sprintf("%v and %d more", groups[0].Ref, len(groups)-1)
}

// noteBars numbers the present reasons why groups cannot grow, and tells whether none can.
func (a *autoscaler) noteBars(w *weighing) {
	u, bars := &a.up, []string{strconv.FormatUint(a.up.models, 10)}
	for _, g := range a.groups {
		bars = append(bars, a.barred(g, w))
	}
	if !slices.Equal(bars, u.bars) {
		u.bars, u.barChanges = bars, u.barChanges+1
	}
	w.allBarred = !slices.Contains(bars, "")
}

// isHopeless tells whether a class that nothing could help need not be weighed again yet.
func (a *autoscaler) isHopeless(c *class, w *weighing) bool {
	return c.told.reason != "" && c.weighedAsOf == a.up.barChanges && (w.allBarred || a.Clock.Now().Sub(c.weighedAt) < hopelessPeriod)
}
