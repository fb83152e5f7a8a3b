// Package cloudmap is a fake AWS Cloud Map: one account in one region, with HTTP
// namespaces. Its Client has the methods, types and errors of the AWS SDK's, and
// never opens a connection.
//
// Answers are shared between calls for as long as nothing changes, so that polling
// costs nothing per instance. Callers must not write into them.
package cloudmap

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/fakes/faults"
	"github.com/fleetsim/fleetsim/sim/kernel"
)

// Cloud is the service's side of Cloud Map.
type Cloud struct {
	kernel *kernel.Kernel
	draws  *draw.Source
	config Config
	faults *faults.Injector
	quotas [verbs]*control.Bucket

	namespaces       map[string]*namespace // by name, those being created included
	namespacesByID   map[string]*namespace
	listedNamespaces []types.NamespaceSummary
	services         []*service // in the order of their creation
	servicesByID     map[string]*service
	operations       map[string]*operation
}

// New returns an empty account. The injector may be nil.
func New(k *kernel.Kernel, draws *draw.Source, config Config, injector *faults.Injector) *Cloud {
	c := &Cloud{
		kernel: k, draws: draws, config: config, faults: injector,
		namespaces: map[string]*namespace{}, namespacesByID: map[string]*namespace{},
		servicesByID: map[string]*service{}, operations: map[string]*operation{},
	}
	for v, name := range operationNames {
		c.quotas[v] = control.NewBucket(config.RateLimits[name])
	}
	return c
}

// SetAttributes changes attributes of every instance of a service, as someone
// outside the clusters would, and tells how many instances there were.
func (c *Cloud) SetAttributes(namespaceName, serviceName string, attributes map[string]string) (int, error) {
	s, err := c.serviceNamed(namespaceName, serviceName)
	if err != nil {
		return 0, nil //nolint:nilerr // a missing service has no instances
	}
	for _, id := range slices.Sorted(maps.Keys(s.registered)) {
		changed := *s.registered[id]
		changed.attributes = maps.Clone(changed.attributes)
		maps.Copy(changed.attributes, attributes)
		if err := validateAttributes(changed.attributes); err != nil {
			return 0, err
		}
		c.commit(s, id, &changed)
	}
	return len(s.registered), nil
}

func (c *Cloud) newID(prefix, subject string) string {
	return prefix + c.draws.Stream("cloudmap id "+prefix, subject).Suffix(16)
}
