package sim

import (
	"cmp"
	"context"
	"errors"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// blame gives a place to bad input that only the run has shown. The fakes and the
// controllers know no files, so it is the event's, the named object's or the scenario's.
func (r *run) blame(err error) error {
	_, placed := errors.AsType[*source.Error](err)
	_, broken := errors.AsType[*record.InvariantError](err)
	_, usersOwn := errors.AsType[*custom.Failure](err)
	failure := r.world.Kernel.Err()
	if placed || broken || usersOwn || failure == nil || !errors.Is(err, failure) ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	var origin source.Pos
	if r.systems != nil {
		origin = r.systems.intake.Origin(failure.Error())
	}
	pos := cmp.Or(r.world.FailedIn, origin, source.Pos{File: r.world.Scenario.File})
	return pos.Errorf("at %v: %w", units.Duration(r.world.Kernel.Elapsed()), err)
}
