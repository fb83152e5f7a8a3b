package tenantpool

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// The property tests repeat, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

var born = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

func newTestPod(ip string) *Pod { return newPod("ns", "p", ip, 8000, newWindow(4), born) }

var events = map[string]func(*Pod) error{
	"ip":             func(p *Pod) error { return p.setIP("10.0.0.8") },
	"take":           func(p *Pod) error { return p.take("newcomer", born) },
	"takeAgain":      func(p *Pod) error { return p.take("main", born) },
	"takeGuest":      func(p *Pod) error { return p.take("guest", born) },
	"takeUnnamed":    func(p *Pod) error { return p.take("", born) },
	"releaseMain":    func(p *Pod) error { return p.Release("main") },
	"releaseGuest":   func(p *Pod) error { return p.Release("guest") },
	"releaseOther":   func(p *Pod) error { return p.Release("stranger") },
	"startUnassign":  (*Pod).startUnassign,
	"finishUnassign": (*Pod).finishUnassign,
	"pending":        func(p *Pod) error { return p.goPending(born) },
	"inconsistent":   (*Pod).markInconsistent,
	"condemn":        (*Pod).condemn,
	"delete":         func(p *Pod) error { p.markDeleted(); return nil },
}

func podIn(t *testing.T, state State) *Pod {
	t.Helper()
	p := newTestPod("")
	for _, event := range map[State][]string{
		Unassigned: {"ip"}, Running: {"ip", "takeAgain"}, Sharing: {"ip", "takeAgain", "takeGuest"},
		ReadyUnassign: {"ip", "takeAgain", "releaseMain"}, Unassigning: {"inconsistent", "startUnassign"},
		LogicalError: {"inconsistent"}, NeedDelete: {"condemn"}, Deleted: {"delete"},
	}[state] {
		require.NoError(t, events[event](p))
	}
	require.Equal(t, state, p.State())
	return p
}

func TestEveryStateAndEvent(t *testing.T) {
	taken := map[string]State{"take": Running, "takeAgain": Running, "takeGuest": Running}
	allowed := map[State]map[string]State{
		Pending:       {"ip": Unassigned},
		Unassigned:    taken,
		Running:       {"take": Sharing, "takeGuest": Sharing, "releaseMain": ReadyUnassign},
		Sharing:       {"take": Sharing, "releaseMain": Running, "releaseGuest": Running},
		ReadyUnassign: {"take": Running, "takeAgain": Running, "takeGuest": Running, "startUnassign": Unassigning},
		Unassigning:   {"finishUnassign": Unassigned},
		LogicalError:  {"startUnassign": Unassigning},
	}
	for from := Pending; from <= Deleted; from++ {
		next := map[string]State{"ip": from, "delete": Deleted}
		if from != Deleted {
			next["pending"], next["inconsistent"], next["condemn"] = Pending, LogicalError, NeedDelete
		}
		maps.Copy(next, allowed[from])
		for name, event := range events {
			t.Run(from.String()+"/"+name, func(t *testing.T) {
				p := podIn(t, from)
				err := event(p)
				if to, ok := next[name]; ok {
					require.NoError(t, err)
					assert.Equal(t, to, p.State())
					assert.Equal(t, to == Running || to == Sharing, len(p.Tenants()) > 0)
				} else {
					require.Error(t, err)
					assert.Equal(t, podIn(t, from), p)
				}
			})
		}
	}
}

func TestRandomEventsKeepTenantsInOrderOfArrival(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, model := newTestPod("10.0.0.7"), []string{}
		name := rapid.SampledFrom([]string{"a", "b", "c", "d"})
		take := func(t *rapid.T) {
			if tenant := name.Draw(t, "tenant"); p.take(tenant, born) == nil {
				require.NotContains(t, model, tenant)
				model = append(model, tenant)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"take": take, "take more": take,
			"release": func(t *rapid.T) {
				tenant := name.Draw(t, "tenant")
				require.Equal(t, slices.Contains(model, tenant), p.Release(tenant) == nil)
				model = slices.DeleteFunc(model, func(other string) bool { return other == tenant })
			},
			"other": func(t *rapid.T) {
				event := rapid.SampledFrom([]string{"ip", "startUnassign", "finishUnassign", "pending", "inconsistent"}).Draw(t, "event")
				if _ = events[event](p); event == "pending" || event == "inconsistent" {
					model = model[:0]
				}
			},
			"": func(t *rapid.T) {
				require.Equal(t, model, append([]string{}, p.Tenants()...))
				require.Equal(t, len(model) == 1, p.State() == Running)
				require.Equal(t, len(model) > 1, p.State() == Sharing)
			},
		})
	})
}

