// Package apiserver gives requests the meaning that kube-apiserver gives them:
// defaulting, admission, validation, subresources and graceful deletion. It acts
// at once; delays and faults belong to the clients.
//
// A method that writes takes ownership of its object. If that is in its stored
// form (see Server.Stored), it holds the result afterwards and is read-only.
package apiserver

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/fleetsim/fleetsim/core/selectors"
	"github.com/fleetsim/fleetsim/fakes/kube/internal/podstate"
	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Server is the API server of one cluster.
type Server struct {
	*state
	dryRun bool
}

// state is what a server shares with its dry-run twin.
type state struct {
	store   *store.Store
	pods    store.Table[*corev1.Pod]
	budgets store.Table[*policyv1.PodDisruptionBudget]

	traits           map[*store.Kind]*traits
	applied          map[*store.Kind]map[store.Key]appliedBy
	budgetSelectors  *selectors.Index
	validLabels      map[label]struct{}
	sweeper          *namespaceSweeper
	bound, disrupted podstate.Stamp
}

// New returns a server over a store whose scheme includes NewScheme's kinds.
func New(objects *store.Store) *Server {
	s := &Server{state: &state{
		store: objects, pods: store.Of[corev1.Pod](objects), budgets: store.Of[policyv1.PodDisruptionBudget](objects),
		traits: map[*store.Kind]*traits{}, applied: map[*store.Kind]map[store.Key]appliedBy{},
		budgetSelectors: &selectors.Index{}, validLabels: map[label]struct{}{},
	}}
	s.budgets.Observe(s.budgetSelectors.SeeBudget)
	return s
}

// Store is where the server keeps its objects.
func (s *Server) Store() *store.Store { return s.store }

// DryRun returns a server that answers as this one would, and stores nothing.
func (s *Server) DryRun() *Server { return &Server{state: s.state, dryRun: true} }

func (s *Server) replace(kind *store.Kind, obj store.Object) error {
	if s.dryRun {
		return nil
	}
	return kind.Update(obj)
}
