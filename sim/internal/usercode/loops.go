package usercode

import (
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// loopCounter notices a reconciler that keeps virtual time from passing. Its
// methods describe the loop, or return "".
//
// Being woken often is no loop, as a thousand pods may change at one instant. Only
// a reconcile that can wake another counts: one that writes, or requeues at once.
type loopCounter struct {
	cluster *world.Cluster

	second   time.Duration
	byKey    map[reconcile.Request]int
	restless int

	revision uint64
	calls    int
	calledAt time.Duration
}

func (l *loopCounter) begin() { l.revision, l.calls = l.cluster.Store.Revision(), 0 }

func (l *loopCounter) end(request reconcile.Request, requeueAfter time.Duration) string {
	w := l.cluster.World
	if l.revision == l.cluster.Store.Revision() && (requeueAfter <= 0 || requeueAfter >= time.Second) {
		return ""
	}
	if second := w.Kernel.Elapsed().Truncate(time.Second); second != l.second || l.byKey == nil {
		l.second, l.byKey, l.restless = second, map[reconcile.Request]int{}, 0
	}
	l.byKey[request]++
	l.restless++
	switch limits := w.Scenario.Limits; {
	case limits.WritesPerSecond == 0:
	case l.byKey[request] > limits.WritesPerSecond:
		return fmt.Sprintf("loops: it wrote or requeued in more than %d reconciles of that object in one second; "+
			"stop the loop, or raise limits.writesPerSecond", limits.WritesPerSecond)
	case l.restless > l.budget():
		return fmt.Sprintf("loops: it wrote or requeued in more than %d reconciles in one second; "+
			"stop the loop, or raise limits.writesPerSecond", l.budget())
	}
	return ""
}

func (l *loopCounter) call() string {
	w := l.cluster.World
	if now := w.Kernel.Elapsed(); now != l.calledAt {
		l.calledAt, l.calls = now, 0
	}
	if l.calls++; l.calls <= l.budget() || w.Scenario.Limits.WritesPerSecond == 0 {
		return ""
	}
	return fmt.Sprintf("loops: it made more than %d calls in one reconcile with no time passing; "+
		"return with RequeueAfter to wait, or raise limits.writesPerSecond", l.budget())
}

// budget is enough to visit every object several times.
func (l *loopCounter) budget() int {
	return 100*l.cluster.World.Scenario.Limits.WritesPerSecond + 10*l.cluster.Store.Len()
}
