package tidb

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/tidbcluster"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// unsimulated are the fields of a spec that would change which pods there are.
var unsimulated = []string{"discovery", "pdms", "pump", "suspendAction", "ticdc", "tiproxy"}

// check notes what a new cluster leaves out or gets wrong.
func (s *system) check(cluster *tidbapi.TidbCluster) {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(cluster.Spec.Written), &fields) == nil {
		for _, name := range unsimulated {
			if _, ok := fields[name]; ok {
				s.World.Ignore("TidbCluster spec."+name, cluster.Key().String())
			}
		}
	}
	for _, component := range tidbapi.Components {
		var spec struct{ Replicas *int32 }
		if cluster.SpecOf(component) != nil && json.Unmarshal(fields[string(component)], &spec) == nil && spec.Replicas == nil {
			s.Warn("TidbCluster %s: spec.%s has no replicas, so it gets no pods", cluster.Key(), component)
		}
	}
	if cluster.Spec.PD == nil {
		s.World.Assume("a TidbCluster without PD joins one that always has quorum", cluster.Key().String())
	}
	for _, spec := range []*tidbapi.ComponentSpec{cluster.Spec.PD, cluster.Spec.TiKV} {
		if spec != nil && spec.Requests.Storage().IsZero() {
			s.World.Assume("a PD or TiKV that requests no storage gets "+tidbcluster.AssumedStorage, cluster.Key().String())
		}
	}
	s.checkSettings(cluster)
}

// checkStrays warns of a dump that has the operator's pods but not their TidbCluster.
func (s *system) checkStrays() {
	for _, set := range store.Of[appsv1.StatefulSet](s.Store).List() {
		component, ok := tidbapi.ComponentOf(set.Spec.Template.Labels)
		name := strings.TrimSuffix(set.Name, "-"+string(component))
		if ok && s.clusters.Get(set.Namespace, name) == nil {
			s.Warn("the pods of TidbCluster %s/%s are here but it is not, so the HA rule is off for them and nothing fails over; "+
				"add tidbclusters to the dump", set.Namespace, name)
		}
	}
}

func (s *system) recheck(old, cluster *tidbapi.TidbCluster) {
	if old.Generation != cluster.Generation || !maps.Equal(old.Annotations, cluster.Annotations) {
		s.checkSettings(cluster)
	}
}

func (s *system) checkSettings(cluster *tidbapi.TidbCluster) {
	objects := 0
	for _, component := range tidbapi.Components {
		if _, err := cluster.DeleteSlots(component); err != nil {
			s.Warn("TidbCluster %s: %v; as in the operator, no slot is deleted", cluster.Key(), err)
		}
		if objects += cluster.DesiredReplicas(component); component != tidbapi.TiDB {
			objects += 2 * cluster.DesiredReplicas(component) // a claim and a volume each
		}
		if limit := s.World.Scenario.Limits.Objects; objects > limit {
			s.World.Kernel.Fail(fmt.Errorf("TidbCluster %s: spec.%s.replicas is over the limit of %d live objects; raise limits.objects if that is meant",
				cluster.Key(), component, limit))
		}
	}
	if _, err := cluster.PDConfig(); err != nil {
		s.Warn("TidbCluster %s: %v; PD's defaults are used", cluster.Key(), err)
	}
	if key := cluster.Annotations[tidbapi.TopologyKeyAnnotation]; key != "" {
		// Nodes with the label may yet come, or may all go.
		s.World.Kernel.Soon(func() { s.anyNodeHas(key) })
		s.World.AtEnd(func() {
			if !s.anyNodeHas(key) {
				s.Warn("TidbCluster %s: no node has the label %q, which its annotation %s names", cluster.Key(), key, tidbapi.TopologyKeyAnnotation)
			}
		})
	}
}

// anyNodeHas tells whether a node has the label now, or had it when last asked.
func (s *system) anyNodeHas(label string) bool {
	if !s.knownKeys[label] {
		s.knownKeys[label] = slices.ContainsFunc(s.nodes.List(), func(node *corev1.Node) bool { return node.Labels[label] != "" })
	}
	return s.knownKeys[label]
}
