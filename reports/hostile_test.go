package reports_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/reports"
	"github.com/fleetsim/fleetsim/reports/page"
	"github.com/fleetsim/fleetsim/sim/record"
)

const hostile = "=cmd()<script>x</script>\x1b[2J\u009b\u202e\n# [link](http://x) @all | `"

func hostileReport() *record.Report {
	series := record.NewSeries(hostile, 1e9)
	series.Add(0, 1)
	notes := []record.Note{{What: hostile, Count: 1, Examples: []string{hostile}}}
	failure := record.Failure{Key: hostile, Message: hostile, Values: map[string]record.Value{hostile: record.Int(1)}}
	return &record.Report{
		Scenario: hostile, Seconds: 1, Values: map[string]record.Value{hostile: record.Text(hostile)},
		Summary: record.Summary{Members: map[string]record.Summary{hostile: {Value: record.Int(1)}}},
		Expectations: []record.Expectation{
			{Name: hostile, Expression: hostile + "!", Source: hostile, Message: hostile, Failures: []record.Failure{failure, failure}},
			{Name: hostile, Passed: true},
		},
		Warnings: []string{hostile}, Ignored: notes, Assumed: notes,
		Sections: []record.Section{{Name: "pending", Title: hostile, Cluster: hostile, Findings: []string{hostile, hostile}, Tables: []record.Table{
			{Title: hostile, Columns: []string{"pod", "delta"}, Rows: [][]record.Value{{record.Text(hostile), record.Int(-3)}}},
		}}},
		Charts: []*record.Chart{{Title: hostile, Series: []*record.Series{series}}}, Marks: []record.Mark{{Label: hostile}},
	}
}

func TestUsersTextStaysText(t *testing.T) {
	report := hostileReport()
	outcomes := []reports.Outcome{{Label: hostile, Report: report}, {Label: hostile, Err: errors.New(hostile)}}
	markup := []string{"<script>x"}
	for name, format := range map[string]struct {
		write     func(io.Writer) error
		forbidden []string
	}{
		"text":       {write: func(w io.Writer) error { return reports.Text(w, report, false) }},
		"batch text": {write: func(w io.Writer) error { return reports.BatchText(w, outcomes, true) }},
		"json":       {write: func(w io.Writer) error { return reports.BatchJSON(w, outcomes) }},
		"html":       {func(w io.Writer) error { return page.Run(w, report) }, markup},
		"markdown":   {func(w io.Writer) error { return reports.Markdown(w, outcomes) }, append(markup, "[link]", "@all", "http://", " | `")},
	} {
		var out bytes.Buffer
		require.NoError(t, format.write(&out), name)
		assert.Contains(t, out.String(), "=cmd()", name)
		for _, forbidden := range append(format.forbidden, "\x1b", "\u009b", "\u202e", "\n# ") {
			assert.NotContains(t, out.String(), forbidden, name)
		}
	}
}

func TestJSONKeepsTextExactly(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, reports.JSON(&out, hostileReport()))
	var read record.Report
	require.NoError(t, json.Unmarshal(out.Bytes(), &read))
	assert.Equal(t, hostile, read.Scenario)
}

func TestCSVDisarmsFormulasButNotNumbers(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, reports.CSV(&out, hostileReport().Sections[0].Tables[0]))
	rows, err := csv.NewReader(&out).ReadAll()
	require.NoError(t, err)
	assert.Regexp(t, `^'=cmd\(\)[ -~]+$`, rows[1][0])
	assert.Equal(t, "-3", rows[1][1])
}

func TestJUnitHasACaseForEachExpectation(t *testing.T) {
	content, err := reports.JUnit([]reports.Outcome{{Report: hostileReport()}, {Label: "broken", Err: errors.New(hostile)}})
	require.NoError(t, err)
	var read struct {
		Tests    int        `xml:"tests,attr"`
		Failures []struct{} `xml:"testsuite>testcase>failure"`
		Errors   []struct{} `xml:"testsuite>testcase>error"`
	}
	require.NoError(t, xml.Unmarshal(content, &read))
	assert.Equal(t, []int{3, 3, 1, 1}, []int{read.Tests, bytes.Count(content, []byte("<testcase ")), len(read.Failures), len(read.Errors)})
	assert.True(t, reports.IsJUnit(content))
}
