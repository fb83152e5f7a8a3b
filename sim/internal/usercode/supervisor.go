package usercode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Supervisor knows whose code is running in one run. It alone reads the real
// clock, and only to give up on code that does not return.
type Supervisor struct {
	code  Code
	seed  int64
	world *world.World
	// bubbled says that time.Now is testing/synctest's, and must be kept in step with the kernel.
	bubbled bool

	// mutex guards what the watchdog reads from another goroutine.
	mutex   sync.Mutex
	running activity
	changes uint64
}

// activity is a piece of a user's code at work. The zero value is the simulator's own.
type activity struct {
	who     string
	subject types.NamespacedName
	at      time.Duration
}

// Supervise returns the supervisor of one run.
func Supervise(code Code, seed int64) *Supervisor { return &Supervisor{code: code, seed: seed} }

const defaultPatience = 30 * time.Second

// Run calls simulate, inside bubble unless that is nil. If a user's code holds it up
// for longer than patience, Run fails and leaves it behind, as a goroutine cannot be killed.
func (s *Supervisor) Run(ctx context.Context, bubble func(func()), patience time.Duration, simulate func() error) error {
	if bubble == nil && len(s.code.Plugins)+len(s.code.Reconcilers)+len(s.code.Checks) == 0 {
		return simulate()
	}
	s.bubbled = bubble != nil
	done := make(chan error, 1)
	go s.contain(bubble, simulate, done)

	// Counting looks, not time, keeps a debugger's pause from being taken for a hang.
	const looks = 100
	patience = cmp.Or(patience, defaultPatience)
	ticker := time.NewTicker(max(patience/looks, time.Millisecond)) //nolint:forbidigo // see Supervisor
	defer ticker.Stop()
	for seen, stalled := uint64(0), 0; ; {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
		}
		running, changes := s.look()
		if stalled++; changes != seen || running.who == "" {
			seen, stalled = changes, 0
		}
		if stalled >= looks {
			failure := s.blame(running, fmt.Sprintf("has not returned in %v of real time, so it loops or hangs", patience))
			failure.Hung = true
			return failure
		}
		if stalled > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// contain sends exactly one result, however the goroutine ends.
func (s *Supervisor) contain(bubble func(func()), simulate func() error, done chan<- error) {
	var err error
	finished := false
	defer func() {
		// A bubble panics when all in it wait for ever. After the run, that is only a goroutine left behind.
		if value := recover(); !finished {
			running, _ := s.look()
			running.who = cmp.Or(running.who, "the run")
			err = s.blame(running, "ended its goroutine, as t.FailNow does")
			if value != nil {
				err = s.blame(running, fmt.Sprintf("waits for something that never comes (%v)", value))
			}
		}
		done <- err
	}()
	if bubble == nil {
		bubble = func(run func()) { run() }
	}
	bubble(func() {
		// A bubble's own goroutine may not be ended by runtime.Goexit, and a user's code can call that.
		var ended sync.WaitGroup
		ended.Go(func() { err, finished = simulate(), true })
		ended.Wait()
	})
}

func (s *Supervisor) look() (activity, uint64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.running, s.changes
}

func (s *Supervisor) switchTo(next activity) (previous activity) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	previous, s.running = s.running, next
	s.changes++
	return previous
}

// killed is the panic that ends code which goes on after its controller was stopped.
type killed struct{}

// call runs a piece of a user's code.
func (s *Supervisor) call(who string, subject types.NamespacedName, code func()) {
	s.advanceBubble()
	current := activity{who, subject, s.world.Kernel.Elapsed()}
	previous := s.switchTo(current)
	defer func() {
		if value := recover(); value == (killed{}) {
			s.switchTo(previous)
		} else if value != nil {
			failure := s.blame(current, fmt.Sprint("panicked: ", value))
			failure.Stack = string(debug.Stack())
			s.world.Kernel.Fail(failure)
			panic(value)
		}
	}()
	code()
	s.switchTo(previous)
}

func (s *Supervisor) blame(culprit activity, what string) *custom.Failure {
	return &custom.Failure{
		Who: culprit.who, Subject: nameOf(culprit.subject),
		What: what, Seed: s.seed, At: culprit.at,
	}
}

// Explain turns the error that ended a run into a *custom.Failure, if a user's code caused it.
func (s *Supervisor) Explain(err error) error {
	if err == nil || s.world == nil {
		return err
	}
	k := s.world.Kernel
	if failure, ok := errors.AsType[*custom.Failure](k.Err()); ok {
		return failure
	}
	if overrun, ok := errors.AsType[*store.LimitError](k.Err()); ok {
		for _, reconciler := range s.code.Reconcilers {
			if reconciler.Name == overrun.Writer {
				return s.blame(activity{who: reconcilerTitle(reconciler.Name), at: k.Elapsed()}, "loops: "+overrun.Error())
			}
		}
	}
	return err
}

// ahead is how far time.Now is past the kernel, which a user's time.Sleep brings about.
func (s *Supervisor) ahead() time.Duration {
	if !s.bubbled {
		return 0
	}
	return time.Since(s.world.Kernel.Now()) //nolint:forbidigo // in a bubble, this clock is virtual
}

func (s *Supervisor) advanceBubble() {
	if ahead := s.ahead(); ahead < 0 {
		time.Sleep(-ahead) //nolint:forbidigo // in a bubble, this clock is virtual
	}
}

// catchUp lets the world live through the time that a user's code has slept.
func (s *Supervisor) catchUp(ctx context.Context) error {
	k := s.world.Kernel
	for ahead := s.ahead(); ahead > 0; ahead = s.ahead() {
		paused := s.switchTo(activity{})
		if err := k.Sleep(ctx, ahead); err != nil {
			s.switchTo(paused)
			return err
		}
		paused.at = k.Elapsed()
		s.switchTo(paused)
	}
	return ctx.Err()
}

// checkEpoch refuses a start that time.Now cannot reach, as a bubble's clock only goes forward.
func (s *Supervisor) checkEpoch() error {
	if bubbleEpoch := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC); s.bubbled && s.world.Kernel.Epoch().Before(bubbleEpoch) {
		return errors.New("a virtual time.Now needs a startTime in 2000 or later")
	}
	return nil
}
