package scenarios

import (
	"errors"
	"fmt"
	"strings"

	"github.com/fleetsim/fleetsim/core/multicluster"
	"github.com/fleetsim/fleetsim/fakes/cloudmap"
)

// Multicluster sets the controller that exports and imports services.
type Multicluster struct {
	Switch
	multicluster.Config
}

// CloudMapBackend sets the delays and quotas of the Cloud Map that all clusters share.
type CloudMapBackend struct{ cloudmap.Config }

// FailCluster stops a cluster's nodes, API and controllers.
type FailCluster struct{ Lasting }

// SetInstanceAttributes changes a service's instances in Cloud Map, as a tool
// outside the clusters would.
type SetInstanceAttributes struct {
	// Service is NS/NAME, or the name of one in the default namespace.
	Service    string            `json:"service" required:"true"`
	Attributes map[string]string `json:"attributes" required:"true"`
}

// Key names the service.
func (s *SetInstanceAttributes) Key() multicluster.Key {
	if namespace, name, ok := strings.Cut(s.Service, "/"); ok {
		return multicluster.Key{Namespace: namespace, Name: name}
	}
	return multicluster.Key{Namespace: "default", Name: s.Service}
}

// Validate wants a service and something to set.
func (s *SetInstanceAttributes) Validate() error {
	if key := s.Key(); key.Namespace == "" || key.Name == "" || strings.Contains(key.Name, "/") {
		return fmt.Errorf("service %q: write it as NAMESPACE/NAME", s.Service)
	}
	if len(s.Attributes) == 0 {
		return errors.New("give it at least one attribute")
	}
	return nil
}
