package fleet

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Allocatable is what the pool's next node will offer, or nil if it can make none.
func (p *Pool) Allocatable() corev1.ResourceList {
	if len(p.Groups) == 0 {
		return nil
	}
	return p.cluster.shapes[p.Groups[0].Template()].allocatable
}

// Price is that of a node's machine, if it has one.
func (c *Cluster) Price(node string) (compute.Price, bool) {
	if n := c.nodes[node]; n != nil && n.shape.price != nil {
		return *n.shape.price, true
	}
	return 0, false
}
