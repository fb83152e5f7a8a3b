package usercode

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetsim/fleetsim/fakes/kube/clients"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Judge adds the verdicts of the user's checks to the report of a run that reached its end.
func (s *Supervisor) Judge(ctx context.Context, report *record.Report) {
	if s.world.Kernel.Elapsed() < s.world.Scenario.Duration.Std() {
		return
	}
	for _, check := range s.code.Checks {
		verdict := s.judge(ctx, check)
		report.Expectations = append(report.Expectations, verdict)
		report.Passed = report.Passed && verdict.Passed
	}
}

func (s *Supervisor) judge(ctx context.Context, check custom.Check) record.Expectation {
	verdict := record.Expectation{Name: check.Name, Kind: "that", Expression: check.Name, Source: "a check in Go", Passed: true}
	for _, c := range s.world.Clusters {
		var err error
		final := clients.New(c.API, clients.Options{}).Client()
		s.call(fmt.Sprintf("check %q", check.Name), types.NamespacedName{}, func() { err = check.Run(ctx, final) })
		if err == nil {
			continue
		}
		if verdict.Passed {
			verdict.Passed, verdict.Message = false, err.Error()
		}
		verdict.Failures = append(verdict.Failures, record.Failure{AtSeconds: s.world.Kernel.Elapsed().Seconds(), Key: c.Name, Message: err.Error()})
	}
	return verdict
}
