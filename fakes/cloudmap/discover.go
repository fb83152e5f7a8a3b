package cloudmap

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

// answer is a query with its result, which stands until the service changes.
type answer struct {
	required, optional parameters
	limit              int
	output             *servicediscovery.DiscoverInstancesOutput
}

// parameters are attributes to match. They are a list because ranging over a map
// would take longer than all the rest of a repeated query.
type parameters []struct{ key, value string }

func listParameters(given map[string]string) parameters {
	listed := make(parameters, len(given))
	for i, key := range slices.Sorted(maps.Keys(given)) {
		listed[i].key, listed[i].value = key, given[key]
	}
	return listed
}

func (p parameters) match(attributes map[string]string) bool {
	for _, parameter := range p {
		if value, ok := attributes[parameter.key]; !ok || value != parameter.value {
			return false
		}
	}
	return true
}

func (p parameters) equal(given map[string]string) bool {
	return len(p) == len(given) && p.match(given)
}

// DiscoverInstances returns a service's instances in random order, and silently
// leaves out those beyond MaxResults. No service has a health check, so the health
// filter is ignored.
func (c *Client) DiscoverInstances(ctx context.Context, in *servicediscovery.DiscoverInstancesInput, _ ...option) (*servicediscovery.DiscoverInstancesOutput, error) {
	if err := c.send(ctx, discoverInstances); err != nil {
		return nil, err
	}
	limit, err := resultLimit(in.MaxResults, InstancesPerService)
	if err != nil {
		return nil, err
	}
	s, err := c.nextService(aws.ToString(in.NamespaceName), aws.ToString(in.ServiceName))
	if err != nil {
		return nil, err
	}
	for i := range s.answers {
		if a := &s.answers[i]; a.limit == limit && a.required.equal(in.QueryParameters) && a.optional.equal(in.OptionalParameters) {
			return a.output, nil
		}
	}
	a := answer{required: listParameters(in.QueryParameters), optional: listParameters(in.OptionalParameters), limit: limit}
	a.output = c.cloud.discover(s, a)
	s.answers = append(s.answers, a)
	return a.output, nil
}

// nextService is serviceNamed for a poller, which asks in the same order every time:
// a good guess takes a fraction of the time of two look-ups.
func (c *Client) nextService(namespaceName, name string) (s *service, err error) {
	if s = c.discovered.askedNext; s == nil || s.name != name || s.namespace.name != namespaceName {
		if s, err = c.cloud.serviceNamed(namespaceName, name); err != nil {
			return nil, err
		}
	}
	c.discovered.askedNext, c.discovered = s, s
	return s, nil
}

func (c *Cloud) discover(s *service, query answer) *servicediscovery.DiscoverInstancesOutput {
	var found, preferred []types.HttpInstanceSummary
	for _, id := range slices.Sorted(maps.Keys(s.discoverable)) {
		attributes := s.discoverable[id].attributes
		if !query.required.match(attributes) {
			continue
		}
		summary := types.HttpInstanceSummary{
			InstanceId: &id, NamespaceName: &s.namespace.name, ServiceName: &s.name,
			Attributes: attributes, HealthStatus: types.HealthStatusUnknown,
		}
		if found = append(found, summary); len(query.optional) > 0 && query.optional.match(attributes) {
			preferred = append(preferred, summary)
		}
	}
	if len(preferred) > 0 {
		found = preferred
	}
	rand.New(c.draws.Stream("cloudmap order", s.id)).Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
	return &servicediscovery.DiscoverInstancesOutput{Instances: found[:min(len(found), query.limit)], InstancesRevision: new(s.revision)}
}
