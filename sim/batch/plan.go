package batch

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Job is one run of a batch.
type Job struct {
	// Label is unique in the batch, and safe as the name of a file.
	Label string
	Variant
	// Err says why the scenario cannot be run.
	Err error
}

// Run plays the job.
func (j Job) Run(ctx context.Context, options sim.Options) (*record.Report, error) {
	if j.Err != nil {
		return nil, j.Err
	}
	return j.Variant.Run(ctx, options)
}

// Validate checks the job without running it.
func (j Job) Validate(options sim.Options) (*record.Report, error) {
	if j.Err != nil {
		return nil, j.Err
	}
	scenario, err := j.Document.Scenario()
	if err != nil {
		return nil, err
	}
	return sim.Validate(scenario, options)
}

// Plan makes a job of each scenario and matrix entry, after prepare has changed
// its document. A broken scenario becomes a job too, so that it hides no other.
func Plan(ctx context.Context, found []scenarios.Found, prepare func(*scenarios.Document) (*scenarios.Document, error), options sim.Options) []Job {
	var jobs []Job
	taken := map[string]int{}
	for _, file := range found {
		variants, err := variantsOf(ctx, file, prepare, options)
		if err != nil {
			variants = []Variant{{}}
		}
		for _, variant := range variants {
			label := variant.label(file.Label)
			folded := strings.ToLower(label) // some file systems ignore case
			if taken[folded]++; taken[folded] > 1 {
				label += fmt.Sprintf("~%d", taken[folded])
			}
			jobs = append(jobs, Job{Label: label, Variant: variant, Err: err})
		}
	}
	return jobs
}

func variantsOf(ctx context.Context, file scenarios.Found, prepare func(*scenarios.Document) (*scenarios.Document, error), options sim.Options) ([]Variant, error) {
	if file.Err != nil {
		return nil, file.Err
	}
	doc, err := prepare(file.Document)
	if err != nil {
		return nil, err
	}
	return Expand(ctx, Variant{Document: doc}, options)
}

var unsafeInName = regexp.MustCompile(`^\.+|[^\p{L}\p{N}._=-]+`)

func (v Variant) label(scenario string) string {
	const longest = 120
	parts := []string{scenario}
	for _, path := range slices.Sorted(maps.Keys(v.Values)) {
		parts = append(parts, path[strings.LastIndex(path, ".")+1:]+"="+v.Values[path].String())
	}
	label := unsafeInName.ReplaceAllString(strings.Join(parts, " "), "_")
	return strings.ToValidUTF8(label[:min(len(label), longest)], "")
}
