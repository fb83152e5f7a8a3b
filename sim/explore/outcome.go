package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// way is what two failures share if they are the same failure.
type way struct {
	kind, name string
	// which tells apart expectations of one name, and a panic from a loop.
	which string
}

type failure struct {
	way
	message, stack string
	// hung says that each repeat costs the whole patience, and leaves a goroutine behind.
	hung bool
}

// outcome is how a run failed, if it did.
type outcome struct{ failures []failure }

func (o outcome) failed() bool { return len(o.failures) > 0 }

func (o outcome) like(wanted failure) (failure, bool) {
	at := slices.IndexFunc(o.failures, func(f failure) bool { return f.way == wanted.way })
	if at < 0 {
		return failure{}, false
	}
	return o.failures[at], true
}

// judge reads the end of a run. Its only error is ctx's.
func judge(ctx context.Context, report *record.Report, err error) (outcome, error) {
	if ctx.Err() != nil {
		return outcome{}, ctx.Err()
	}
	if err != nil {
		return outcome{[]failure{failureOf(err)}}, nil
	}
	var o outcome
	for i, verdict := range report.Expectations {
		if !verdict.Passed {
			o.failures = append(o.failures, failure{
				way:     way{record.FailedExpectation, verdict.Name, fmt.Sprint(i)},
				message: fmt.Sprintf("%s (%s): %s", verdict.Name, verdict.Source, verdict.Message),
			})
		}
	}
	return o, nil
}

func failureOf(err error) failure {
	f := failure{way: way{kind: record.FailedRun}, message: err.Error()}
	if broken, ok := errors.AsType[*record.InvariantError](err); ok {
		f.way, f.stack = way{kind: record.BrokenInvariant, name: broken.Invariant}, broken.Stack
	}
	if code, ok := errors.AsType[*custom.Failure](err); ok {
		verb, _, _ := strings.Cut(code.What, " ")
		f.way, f.stack, f.hung = way{record.FailedCode, code.Who, verb}, code.Stack, code.Hung
	}
	return f
}
