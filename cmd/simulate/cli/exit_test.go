package cli

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetsim/fleetsim/sim/record"
)

func TestTheGravestProblemDecidesTheExitCode(t *testing.T) {
	bad, broken := errors.New("typo"), fmt.Errorf("in a run: %w", &record.InvariantError{})
	for want, err := range map[int]error{
		0: nil, 1: errors.Join(errFailed), 2: errors.Join(errFailed, bad), 3: errors.Join(broken, bad, errFailed), 130: context.Canceled,
	} {
		assert.Equal(t, want, exitCode(err))
	}
}
