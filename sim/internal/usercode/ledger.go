package usercode

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/figures"
	"github.com/fleetsim/fleetsim/sim/internal/world"
	"github.com/fleetsim/fleetsim/sim/kernel"
	"github.com/fleetsim/fleetsim/sim/record"
)

// ledger is what one reconciler has done in a cluster, over all its restarts.
type ledger struct {
	kernel                      *kernel.Kernel
	reconciles, errors, failing *figures.Count
	// lastErrors holds the objects whose latest reconcile failed.
	lastErrors map[store.Key]error

	working reconcile.Request
	busy    bool
	since   time.Duration
}

func newLedgers(c *world.Cluster) *figures.Keyed[*ledger] {
	ledgers := figures.NewKeyed(c.Figures.At("reconcilers"), func(s figures.Scope) *ledger {
		return &ledger{
			kernel: c.World.Kernel, lastErrors: map[store.Key]error{},
			reconciles: s.At("reconciles").Count(), errors: s.At("errors").Count(), failing: s.At("failing").Count(),
		}
	})
	c.World.AtEnd(func() {
		const longReconcile = time.Minute
		for name, l := range ledgers.All() {
			if l.busy && l.kernel.Elapsed()-l.since > longReconcile {
				c.Warn("%s began on %s at %v and never returned", reconcilerTitle(name), nameOf(l.working.NamespacedName), l.since)
			}
		}
	})
	c.Section(func() record.Section { return report(ledgers) })
	return ledgers
}

func nameOf(key store.Key) string { return strings.TrimPrefix(key.String(), "/") }

func (l *ledger) begin(request reconcile.Request) {
	l.working, l.busy, l.since = request, true, l.kernel.Elapsed()
	l.reconciles.Add(1)
}

// abandon ends a reconcile that a restart cut short.
func (l *ledger) abandon() { l.busy = false }

func (l *ledger) end(err error) {
	l.busy = false
	delete(l.lastErrors, l.working.NamespacedName)
	if err != nil {
		l.errors.Add(1)
		l.lastErrors[l.working.NamespacedName] = err
	}
	l.failing.Set(int64(len(l.lastErrors)))
}

func report(ledgers *figures.Keyed[*ledger]) record.Section {
	section := record.Section{Name: "reconcilers", Title: "Your reconcilers"}
	table := record.Table{Name: "reconcilers", Title: "Reconciles", Columns: []string{"reconciler", "reconciles", "errors", "failing"}}
	for name, l := range ledgers.All() {
		table.Add(record.Text(name), record.Int(l.reconciles.Value()), record.Int(l.errors.Value()), record.Int(l.failing.Value()))
		if failing := slices.SortedFunc(maps.Keys(l.lastErrors), store.CompareKeys); len(failing) > 0 {
			section.Findings = append(section.Findings, fmt.Sprintf("Reconciler %s ends with %d failing; for %s it says: %v.",
				name, len(failing), nameOf(failing[0]), l.lastErrors[failing[0]]))
		}
	}
	section.Tables = []record.Table{table}
	return section
}