func TestPendingIsTimedFromItsStart(t *testing.T) {
	p := newTestPod("")
	require.NoError(t, p.goPending(born.Add(time.Minute)))
	assert.Equal(t, born, p.PendingSince())
	require.NoError(t, p.setIP("10.0.0.7"))
	assert.Zero(t, p.PendingSince())
	assert.Equal(t, "10-0-0-7.ns.pod.cluster.local", p.DNSName())
	require.NoError(t, p.goPending(born.Add(time.Hour)))
	assert.Equal(t, born.Add(time.Hour), p.PendingSince())
}

func lentPod(t *testing.T, samples ...Sample) *Pod {
	t.Helper()
	p := podIn(t, Running)
	for _, sample := range samples {
		p.Window.Add(sample)
	}
	return p
}

func TestShareAndMergeTests(t *testing.T) {
	var config Config
	config.SetDefaults()
	cpu := func(millis ...int64) (samples []Sample) {
		for _, m := range millis {
			samples = append(samples, Sample{CPUMillis: m})
		}
		return samples
	}
	for name, c := range map[string]struct {
		samples      []Sample
		age          time.Duration
		share, merge Obstacle
	}{
		"at the merge limit":   {cpu(1600, 1600, 1600), 5 * time.Minute, NoObstacle, NoObstacle},
		"at the share limit":   {cpu(2400, 2400, 2400), time.Hour, NoObstacle, TooBusy},
		"a hair over":          {cpu(2400, 2400, 2401), time.Hour, TooBusy, TooBusy},
		"old samples drop out": {append([]Sample{{Missing: true}, {CPUMillis: 8000}}, cpu(0, 0, 0, 0)...), time.Hour, NoObstacle, NoObstacle},
		"too few samples":      {cpu(0, 0), time.Hour, InvalidWindow, InvalidWindow},
		"a missing sample":     {append(cpu(0, 0, 0), Sample{Missing: true}), time.Hour, InvalidWindow, InvalidWindow},
		"killed for memory":    {append(cpu(0, 0, 0), Sample{OOMKills: 1}), time.Hour, OutOfMemory, OutOfMemory},
		"new":                  {cpu(0, 0, 0), 59 * time.Second, CoolingDown, CoolingDown},
		"a minute old":         {cpu(0, 0, 0), time.Minute, NoObstacle, CoolingDown},
	} {
		p := lentPod(t, c.samples...)
		assert.Equal(t, c.share, p.mayShare(&config.Share, born.Add(c.age)).Obstacle, name)
		assert.Equal(t, c.merge, p.mayMerge(&config.Merge, born.Add(c.age)).Obstacle, name)
	}
	assert.Equal(t, "p uses 3000m of CPU, over the limit of 2400m", lentPod(t, cpu(3000, 3000, 3000)...).mayShare(&config.Share, born.Add(time.Hour)).String())
}

func TestShareChecksAndTakesInOneStep(t *testing.T) {
	var config Config
	config.SetDefaults()
	config.Share.WithoutMetrics, config.Share.MaxTenants = true, 3
	p := lentPod(t)
	for _, step := range []struct {
		tenant  string
		minutes time.Duration
		want    Obstacle
	}{{"a", 1, NoObstacle}, {"b", 1, CoolingDown}, {"a", 2, AlreadyThere}, {"b", 2, NoObstacle}, {"c", 9, Full}} {
		refusal, err := p.share(step.tenant, &config.Share, born.Add(step.minutes*time.Minute))
		require.NoError(t, err)
		assert.Equal(t, step.want, refusal.Obstacle, step)
	}
	assert.Equal(t, []string{"main", "a", "b"}, p.Tenants())
}

func TestANewMainTenantStartsWithAnEmptyWindow(t *testing.T) {
	p := lentPod(t, Sample{}, Sample{}, Sample{})
	require.True(t, p.Window.Valid())
	require.NoError(t, p.Release("main"))
	require.NoError(t, p.take("next", born))
	assert.False(t, p.Window.Valid())
}
