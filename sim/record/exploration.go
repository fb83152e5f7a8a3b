package record

// Exploration is the outcome of a search for faults that make a scenario fail. It
// does not depend on the number of workers.
type Exploration struct {
	Version  int    `json:"version"`
	Model    int    `json:"model"`
	Scenario string `json:"scenario"`
	Seed     int64  `json:"seed"`
	// Runs counts the schedules tried, up to the first that failed.
	Runs      int `json:"runs"`
	MaxFaults int `json:"maxFaults"`
	// FromSeconds is when the earliest fault began, and UntilSeconds when the last ended.
	FromSeconds  float64 `json:"fromSeconds"`
	UntilSeconds float64 `json:"untilSeconds"`
	Tried        []Tried `json:"tried"`
	// Gaps say what the search left out.
	Gaps     []string `json:"gaps"`
	Warnings []string `json:"warnings"`
	// Finding is nil if nothing failed.
	Finding *Finding `json:"finding"`
}

// Tried is how often one kind of fault was used, and on what.
type Tried struct {
	Fault   string   `json:"fault"`
	Count   int      `json:"count"`
	Targets []string `json:"targets"`
}

// The ways in which a run can fail.
const (
	FailedExpectation = "expectation"
	BrokenInvariant   = "invariant"
	// FailedCode is a panic, loop or hang in a user's plugin, reconciler or check.
	FailedCode = "code"
	// FailedRun is any other end of a run that the same scenario finishes with no faults.
	FailedRun = "error"
)

// Finding is a failure, and the smallest schedule found that brings it about.
type Finding struct {
	Kind string `json:"kind"`
	// Name is that of the expectation, the invariant or the code.
	Name    string `json:"name,omitempty"`
	Message string `json:"message"`
	// Values are the matrix entry's.
	Values map[string]Value `json:"values,omitempty"`
	// Faults are events as a scenario has them, or PATH=VALUE for a setting. There are
	// none if the scenario fails by itself.
	Faults []string `json:"faults"`
	// FirstFaults counts those of the schedule before it was shrunk.
	FirstFaults int `json:"firstFaults"`
	ShrinkRuns  int `json:"shrinkRuns"`
	// Confirmed says that the minimal scenario, read back from its text, failed the same way.
	Confirmed bool `json:"confirmed"`
	// Stack is set for a panic.
	Stack string `json:"-"`
}
