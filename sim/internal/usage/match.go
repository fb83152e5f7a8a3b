package usage

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
	"github.com/fleetsim/fleetsim/scenarios/traces"
	"github.com/fleetsim/fleetsim/sim/internal/census"
)

// matcher hands out the series of a trace by their labels.
type matcher struct {
	feed *feed
	all  []*series
	// The keys have a namespace only if the rule matches by one.
	byName map[store.Key]*series
	// byPrefix finds a pod's series under each name that its owner could have.
	byPrefix map[store.Key][]*series
	pools    map[census.WorkloadID]*lanePool
	missed   examples
}

type series struct {
	traces.Labeled
	name   store.Key
	taken  bool
	source *source
}

// examples counts names, and keeps the first few.
type examples struct {
	count int
	first []string
}

func (e *examples) add(name string) {
	const most = 3
	if slices.Contains(e.first, name) {
		return
	}
	if e.count++; len(e.first) < most {
		e.first = append(e.first, name)
	}
}

func (e *examples) String() string {
	if e.count > len(e.first) {
		return fmt.Sprintf("%s and %d more", strings.Join(e.first, ", "), e.count-len(e.first))
	}
	return strings.Join(e.first, ", ")
}

func (l *Ledger) newMatcher(f *feed) (*matcher, error) {
	match := f.rule.Match
	labels := []string{cmp.Or(match.Pod, match.Workload, match.Node)}
	if match.Namespace != "" {
		labels = append(labels, match.Namespace)
	}
	// Several series for one workload are its pods', and one value is each pod's.
	aggregate := "sum"
	if match.Workload != "" && !f.rule.Shared {
		aggregate = "mean"
	}
	split, err := f.trace.Split(l.cluster.Draws, aggregate, labels...)
	m := &matcher{feed: f, byName: map[store.Key]*series{}, byPrefix: map[store.Key][]*series{}, pools: map[census.WorkloadID]*lanePool{}}
	for _, one := range split {
		s := &series{Labeled: one, name: store.Key{Name: one.Values[0]}}
		if match.Namespace != "" {
			s.name.Namespace = one.Values[1]
		}
		// Prometheus names a scraped node by its address, with the port.
		if host, _, err := net.SplitHostPort(s.name.Name); err == nil && match.Node != "" {
			s.name.Name = host
		}
		m.all, m.byName[s.name] = append(m.all, s), s
		for _, prefix := range ownerNames(s.name.Name) {
			key := store.Key{Namespace: s.name.Namespace, Name: prefix}
			m.byPrefix[key] = append(m.byPrefix[key], s)
		}
		l.unmatchedSeries.Add(int64(s.Series))
	}
	return m, err
}

// ownerNames are the names that a pod's top owner could have, the longest first:
// a StatefulSet adds one part to its own, and a Deployment or CronJob two.
func ownerNames(pod string) []string {
	names := []string{pod}
	for range 2 {
		if dash := strings.LastIndexByte(pod, '-'); dash > 0 {
			pod = pod[:dash]
			names = append(names, pod)
		}
	}
	return names
}

func (m *matcher) key(namespace, name string) store.Key {
	if m.feed.rule.Match.Namespace == "" {
		namespace = ""
	}
	return store.Key{Namespace: namespace, Name: name}
}

func (l *Ledger) take(s *series) {
	if !s.taken {
		s.taken = true
		l.unmatchedSeries.Add(-int64(s.Series))
	}
}

// takeNamed returns the source of the series with just that name, or nil.
func (l *Ledger) takeNamed(m *matcher, namespace, name string) *source {
	s := m.byName[m.key(namespace, name)]
	if s == nil {
		return nil
	}
	if l.take(s); s.source == nil {
		s.source = m.feed.newSource(s.Curve)
	}
	return s.source
}

// warnOfUnmatched is for the end of the run, as pods may come at any time.
func (l *Ledger) warnOfUnmatched(m *matcher) {
	var unused examples
	for _, s := range m.all {
		if !s.taken {
			unused.add(cmp.Or(strings.TrimPrefix(s.name.String(), "/"), "one without the label"))
		}
	}
	title := fmt.Sprintf("usage rule at %s, %v", m.feed.rule.Short(), m.feed.resource)
	if unused.count > 0 {
		l.cluster.Warn("%s: nothing in the cluster matches the series of %v", title, &unused)
	}
	if m.missed.count > 0 {
		l.cluster.Warn("%s: there is no series for %v, so an earlier rule or the default holds there", title, &m.missed)
	}
}
