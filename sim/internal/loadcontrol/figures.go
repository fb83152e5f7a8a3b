package loadcontrol

import (
	"github.com/fleetsim/fleetsim/core/nodescore"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// declareFigures shows the status that the scorer last published.
func (c *cluster) declareFigures() {
	scope := c.Figures.At("nodeScorer")
	scope.At("scoredNodes").Measure(func() (float64, error) { return float64(c.gauges.Pool), nil })
	scope.At("largestDeduction").Maximum(func() (largest float64, _ error) {
		for _, object := range store.Of[nodescore.NodeScore](c.Store).List() {
			for node, idle := range object.Status.ResourceNodeScore.All() {
				if score, ok := object.Status.SchedulerNodeScore.Get(node); ok {
					largest = max(largest, float64(idle-score))
				}
			}
		}
		return largest, nil
	})
}
