package reports

import (
	"bytes"
	"encoding/xml"
	"strings"

	"github.com/fleetsim/fleetsim/sim/record"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

const junitName = "fleetsim"

// IsJUnit recognises a file that JUnit made.
func IsJUnit(content []byte) bool {
	return bytes.Contains(content, []byte(`<testsuites name="`+junitName+`"`))
}

// JUnit gives a suite for each run, with a case for each expectation.
func JUnit(outcomes []Outcome) ([]byte, error) {
	all := junitSuites{junitCounts: junitCounts{Name: junitName}}
	for _, o := range outcomes {
		suite := suiteOf(o)
		all.Tests, all.Failures, all.Errors = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Errors+suite.Errors
		all.Suites = append(all.Suites, suite)
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	return []byte(xml.Header + string(encoded) + "\n"), err
}

func suiteOf(o Outcome) junitSuite {
	if o.Err == nil {
		return runSuite(o.Report)
	}
	name := Printable(o.Label)
	return junitSuite{
		junitCounts: junitCounts{Name: name, Tests: 1, Errors: 1},
		Cases:       []junitCase{{Name: "the scenario runs", Class: name, Error: &junitProblem{Message: Printable(o.Err.Error())}}},
	}
}

func runSuite(report *record.Report) junitSuite {
	const mostKeys = 100
	suite := junitSuite{junitCounts: junitCounts{Name: Title(report), Tests: len(report.Expectations)}}
	for _, e := range report.Expectations {
		testCase := junitCase{Name: Printable(e.Name), Class: suite.Name}
		if !e.Passed {
			suite.Failures++
			detail := append([]string{Printable(e.Source + ": " + e.Kind + ": " + e.Expression)}, Reasons(e, mostKeys)...)
			testCase.Failure = &junitProblem{Message: Printable(e.Message), Detail: strings.Join(detail, "\n")}
		}
		suite.Cases = append(suite.Cases, testCase)
	}
	return suite
}
