package haplacement_test

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/scheduler"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/scenarios/sharedtest"
)

type operatorCase struct {
	Name, TopologyKey, Error string
	Component                tidbapi.Component
	Replicas                 int32
	Candidates, OtherNodes   map[string]string
	Placed                   map[string][]int
	Failed                   []int
	DeleteSlots              json.RawMessage
	ClaimBound               bool
	Want                     []string
}

func (c operatorCase) fixture(t *testing.T) *fixture {
	f := newFixture(t, c.Component, c.Replicas-int32(len(c.Failed)), c.TopologyKey)
	for _, nodes := range []map[string]string{c.Candidates, c.OtherNodes} {
		for name, domain := range nodes {
			f.addNode(name, map[string]string{f.cluster.TopologyKey(): domain})
		}
	}
	for node, ordinals := range c.Placed {
		for _, ordinal := range ordinals {
			f.add(f.pod(ordinal, node))
		}
	}
	failures := map[string]tidbapi.Failure{}
	for _, ordinal := range c.Failed {
		failures[strconv.Itoa(ordinal)] = tidbapi.Failure{PodName: f.cluster.PodName(c.Component, ordinal), MemberDeleted: true}
	}
	f.cluster.Status.PD.FailureMembers, f.cluster.Status.TiKV.FailureStores = failures, failures
	if c.DeleteSlots != nil {
		f.cluster.Annotations[string(c.Component)+".tidb.pingcap.com/delete-slots"] = string(c.DeleteSlots)
	}
	f.addClaim(0, map[bool]string{true: "disk"}[c.ClaimBound])
	return f
}

func TestTheOperatorsOwnCases(t *testing.T) {
	text, err := os.ReadFile(sharedtest.Path(t, "cases/ha.json"))
	require.NoError(t, err)
	var cases []operatorCase
	require.NoError(t, json.Unmarshal(text, &cases))
	require.Len(t, cases, 32)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			kept, err := c.fixture(t).bind(slices.Sorted(maps.Keys(c.Candidates))...)
			if c.Error != "" {
				require.ErrorContains(t, err, c.Error)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.Want, kept)
		})
	}
}

// zoned has the nodes a1, a2, b1 and c1, each in the zone of its letter.
func zoned(t *testing.T, component tidbapi.Component, replicas int32) *fixture {
	f := newFixture(t, component, replicas, "zone")
	for _, name := range []string{"a1", "a2", "b1", "c1"} {
		f.addNode(name, map[string]string{"zone": name[:1], "disk-zone": name[:1]})
	}
	return f
}

func TestFewerThanThreeTiKVMayShareADomain(t *testing.T) {
	f := zoned(t, tidbapi.TiKV, 2)
	f.addNode("bare", nil)
	f.add(f.pod(1, "a1"))
	f.addClaim(0, "")
	kept, err := f.bind("a1", "b1", "bare")
	require.NoError(t, err)
	assert.Equal(t, []string{"a1", "b1"}, kept)
}

func TestAPodReturnsToTheOnlyDomainOfItsDisk(t *testing.T) {
	for name, c := range map[string]struct {
		reach   []string
		returns bool
	}{"zonal": {[]string{"a"}, true}, "regional": {[]string{"a", "b"}, false}} {
		t.Run(name, func(t *testing.T) {
			f := zoned(t, tidbapi.PD, 3)
			f.add(f.pod(1, "a1"))
			f.addClaim(0, "disk")
			f.add(&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "disk"}, Spec: corev1.PersistentVolumeSpec{
				NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "disk-zone", Operator: corev1.NodeSelectorOpIn, Values: c.reach}},
				}}}},
			}})
			kept, err := f.bind("a1", "a2")
			if !c.returns {
				require.EqualError(t, err, "unable to schedule to topology: a (1 pd pods), max pods per topology: 1")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, []string{"a1", "a2"}, kept)
		})
	}
}

func TestASiblingOnAMissingNodeIsSkipped(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	f.add(f.pod(1, "gone"))
	f.add(f.pod(2, "a1"))
	f.addClaim(0, "")
	kept, err := f.bind("a2", "b1")
	require.NoError(t, err)
	assert.Equal(t, []string{"b1"}, kept)
}

func TestAnEmptyValueIsNoLabel(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	f.addNode("blank", map[string]string{"zone": ""})
	f.add(f.pod(1, "a1"))
	f.addClaim(0, "")
	_, err := f.bind("a2", "blank")
	require.EqualError(t, err, "unable to schedule to topology: a (1 pd pods), max pods per topology: 1")
}

func TestAMistypedKeyIsNamed(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	f.cluster.Annotations[tidbapi.TopologyKeyAnnotation] = "zoen"
	f.addClaim(0, "")
	_, err := f.bind("a1", "b1")
	require.ErrorContains(t, err, `no candidate node has the label "zoen"`)
}

func TestPreemptionCountsNominatedSiblings(t *testing.T) {
	f := zoned(t, tidbapi.PD, 3)
	waiting := f.pod(1, "")
	waiting.Status.NominatedNodeName = "a1"
	f.add(waiting)
	f.addClaim(0, "")
	kept, err := f.attempt(scheduler.ForPreemption, []string{"a1", "a2", "b1"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"b1"}, kept)
	assert.False(t, tidbapi.IsLocked(f.claim(0)))
}
