package custom

import (
	"fmt"
	"time"
)

// Failure is the error of a run in which your own code panicked, looped or hung.
type Failure struct {
	// Who is the culprit, such as reconciler "mine".
	Who string
	// Subject is the object that it was working on, if any.
	Subject string
	// What reads on from Who: "panicked: …".
	What string
	Seed int64
	// At is the virtual time since time 0.
	At time.Duration
	// Stack is set for a panic.
	Stack string
	// Hung says that the code never returned, and still holds its goroutine.
	Hung bool
}

func (f *Failure) Error() string {
	who := f.Who
	if f.Subject != "" {
		who += ", working on " + f.Subject + ","
	}
	return fmt.Sprintf("%s %s (at %v; repeat it with seed %d)", who, f.What, f.At, f.Seed)
}
