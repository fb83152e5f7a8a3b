package world

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fleetsim/fleetsim/sim/record"
)

// notes collects what the report says beside its figures.
type notes struct {
	warnings         []*likeWarnings
	alike            map[string]*likeWarnings // by kind
	warned           map[string]bool
	ignored, assumed tally
	sections         []func() record.Section
}

const (
	mostWarnings = 200
	// mostAlike keeps a warning about each of many subjects from burying the others.
	mostAlike    = 10
	mostExamples = 3
)

// Ignore counts one use of a kind or field that is not simulated.
func (n *notes) Ignore(what, example string) { n.ignored.add(what, example) }

// Assume counts one thing that the input left out and had to be inferred.
func (n *notes) Assume(what, example string) { n.assumed.add(what, example) }

// Section adds a part of the report, which build makes at the end. One without
// findings or rows is left out.
func (n *notes) Section(build func() record.Section) { n.sections = append(n.sections, build) }

// Annotate fills in the report's sections, warnings, and ignored and assumed lists.
func (n *notes) Annotate(report *record.Report) {
	report.Sections = []record.Section{}
	for _, build := range n.sections {
		section := build()
		section.Tables = slices.DeleteFunc(section.Tables, func(t record.Table) bool { return len(t.Rows) == 0 })
		if len(section.Findings)+len(section.Tables) > 0 {
			report.Sections = append(report.Sections, section)
		}
	}
	report.Warnings = n.listWarnings()
	report.Ignored, report.Assumed = n.ignored.sorted(), n.assumed.sorted()
}

type tally struct{ byWhat map[string]record.Note }

func (t *tally) add(what, example string) {
	if t.byWhat == nil {
		t.byWhat = map[string]record.Note{}
	}
	note := t.byWhat[what]
	note.What = what
	note.Count++
	if example != "" && len(note.Examples) < mostExamples && !slices.Contains(note.Examples, example) {
		note.Examples = append(note.Examples, example)
	}
	t.byWhat[what] = note
}

func (t *tally) sorted() []record.Note {
	sorted := slices.AppendSeq([]record.Note{}, maps.Values(t.byWhat))
	slices.SortFunc(sorted, func(a, b record.Note) int { return cmp.Compare(a.What, b.What) })
	return sorted
}
