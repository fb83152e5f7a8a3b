package record

import (
	"fmt"
	"time"
)

// InvariantError says that the simulator, or a controller in it, did something
// that must never happen. The run has no valid result.
type InvariantError struct {
	// Invariant is the rule, such as "no pod is bound twice".
	Invariant string
	Detail    string
	Seed      int64
	At        time.Duration
	// Stack is set when the cause is a panic.
	Stack string
}

func (e *InvariantError) Error() string {
	return fmt.Sprintf("invariant broken: %s: %s (at %v; repeat it with --seed %d)", e.Invariant, e.Detail, e.At, e.Seed)
}
