package kernel_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// diary notes what ran, and when.
type diary struct {
	*kernel.Kernel
	lines []string
}

func newDiary(t *testing.T) *diary {
	d := &diary{Kernel: kernel.New(time.Unix(0, 0))}
	t.Cleanup(d.Close)
	return d
}

func (d *diary) note(what string) { d.lines = append(d.lines, fmt.Sprint(d.Elapsed(), " ", what)) }

func (d *diary) noting(what string) func() { return func() { d.note(what) } }

func TestOrderWithinAnInstant(t *testing.T) {
	d := newDiary(t)
	d.After(time.Second, func() {
		d.note("first timer")
		d.Soon(d.noting("soon"))
		d.Flush(d.noting("flush"))
	})
	d.After(time.Second, d.noting("second timer"))
	d.After(time.Second, d.noting("stopped")).Stop()
	d.AtStart(time.Second, 1, d.noting("event 1"))
	d.AtStart(time.Second, 0, d.noting("event 0"))
	require.NoError(t, d.RunUntil(2*time.Second, d.noting("quiet")))
	assert.Equal(t, []string{
		"0s quiet", "1s event 0", "1s event 1", "1s first timer", "1s flush", "1s second timer", "1s soon", "1s quiet", "2s quiet",
	}, d.lines)
}

func TestTimersFireSorted(t *testing.T) {
	k, draws := kernel.New(time.Time{}), draw.New(1).Fresh("test", "")
	var planned, fired []time.Duration
	for range 1000 {
		at := time.Duration(draws.IntN(300))
		planned = append(planned, at)
		k.At(at, func() { fired = append(fired, k.Elapsed()) })
	}
	require.NoError(t, k.RunFor(time.Second))
	slices.Sort(planned)
	assert.Equal(t, planned, fired)
}

func TestTimeNeverGoesBack(t *testing.T) {
	k := kernel.New(time.Time{})
	k.After(time.Minute, func() { k.At(time.Second, func() { t.Error("it ran in the past") }) })
	assert.Equal(t, &kernel.BackwardsError{Now: time.Minute, Due: time.Second}, k.RunFor(time.Hour))
}

func TestParallelKeepsItsLimit(t *testing.T) {
	d := newDiary(t)
	d.Start("lister", func(ctx context.Context) {
		if assert.NoError(t, d.Parallel(ctx, 10, 30, func(ctx context.Context, _ int) { assert.NoError(t, d.Sleep(ctx, 2*time.Second)) })) {
			d.note("done")
		}
	})
	require.NoError(t, d.RunFor(time.Minute))
	assert.Equal(t, []string{"6s done"}, d.lines)
}

func TestSignal(t *testing.T) {
	d := newDiary(t)
	signal := d.NewSignal()
	signal.Notify()
	d.Start("waiter", func(ctx context.Context) {
		for range 3 {
			if assert.NoError(t, signal.Wait(ctx, time.Minute)) {
				d.note("woke")
			}
		}
	})
	d.After(time.Second, signal.Notify)
	require.NoError(t, d.RunFor(time.Hour))
	assert.Equal(t, []string{"0s woke", "1s woke", "1m1s woke"}, d.lines)
}

func TestStopEndsEveryCoroutine(t *testing.T) {
	d := newDiary(t)
	process := d.Start("controller", func(ctx context.Context) {
		d.Go(ctx, func(ctx context.Context) { d.note(fmt.Sprint("child: ", d.Sleep(ctx, control.Forever))) })
		defer d.note("unwound")
		for {
			_ = d.Sleep(ctx, time.Hour) // it ignores being stopped
		}
	})
	d.After(time.Second, process.Stop)
	require.NoError(t, d.RunFor(time.Minute))
	assert.Equal(t, []string{"1s unwound", "1s child: context canceled"}, d.lines)
}

func TestPanicNamesTheProcess(t *testing.T) {
	d := newDiary(t)
	d.Start("mine", func(context.Context) { panic([]string{"oops"}) })
	assert.EqualError(t, d.Drain(), "mine panicked: [oops]")
}

func TestPollEndsAnEndlessInstant(t *testing.T) {
	k, enough := kernel.New(time.Time{}), errors.New("enough")
	var again func()
	again = func() { k.Soon(again) }
	again()
	k.Poll(func() error { return enough })
	assert.Equal(t, enough, k.Drain())
}
