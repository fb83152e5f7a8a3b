package census

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/record"
)

// WorkloadID names a top owner: a Deployment, never its ReplicaSet.
type WorkloadID struct{ Kind, Namespace, Name string }

// Key is NS/NAME, as the workloads figures have it.
func (id WorkloadID) Key() string { return id.Namespace + "/" + id.Name }

func (id WorkloadID) String() string { return id.Kind + "/" + id.Key() }

// Matches tells whether [[KIND/]NS/]NAME can mean this workload.
func (id WorkloadID) Matches(written string) bool {
	kind, key, _ := strings.Cut(written, "/")
	return written == id.Name || written == id.Key() || key == id.Key() && strings.EqualFold(kind, id.Kind)
}

type workload struct {
	id     WorkloadID
	key    string
	ref    record.Ref
	owners int
	tally  tally
	// entry is set while an object of the workload is stored.
	entry   *workloadEntry
	deleted bool
	// unreplaced are its evictions that no new pod has answered yet, oldest first.
	unreplaced []*Eviction
	changedAt  time.Duration
}

// workloadEntry is one key of the figures. Kinds that share a name share it.
type workloadEntry struct {
	desired, ready, updated, pending *figures.Count
	degraded                         figures.Integral
	workloads                        int
}

func (c *Cluster) declareWorkload(scope figures.Scope) *workloadEntry {
	e := &workloadEntry{
		desired: scope.At("desired").Count(), ready: scope.At("ready").Count(),
		updated: scope.At("updated").Count(), pending: scope.At("pending").Count(),
	}
	scope.At("secondsDegraded").Measure(func() (float64, error) { return e.degraded.Seconds(c.now()), nil })
	return e
}

func (c *Cluster) joinWorkload(id WorkloadID) *workload {
	w := c.workloads[id]
	if w == nil {
		w = &workload{id: id, key: id.Key(), ref: record.Workload(id.Key())}
		c.workloads[id], c.named[id.Name] = w, append(c.named[id.Name], w)
	}
	w.owners++
	return w
}

func (c *Cluster) leaveWorkload(w *workload) {
	if w.owners--; w.owners == 0 {
		delete(c.workloads, w.id)
		if c.named[w.id.Name] = slices.DeleteFunc(c.named[w.id.Name], func(other *workload) bool { return other == w }); len(c.named[w.id.Name]) == 0 {
			delete(c.named, w.id.Name)
		}
	}
}

func (c *Cluster) addToWorkload(w *workload, sign int64, delta tally) {
	w.closeUnwanted(c.now())
	w.changedAt = c.now()
	var before tally
	if w.entry != nil {
		before = w.tally.shown()
	}
	if w.tally = w.tally.plus(sign, delta); w.entry == nil && w.tally.objects > 0 {
		w.entry = c.entries.At(w.key)
		w.entry.workloads++
	}
	if w.entry == nil {
		return
	}
	change, e := w.tally.shown().plus(-1, before), w.entry
	e.desired.Add(change.desired)
	e.ready.Add(change.ready)
	e.updated.Add(change.updated)
	e.pending.Add(change.pending)
	e.degraded.Set(c.now(), min(1, max(0, e.desired.Value()-e.ready.Value())))
	if w.tally.objects == 0 {
		w.entry, w.deleted = nil, true
		w.endUnreplaced(c.now())
		if e.workloads--; e.workloads == 0 {
			c.entries.Remove(w.key)
		}
	}
}

// shown is the workload's part in its entry.
func (t tally) shown() tally {
	if t.objects == 0 {
		return tally{}
	}
	if t.deployments > 0 {
		t.desired, t.updated = t.deploymentDesired, t.deploymentUpdated
	}
	// A stray that serves is left alone by its DaemonSet, so it is no surplus.
	kept := min(t.strays, max(0, t.ready-t.desired))
	t.desired, t.updated = t.desired+kept, t.updated+kept
	return t
}

// WorkloadOf returns the top owner of a stored pod, if it has one.
func (c *Cluster) WorkloadOf(pod *corev1.Pod) (WorkloadID, bool) {
	if p := c.pods.Get(pod); p != nil && p.owner != nil {
		return p.owner.workload.id, true
	}
	return WorkloadID{}, false
}

// Resolve finds the one workload that [[KIND/]NS/]NAME means, among those stored
// now and any that are known to come later.
func (c *Cluster) Resolve(written string, later ...WorkloadID) (WorkloadID, error) {
	stored := func(workloads iter.Seq[*workload]) []WorkloadID {
		ids := slices.Clone(later)
		for w := range workloads {
			if w.entry != nil && !slices.Contains(later, w.id) {
				ids = append(ids, w.id)
			}
		}
		return ids
	}
	var found WorkloadID
	var matches, names []string
	for _, id := range stored(slices.Values(c.named[written[strings.LastIndexByte(written, '/')+1:]])) {
		if id.Matches(written) && !slices.Contains(matches, id.String()) {
			found, matches = id, append(matches, id.String())
		}
	}
	if len(matches) == 1 {
		return found, nil
	}
	if slices.Sort(matches); len(matches) > 1 {
		return WorkloadID{}, fmt.Errorf("workload %q is ambiguous; write %s", written, strings.Join(matches, " or "))
	}
	for _, id := range stored(maps.Values(c.workloads)) {
		names = append(names, []string{id.Name, id.Key(), id.String()}[min(2, strings.Count(written, "/"))])
	}
	return WorkloadID{}, source.Unknown("workload", written, names)
}
