package placement

import (
	"iter"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/core/scheduler/internal/nodeset"
)

// selection keeps track of which selectors match which pods. Both sides are
// interned and indexed by label, so a new one meets only its likely partners.
type selection struct {
	identities map[string]*identity
	matchers   map[string]*matcher
	// Identities are filed only under the label keys that selectors have used.
	indexedKeys     map[string]bool
	identitiesUnder map[heading]map[*identity]struct{}
	matchersUnder   map[heading][]*matcher

	// keysRead is every label key that a filter's selector has named.
	keysRead map[string]bool

	namespaces map[string]map[string]string
	services   map[objectKey]*matcher
	budgets    map[objectKey]*budget
	owners     map[ownerKey]*metav1.LabelSelector
	// groupings rises when a Service or an owner changes the default spread.
	groupings, budgetChanges uint64
}

type objectKey struct{ namespace, name string }

// heading is a place in an index. Without a namespace it covers all namespaces,
// and without a key, all labels.
type heading struct{ namespace, key, value string }

func newSelection() selection {
	return selection{
		identities: map[string]*identity{}, matchers: map[string]*matcher{}, indexedKeys: map[string]bool{}, keysRead: map[string]bool{},
		identitiesUnder: map[heading]map[*identity]struct{}{}, matchersUnder: map[heading][]*matcher{},
		namespaces: map[string]map[string]string{}, services: map[objectKey]*matcher{},
		budgets: map[objectKey]*budget{}, owners: map[ownerKey]*metav1.LabelSelector{}, groupings: 1,
	}
}

// identity is a namespace and a set of labels.
type identity struct {
	key, namespace string
	labels         map[string]string
	users          int
	matchers       []*matcher
	placed         []*Pod
}

// counting says which placed pods a matcher counts.
type counting byte

const (
	countNone counting = iota
	countAll
	countUnlessTerminating
)

// matcher is the pods that meet all of some clauses.
type matcher struct {
	key      string
	clauses  []clause
	counting counting
	headings []heading
	users    int
	members  map[*identity]struct{}

	counts nodeset.Column
	total  int64
	// moves rises when a matching pod really comes or goes.
	moves uint64

	terms    []*term
	services int
	budgets  []*budget
}

func (m *matcher) count(pod *Pod, delta int64) {
	if m.counting == countAll || m.counting == countUnlessTerminating && !pod.terminating {
		m.counts.Add(pod.node.slot, delta)
		m.total += delta
	}
}

func (m *matcher) has(id *identity) bool { return slices.Contains(id.matchers, m) }

func (s *selection) matches(m *matcher, id *identity) bool {
	for _, c := range m.clauses {
		inScope := slices.Contains(c.namespaces, id.namespace) || !c.moreNamespaces.nothing && c.moreNamespaces.matches(s.namespaceLabels(id.namespace))
		if !inScope || !c.pods.matches(id.labels) {
			return false
		}
	}
	return true
}

func (s *selection) namespaceLabels(name string) map[string]string {
	if labels, known := s.namespaces[name]; known {
		return labels
	}
	return map[string]string{corev1.LabelMetadataName: name}
}

// join makes id a member of m if it should be one and is not.
func (s *selection) join(m *matcher, id *identity) {
	if _, member := m.members[id]; !member && s.matches(m, id) {
		m.members[id], id.matchers = struct{}{}, append(id.matchers, m)
		for _, pod := range id.placed {
			m.count(pod, 1)
		}
	}
}

func (s *selection) identityOf(pod *corev1.Pod) *identity {
	var key strings.Builder
	key.Grow(128)
	writeFields(&key, pod.Namespace)
	for _, label := range slices.Sorted(maps.Keys(pod.Labels)) {
		writeFields(&key, label, pod.Labels[label])
	}
	id := s.identities[key.String()]
	if id == nil {
		id = &identity{key: key.String(), namespace: pod.Namespace, labels: pod.Labels}
		s.identities[id.key] = id
		for h := range s.headingsOf(id) {
			s.file(id, h)
		}
		s.findMatchers(id)
	}
	id.users++
	return id
}

