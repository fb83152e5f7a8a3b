package record

import (
	"maps"
	"slices"
)

// Sweep describes a set of runs, which are numbered by combination, then matrix
// entry, then seed.
type Sweep struct {
	Version  int    `json:"version"`
	Model    int    `json:"model"`
	Scenario string `json:"scenario"`
	// Inputs is a hash of all that the results depend on.
	Inputs string `json:"inputs"`
	// Varied lists the paths that were varied, apart from the matrix.
	Varied []string `json:"varied"`
	Seeds  int      `json:"seeds"`
	Runs   int      `json:"runs"`
	// A shard holds the runs whose number leaves Shard when divided by Shards.
	Shard  int `json:"shard"`
	Shards int `json:"shards"`
}

// Holds tells whether a run belongs to the shard.
func (s Sweep) Holds(index int) bool {
	return index >= 0 && index < s.Runs && index%s.Shards == s.Shard
}

// MatrixEntry is a run's values less those that were varied.
func (s Sweep) MatrixEntry(values map[string]Value) map[string]Value {
	entry := maps.Clone(values)
	maps.DeleteFunc(entry, func(path string, _ Value) bool { return slices.Contains(s.Varied, path) })
	return entry
}

// SweepRun is what a sweep keeps of one run.
type SweepRun struct {
	Index  int              `json:"index"`
	Values map[string]Value `json:"values"`
	Seed   int64            `json:"seed"`
	Passed bool             `json:"passed"`
	// Stopped says that the run ended at its first failure, and its figures there.
	Stopped bool   `json:"stopped,omitempty"`
	Digest  string `json:"digest"`
	// Failed says why each failed expectation did.
	Failed   []string `json:"failed,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Summary  Summary  `json:"summary"`
}

// Sizing is the answer to which combination is best.
type Sizing struct {
	// Minimize is the figure whose mean over a combination's runs is to be least.
	Minimize string `json:"minimize"`
	// Best is nil if no combination always passes.
	Best *Candidate `json:"best"`
	// Neighbours are one step from Best, would be cheaper, and fail. With no Best,
	// they are the first and last combinations.
	Neighbours []Candidate `json:"neighbours"`
	// Skipped counts the runs that could not have changed the answer.
	Skipped int `json:"skipped"`
}

// Candidate is one combination of a Sizing.
type Candidate struct {
	Values map[string]Value `json:"values"`
	// Figure is the mean of Minimize; for one that fails, its value in that run.
	Figure Value `json:"figure"`
	// Failure says in which run it failed, and why.
	Failure string `json:"failure,omitempty"`
}
