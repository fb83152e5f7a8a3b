package multicluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/fleetsim/fleetsim/core/control"
)

// publication is what the exporter remembers of one service.
type publication struct {
	key   Key
	queue *control.Queue[Key]
	// written holds recent writes by instance id. Discovery lags behind them, so for
	// a while they count for more than it does.
	written map[string]write
	// inheritedUntil is when the writes of an earlier run of the controller must
	// have shown. Until then, the export's finalizer stays.
	inheritedUntil time.Time
}

type write struct {
	instance *instance // nil for a deregistration
	expires  time.Time
}

// inDoubt stands for an instance whose last operation had no known end. It differs
// from every real one, so the instance is written again.
var inDoubt = &instance{}

// publish registers what is new or changed, and then deregisters what is left over.
func (e *exporter) publish(ctx context.Context, p *publication, s *service) error {
	if err := e.directory.refresh(ctx, s, e.env.Clock.Now()); err != nil {
		return err
	}
	if e.properties.err != nil {
		return nil
	}
	wanted, held := e.wanted(p.key), e.held(p, s.listing)
	var changed, surplus []string
	for id, want := range wanted {
		if have := held[id]; have == nil || *have != *want {
			changed = append(changed, id)
		}
	}
	for id := range held {
		if wanted[id] == nil {
			surplus = append(surplus, id)
		}
	}
	registered, err := e.writeAll(ctx, p, s, changed, wanted)
	deregistered := 0
	// A full service only makes room by deregistering.
	if err == nil || is[*types.ResourceLimitExceeded](err) {
		var failure error
		deregistered, failure = e.writeAll(ctx, p, s, surplus, nil)
		err = cmp.Or(err, failure)
	}
	if registered+deregistered > 0 {
		e.observer.Exported(p.key, registered, deregistered)
	}
	if len(p.written) > 0 {
		p.queue.AddAfter(p.key, e.config.OperationTimeout.Std())
	}
	return err
}

// held is what Cloud Map is believed to hold from this cluster, by id.
func (e *exporter) held(p *publication, discovered *listing) map[string]*instance {
	held := map[string]*instance{}
	for _, one := range discovered.from(e.properties.cluster) {
		held[one.id] = one
	}
	now := e.env.Clock.Now()
	maps.DeleteFunc(p.written, func(_ string, w write) bool { return !now.Before(w.expires) })
	for id, w := range p.written {
		if held[id] = w.instance; w.instance == nil {
			delete(held, id)
		}
	}
	return held
}

// writeAll makes each of the ids as wanted, or absent, all at once. It returns how
// many succeeded, and the first failure.
func (e *exporter) writeAll(ctx context.Context, p *publication, s *service, ids []string, wanted map[string]*instance) (done int, err error) {
	if len(ids) == 0 {
		return 0, nil
	}
	slices.Sort(ids)
	operations, failures := make([]*string, len(ids)), make([]error, len(ids))
	stopped := e.env.Clock.Parallel(ctx, 0, len(ids), func(ctx context.Context, i int) {
		operations[i], failures[i] = e.directory.submit(ctx, s.id, ids[i], wanted[ids[i]])
		if failures[i] == nil {
			s.expires = time.Time{}
			failures[i] = e.directory.await(ctx, operations[i])
		}
	})
	if stopped != nil {
		return 0, stopped
	}
	expires := e.env.Clock.Now().Add(e.config.OperationTimeout.Std())
	for i, id := range ids {
		switch failure := failures[i]; {
		case failure == nil:
			p.written[id] = write{wanted[id], expires}
			done++
		case is[*types.InstanceNotFound](failure) && !p.justRegistered(id):
			p.written[id] = write{nil, expires}
		default:
			if operations[i] != nil {
				p.written[id] = write{inDoubt, expires}
			}
			err = cmp.Or(err, failure)
		}
	}
	return done, err
}

// justRegistered tells whether Cloud Map may deny an instance only because it has
// not propagated.
func (p *publication) justRegistered(id string) bool {
	recent := p.written[id].instance
	return recent != nil && recent != inDoubt
}
