package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// errFailed is exit code 1. The command's output has already said what failed.
var errFailed = errors.New("failed")

// exitCode takes the gravest of joined errors.
func exitCode(err error) int {
	code := 0
	for _, problem := range problems(err) {
		_, broken := errors.AsType[*record.InvariantError](problem)
		switch {
		case errors.Is(problem, context.Canceled):
			return 130
		case broken:
			code = 3
		case errors.Is(problem, errFailed):
			code = max(code, 1)
		default:
			code = max(code, 2)
		}
	}
	return code
}

// problems takes joined errors apart.
func problems(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, problems(part)...)
	}
	return all
}

const mostComplaints = 20

// complain writes each problem to standard error, once.
func (a *app) complain(err error) {
	if errors.Is(err, context.Canceled) {
		fmt.Fprintln(a.stderr, "simulate: interrupted")
		return
	}
	said := map[string]bool{}
	for _, problem := range problems(err) {
		if errors.Is(problem, errFailed) || said[problem.Error()] {
			continue
		}
		if said[problem.Error()] = true; len(said) > mostComplaints {
			fmt.Fprintln(a.stderr, "simulate: and more problems")
			return
		}
		prefix := "simulate: "
		for line := range strings.Lines(problem.Error()) {
			if line = strings.TrimSpace(line); line != "" {
				fmt.Fprintln(a.stderr, prefix+reports.Printable(line))
				prefix = "  "
			}
		}
		if broken, ok := errors.AsType[*record.InvariantError](problem); ok && broken.Stack != "" {
			a.offerStack(broken.Stack)
		}
		if failure, ok := errors.AsType[*custom.Failure](problem); ok && failure.Stack != "" {
			a.offerStack(failure.Stack)
		}
	}
}

func (a *app) offerStack(stack string) {
	if os.Getenv("FLEETSIM_STACK") == "" {
		stack = "  set FLEETSIM_STACK=1 to see where\n"
	}
	fmt.Fprint(a.stderr, stack)
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(a.stderr, "warning:", reports.Printable(warning))
	}
}

func (a *app) warnOf(label string, warnings []string) {
	for _, warning := range warnings {
		a.warn(label + ": " + warning)
	}
}
