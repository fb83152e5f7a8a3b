// Package explain tells a subject's history as a chain of causes. It streams the
// record twice: forwards to find the pods worth telling of, then backwards, the
// way that causes point.
package explain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleetsim/fleetsim/reports/rundir"
	"github.com/fleetsim/fleetsim/sim/record"
)

// Question asks about a subject, as it was at some time.
type Question struct {
	// Subject is pod/NS/NAME, workload/NS/NAME, node/NAME, tenant/NAME or the like.
	Subject string
	// At is nil for the end of the run.
	At      *time.Duration
	Cluster string
}

// Answer is a subject's state, and how it came about.
type Answer struct {
	Subject   record.Ref `json:"subject"`
	Cluster   string     `json:"cluster,omitempty"`
	AtSeconds float64    `json:"atSeconds"`
	State     string     `json:"state"`
	// Chain is the turning points, in a few words each. A workload's follows one of its pods.
	Chain []string       `json:"chain"`
	Steps []record.Entry `json:"steps"`
	// Cut says that there were earlier steps than these.
	Cut bool `json:"cut,omitempty"`
}

// Ask answers a question from a run folder.
func Ask(path string, q Question) (*Answer, error) {
	run, err := rundir.Open(path)
	if err != nil {
		return nil, err
	}
	s, err := newSearch(run.Report, q)
	if err != nil {
		return nil, err
	}
	if s.events, err = run.Events(); err != nil {
		return nil, err
	}
	found := s.survey()
	answer := &Answer{Subject: s.subject, Cluster: s.cluster, AtSeconds: s.until.Seconds(), State: found.state(s.subject)}
	told := found.worthTelling(s.subject)
	all := s.newTrail(told, func(record.Entry, []record.Entry) bool { return true })
	if s.kind == "workload" {
		told = told[:min(len(told), 2)] // several pods' stories, interleaved, make no chain
	}
	thread := s.newTrail(told, isTurningPoint)
	s.follow(all, thread)
	answer.Steps, answer.Cut, answer.Chain = all.steps, all.cut, chain(thread.steps)
	if err := s.events.Close(); err != nil {
		return nil, err
	}
	return answer, found.check(s)
}

type search struct {
	events  *rundir.Events
	subject record.Ref
	// kind and name are the two halves of subject.
	kind, name string
	cluster    string
	until      time.Duration
	// listed says that the summary has the subject, which may have done nothing worth recording.
	listed bool
}

func newSearch(report *record.Report, q Question) (*search, error) {
	kind, name, _ := strings.Cut(q.Subject, "/")
	if name == "" {
		return nil, fmt.Errorf("%q is not a subject; write pod/NS/NAME, workload/NS/NAME, node/NAME or tenant/NAME", q.Subject)
	}
	if kind = strings.ToLower(kind); (kind == "pod" || kind == "workload") && !strings.Contains(name, "/") {
		name = "default/" + name
	}
	s := &search{subject: record.Ref(kind + "/" + name), kind: kind, name: name, cluster: q.Cluster}
	lists := map[string]record.Summary{"workload": report.Summary.Members["workloads"], "tenant": report.Summary.Members["tenants"].Members["byName"]}
	_, s.listed = lists[kind].Members[name]
	s.until = time.Duration(report.Seconds*1000+0.5) * time.Millisecond
	if q.At != nil {
		if *q.At > s.until {
			return nil, fmt.Errorf("--at %s lies beyond the run's %s", record.FormatSeconds(q.At.Seconds()), record.FormatSeconds(report.Seconds))
		}
		s.until = *q.At
	}
	if names := slices.Sorted(maps.Keys(report.Summary.Members["clusters"].Members)); q.Cluster != "" && !slices.Contains(names, q.Cluster) {
		return nil, fmt.Errorf("the run has no cluster %q; it has: %s", q.Cluster, strings.Join(names, ", "))
	}
	return s, nil
}

// sees leaves out later entries, and those of other clusters.
func (s *search) sees(e record.Entry) bool {
	return e.At <= s.until && (s.cluster == "" || e.Cluster == "" || e.Cluster == s.cluster)
}

// needles are strings as they stand in a line, to test it without decoding it.
type needles map[string][]byte

// add finds any JSON string that ends in text.
func (n needles) add(text string) {
	quoted, _ := json.Marshal(text) // a string always encodes
	n[text] = quoted[1:]
}

func (n needles) in(line []byte) bool {
	for _, needle := range n {
		if bytes.Contains(line, needle) {
			return true
		}
	}
	return false
}
