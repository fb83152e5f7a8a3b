package record

const (
	// Version is the format of reports and run folders.
	Version = 1
	// Model rises when a release changes results. Digests compare only within one.
	Model = 1
)

// Report is the outcome of one run. It holds no wall-clock time and no absolute
// path, so the same input gives the same bytes.
type Report struct {
	Version  int    `json:"version"`
	Model    int    `json:"model"`
	Scenario string `json:"scenario"`
	Seed     int64  `json:"seed"`
	// Values are the settings that a matrix or sweep chose for this run, by path.
	Values map[string]Value `json:"values,omitempty"`
	// Seconds is the virtual time that the run covered.
	Seconds      float64       `json:"seconds"`
	Digest       string        `json:"digest"`
	Passed       bool          `json:"passed"`
	Summary      Summary       `json:"summary"`
	Expectations []Expectation `json:"expectations"`
	Warnings     []string      `json:"warnings"`
	// Ignored lists the kinds and fields of the input that are not simulated.
	Ignored []Note `json:"ignored"`
	// Assumed lists what the input left out and had to be inferred.
	Assumed  []Note    `json:"assumed"`
	Sections []Section `json:"sections"`
	// Charts, Marks and HeatMaps are collected only on request, for the HTML report.
	Charts   []*Chart  `json:"-"`
	HeatMaps []HeatMap `json:"-"`
	Marks    []Mark    `json:"-"`
}

// Expectation is the verdict on one entry of a scenario's expect list.
type Expectation struct {
	// Name is the entry's own, or else its expression.
	Name string `json:"name"`
	// Kind is that, always or eventually.
	Kind       string `json:"kind"`
	Expression string `json:"expression"`
	// Source is the entry's file and line.
	Source string `json:"source"`
	Passed bool   `json:"passed"`
	// Message sums up the failures in one line.
	Message  string    `json:"message,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is the first time that an expectation failed, for one key of a forEach.
type Failure struct {
	AtSeconds float64 `json:"atSeconds"`
	Key       string  `json:"key,omitempty"`
	// Values are the figures that the expression read, by path.
	Values map[string]Value `json:"values,omitempty"`
	// Message says why there was no answer, or what held the subject back.
	Message string `json:"message,omitempty"`
}

// Note is something that was ignored or assumed, with how often.
type Note struct {
	What  string `json:"what"`
	Count int    `json:"count"`
	// Examples names the first few objects concerned.
	Examples []string `json:"examples,omitempty"`
}

// Section is what one system has to say. Every format renders it the same way.
type Section struct {
	// Name is a stable identifier, such as evictions.
	Name    string `json:"name"`
	Title   string `json:"title"`
	Cluster string `json:"cluster,omitempty"`
	// Findings are whole sentences, the most important first. The first leads the
	// report, so it should stand on its own.
	Findings []string `json:"findings,omitempty"`
	Tables   []Table  `json:"tables,omitempty"`
}

// Table holds rows, the most important first. Short formats show only the first
// few rows of a section's first table.
type Table struct {
	// Name is unique within a report's cluster, and names the CSV file.
	Name  string `json:"name"`
	Title string `json:"title"`
	// Columns are in camel case and end in their unit: downtimeSeconds.
	Columns []string  `json:"columns"`
	Rows    [][]Value `json:"rows"`
	// Omitted counts rows left out of this copy of the table.
	Omitted int `json:"omitted,omitempty"`
}

// Add appends a row.
func (t *Table) Add(cells ...Value) { t.Rows = append(t.Rows, cells) }

// Head returns the table with at most n rows.
func (t Table) Head(n int) Table {
	if extra := len(t.Rows) - n; extra > 0 {
		t.Rows, t.Omitted = t.Rows[:n], t.Omitted+extra
	}
	return t
}