func (s *selection) headingsOf(id *identity) iter.Seq[heading] {
	return func(yield func(heading) bool) {
		for key, value := range id.labels {
			if s.indexedKeys[key] && (!yield(heading{id.namespace, key, value}) || !yield(heading{"", key, value})) {
				return
			}
		}
		_ = yield(heading{namespace: id.namespace}) && yield(heading{})
	}
}

func (s *selection) file(id *identity, h heading) {
	if s.identitiesUnder[h] == nil {
		s.identitiesUnder[h] = map[*identity]struct{}{}
	}
	s.identitiesUnder[h][id] = struct{}{}
}

func (s *selection) findMatchers(id *identity) {
	for h := range s.headingsOf(id) {
		for _, m := range s.matchersUnder[h] {
			s.join(m, id)
		}
	}
}

func (s *selection) leaveMatchers(id *identity) {
	for _, m := range id.matchers {
		delete(m.members, id)
		for _, pod := range id.placed {
			m.count(pod, -1)
		}
	}
	id.matchers = nil
}

func (s *selection) releaseIdentity(id *identity) {
	if id.users--; id.users > 0 {
		return
	}
	s.leaveMatchers(id)
	delete(s.identities, id.key)
	for h := range s.headingsOf(id) {
		if delete(s.identitiesUnder[h], id); len(s.identitiesUnder[h]) == 0 {
			delete(s.identitiesUnder, h)
		}
	}
}

// matcherOf returns the matcher for some clauses. The caller must release it.
func (s *selection) matcherOf(counting counting, clauses ...clause) *matcher {
	var key strings.Builder
	key.Grow(128)
	key.WriteByte(byte(counting))
	for _, c := range clauses {
		writeFields(&key, c.namespaces...)
		c.moreNamespaces.writeKey(&key)
		c.pods.writeKey(&key)
	}
	m := s.matchers[key.String()]
	if m == nil {
		m = &matcher{key: key.String(), clauses: clauses, counting: counting, headings: s.narrowest(clauses[0]), members: map[*identity]struct{}{}}
		s.matchers[m.key] = m
		for _, h := range m.headings {
			s.matchersUnder[h] = append(s.matchersUnder[h], m)
			for id := range s.identitiesUnder[h] {
				s.join(m, id)
			}
		}
	}
	m.users++
	return m
}

// filterBy notes that a matcher can decide whether a pod fits.
func (s *selection) filterBy(m *matcher) {
	for _, c := range m.clauses {
		for _, r := range c.pods.requirements {
			s.keysRead[r.Key] = true
		}
	}
}

func (s *selection) releaseMatcher(m *matcher) {
	if m.users--; m.users > 0 {
		return
	}
	delete(s.matchers, m.key)
	for id := range m.members {
		id.matchers = without(id.matchers, m)
	}
	for _, h := range m.headings {
		if s.matchersUnder[h] = without(s.matchersUnder[h], m); len(s.matchersUnder[h]) == 0 {
			delete(s.matchersUnder, h)
		}
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(each T) bool { return each == item })
}

// narrowest returns the least crowded headings under which every match of a clause is filed.
func (s *selection) narrowest(c clause) []heading {
	if c.pods.nothing {
		return nil
	}
	namespaces := c.namespaces
	if !c.moreNamespaces.nothing {
		namespaces = []string{""}
	}
	key, values, least := "", []string{""}, -1
	for _, r := range c.pods.requirements {
		if r.Operator != metav1.LabelSelectorOpIn {
			continue
		}
		s.indexKey(r.Key)
		crowd := 0
		for _, h := range headings(namespaces, r.Key, r.Values) {
			crowd += len(s.identitiesUnder[h]) + len(s.matchersUnder[h])
		}
		if least < 0 || crowd < least {
			key, values, least = r.Key, r.Values, crowd
		}
	}
	return headings(namespaces, key, values)
}

func headings(namespaces []string, key string, values []string) []heading {
	all := make([]heading, 0, len(namespaces)*len(values))
	for _, namespace := range namespaces {
		for _, value := range values {
			all = append(all, heading{namespace, key, value})
		}
	}
	return all
}

func (s *selection) indexKey(key string) {
	if s.indexedKeys[key] {
		return
	}
	s.indexedKeys[key] = true
	for _, id := range s.identities {
		if value, has := id.labels[key]; has {
			s.file(id, heading{id.namespace, key, value})
			s.file(id, heading{"", key, value})
		}
	}
}
