package nodescore

import (
	"encoding/json"
	"maps"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
)

func TestEachWholePercentageScoresItself(t *testing.T) {
	allocatable := load.Amounts{3900, 100 << 30}
	for _, weights := range [][load.Resources]int64{{1, 0}, {0, 1}, {1, 1}, {700_000, 300_000}} {
		policy := Policy{Weights: weights}
		for idle := range int64(101) {
			used := load.Amounts{39 * (100 - idle), (100 - idle) << 30}
			score, _ := policy.idleScore(used, allocatable)
			assert.EqualValues(t, idle, score)
			if used.Add(load.Amounts{1, 1}, 1); idle > 0 {
				score, _ = policy.idleScore(used, allocatable)
				assert.EqualValues(t, idle-1, score, "a hair more is truncated")
			}
		}
	}
}

func TestScoreAgreesWithExactFractions(t *testing.T) {
	draws := draw.New(1).Fresh("score", "")
	for i := range 20_000 {
		var policy Policy
		var used, allocatable load.Amounts
		sum, weights := new(big.Rat), int64(0)
		for r := range load.Resources {
			// Small nodes make remainders that add up to a whole; large ones would overflow.
			allocatable[r] = 1 + int64(draws.IntN([]int{12, 1 << 52}[i%2]))
			used[r], policy.Weights[r] = int64(draws.IntN(int(allocatable[r])+1)), 1+int64(draws.IntN([]int{3, 1e12}[i%2]))
			idle := big.NewRat(allocatable[r]-used[r], allocatable[r])
			sum.Add(sum, idle.Mul(idle, big.NewRat(100*policy.Weights[r], 1)))
			weights += policy.Weights[r]
		}
		sum.Quo(sum, big.NewRat(weights, 1))
		score, _ := policy.idleScore(used, allocatable)
		require.EqualValues(t, new(big.Int).Quo(sum.Num(), sum.Denom()).Int64(), score, "%v of %v, by %v", used, allocatable, policy.Weights)
	}
}

func TestAResourceThatANodeLacksIsLeftOut(t *testing.T) {
	policy := Policy{Weights: [...]int64{1, 9}}
	score, ok := policy.idleScore(load.Amounts{250, 0}, load.Amounts{1000, 0})
	assert.True(t, ok)
	assert.EqualValues(t, 75, score)
}

func TestTheObjectIsPlainJSON(t *testing.T) {
	const text = `{"spec":{"cpu":{"weight":0,"evictThreshold":0.8}},"status":{"resourceNodeScore":{"a":53,"b":8},"nodeNeedEvict":{"cpu":{"b":0.92}}}}`
	var object NodeScore
	require.NoError(t, json.Unmarshal([]byte(text), &object))
	assert.Equal(t, Policy{Thresholds: [...]units.Fraction{800_000, NoThreshold}}, object.Spec.Policy())
	encoded, err := json.Marshal(object.DeepCopy())
	require.NoError(t, err)
	assert.JSONEq(t, text, string(encoded))
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"spec":{"cpu":{"evictThreshold":80}}}`), &object), "above 100%")
}

func TestAPublishedStatusNeverChanges(t *testing.T) {
	var nodes pool
	c, a, b := nodes.add("c"), nodes.add("a"), nodes.add("b")
	nodes.resourceScores.set(a, 1)
	nodes.resourceScores.set(c, 3)
	first := nodes.status().ResourceNodeScore
	nodes.resourceScores.set(c, 3)
	assert.Same(t, &first.values[0], &nodes.status().ResourceNodeScore.values[0], "an unchanged list is shared")

	nodes.remove(a)
	nodes.resourceScores.set(nodes.add("d"), 1)
	nodes.resourceScores.set(b, 2)
	second := nodes.status().ResourceNodeScore
	assert.Equal(t, map[string]int32{"a": 1, "c": 3}, maps.Collect(first.All()))
	assert.Equal(t, map[string]int32{"b": 2, "c": 3, "d": 1}, maps.Collect(second.All()))

	changes := map[string]int32{}
	second.changesFrom(first, func(node string, value int32) { changes[node] = value })
	assert.Equal(t, map[string]int32{"a": none, "b": 2, "d": 1}, changes, "d has the seat and the score that a had")
}
