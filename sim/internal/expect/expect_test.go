package expect_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/expect"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// judge plays ten minutes in which pods.pending is 1, but 4 for a millisecond at
// 2m; a/web has 10 of 10 ready, but 9 from 3m to 5m; b/db has none of 1 from 4m
// until it is deleted at 8m; and clock counts the seconds.
func judge(t *testing.T, expectation string) (record.Expectation, error) {
	t.Helper()
	doc, err := scenarios.Parse("s.yaml", []byte("duration: 10m\nexpect:\n  - "+expectation))
	require.NoError(t, err)
	scenario, err := doc.Scenario()
	if err != nil {
		return record.Expectation{}, err
	}
	k := kernel.New(time.Time{})
	root, scope := figures.New()
	pending := scope.At("pods", "pending").Count()
	scope.At("pods", "waitSeconds").Percentiles(func() []time.Duration { return nil })
	scope.At("clock").Measure(func() (float64, error) { return k.Elapsed().Seconds(), nil })
	workloads := figures.NewKeyed(scope.At("workloads"), func(s figures.Scope) [2]*figures.Count {
		return [2]*figures.Count{s.At("ready").Count(), s.At("desired").Count()}
	})
	web := workloads.At("a/web")
	web[0].Set(10)
	web[1].Set(10)
	pending.Set(1)
	k.At(time.Minute, func() { pending.Set(7); k.Soon(func() { pending.Set(1) }) })
	k.At(2*time.Minute, func() { pending.Set(4) })
	k.At(2*time.Minute+time.Millisecond, func() { pending.Set(1) })
	k.At(3*time.Minute, func() { web[0].Set(9) })
	k.At(4*time.Minute, func() { workloads.At("b/db")[1].Set(1) })
	k.At(5*time.Minute, func() { web[0].Set(10) })
	k.At(8*time.Minute, func() { workloads.Remove("b/db") })

	j, err := expect.New(scenario, k, root, func([]string) string { return "" })
	if err != nil {
		return record.Expectation{}, err
	}
	j.Begin()
	if err := k.RunUntil(10*time.Minute, j.Check); err != nil {
		return record.Expectation{}, err
	}
	require.Len(t, j.Verdicts(), 1)
	return j.Verdicts()[0], nil
}

func TestVerdicts(t *testing.T) {
	for expectation, failure := range map[string]string{
		`{that: pods.pending == 1}`:                                                                 "",
		`{always: pods.pending <= 4}`:                                                               "", // the 7 lasts no time
		`{always: pods.pending <= initial.pods.pending}`:                                            "at 2m: initial.pods.pending = 1, pods.pending = 4",
		`{always: pods.pending == 1, from: 3m}`:                                                     "",
		`{always: pods.pending == 1, until: 2m}`:                                                    "at 2m: pods.pending = 4",
		`{eventually: pods.pending == 4}`:                                                           "",
		`{eventually: pods.pending == 4, from: 3m, until: 4m}`:                                      "never true from 3m; at 4m: pods.pending = 1",
		`{always: clock < 100}`:                                                                     "at 1m45s: clock = 105",
		`{always: clock < 100, until: 101s}`:                                                        "at 1m41s: clock = 101",
		`{that: pods.waitSeconds.p99 < 5}`:                                                          "at 10m: pods.waitSeconds.p99 has no value: it is a percentile of nothing",
		`{that: 'workloads["a/wep"].ready > 0'}`:                                                    `at 10m: workloads["a/wep"] is missing: unknown key "a/wep"; did you mean "a/web"?`,
		`{always: 'workloads["b/db"].desired == 1', from: 4m}`:                                      `at 8m: workloads["b/db"] is missing: unknown key "b/db"; did you mean "a/web"?`,
		`{eventually: 'workloads["b/db"].desired == 1'}`:                                            "",
		`{always: '!("b/db" in workloads)'}`:                                                        "at 4m",
		`{that: 'workloads.all(k, workloads[k].ready > 0)'}`:                                        "",
		`{always: it.ready >= 0.9 * it.desired, forEach: workloads, where: 'key.startsWith("a/")'}`: "",
		`{always: it.ready / it.desired >= 0.9, forEach: workloads, until: 3m}`:                     "",
		`{that: 7 / 2 == 3}`:                                                                        "",
		`{that: pods.pending / 0.0 > 1}`:                                                            "at 10m: pods.pending = 1; division by zero",
		`{always: it.ready == it.desired, forEach: workloads}`:                                      `at 3m: workloads["a/web"].desired = 10, workloads["a/web"].ready = 9 (and 1 more)`,
		`{eventually: it.ready == it.desired, forEach: workloads, from: 3m}`:                        "never true from 3m; at 10m: b/db; it went away before the expression was true",
		`{that: it.ready > 0, forEach: workloads, where: 'key == "c/nothing"'}`:                     "at 10m: forEach is empty: where picks none of the 1 in workloads, such as a/web",
	} {
		verdict, err := judge(t, expectation)
		require.NoError(t, err, expectation)
		assert.Equal(t, failure, verdict.Message, expectation)
		assert.Equal(t, failure == "", verdict.Passed, expectation)
	}
}

func TestMistakesAreFoundBeforeRunning(t *testing.T) {
	for expectation, want := range map[string]string{
		`{that: pods.pendng == 0}`:                        `unknown figure "pendng"; did you mean "pending"?`,
		`{that: initial.pod.pending == 0}`:                `did you mean "pods"?`,
		`{that: 'workloads["x/y"].redy == 0'}`:            `did you mean "ready"?`,
		`{that: it.redy == 0, forEach: workloads}`:        `did you mean "ready"?`,
		`{that: it.ready == 0}`:                           "it needs forEach",
		`{that: pods.pending}`:                            "must be true or false",
		`{that: pods.pending + 1}`:                        "must be true or false",
		`{that: pods.pending = 0}`:                        "compare with ==",
		`{that: it > 0, forEach: pods.pending}`:           "must name a group",
		`{that: pods.pending == 0, at: 11m}`:              "beyond the duration of 10m",
		`{always: pods.pending == 0, at: 1m}`:             "use from and until",
		`{always: "true", that: "true"}`:                  "exactly one of",
		`{always: pods.pending < 9, from: 2m, until: 1m}`: "is before from",
	} {
		_, err := judge(t, expectation)
		require.ErrorContains(t, err, want, expectation)
		assert.ErrorContains(t, err, "s.yaml:3: ", expectation)
	}
}
