package placement

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// image is the nodes that report one image name.
type image struct {
	sizeBytes int64
	nodes     nodeset.Set
}

func (c *Cluster) indexImages(n *Node, in bool) {
	for _, reported := range n.object.Status.Images {
		for _, name := range reported.Names {
			held := c.images[name]
			if held == nil {
				held = &image{sizeBytes: reported.SizeBytes}
				c.images[name] = held
			}
			if held.nodes.Put(n.slot, in); !in && held.nodes.Empty() {
				delete(c.images, name)
			}
		}
	}
}

func (a *Attempt) scoreImages(nodes nodeset.Set) nodeset.Levels {
	if len(a.images) == 0 {
		return nil
	}
	const least, mostPerContainer = 23 << 20, 1000 << 20
	levels, most := a.arena.Flat(nodes), int64(0)
	for _, containers := range [][]corev1.Container{a.pod.object.Spec.InitContainers, a.pod.object.Spec.Containers} {
		for i := range containers {
			most += mostPerContainer
			if held := a.images[withTag(containers[i].Image)]; held != nil {
				share := float64(held.nodes.Len()) / float64(a.nodeCount)
				levels = a.arena.Raise(levels, nodeset.Level{Value: float64(int64(float64(held.sizeBytes) * share)), Nodes: held.nodes})
			}
		}
	}
	return levels.Map(func(bytes float64) float64 {
		return float64(maxScore * max(0, min(int64(bytes), most)-least) / (most - least))
	})
}

func withTag(name string) string {
	if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
		return name + ":latest"
	}
	return name
}
