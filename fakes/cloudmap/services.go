package cloudmap

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

type service struct {
	id, name  string
	namespace *namespace
	summary   types.ServiceSummary

	// These are by instance id. An instance passes from an operation under way to
	// registered, and from there, once it has propagated, to discoverable.
	underWay     map[string]*operation
	registered   map[string]*instance
	discoverable map[string]*instance
	// arrival is when the latest change that is still propagating will show.
	arrival map[string]time.Duration
	// occupied counts registered instances, and those on their way in.
	occupied int

	revision int64
	answers  []answer // to the queries made since the revision last rose
	// askedNext is the service that was last discovered right after this one.
	askedNext *service
}

// CreateService makes a service at once.
func (c *Client) CreateService(ctx context.Context, in *servicediscovery.CreateServiceInput, _ ...option) (*servicediscovery.CreateServiceOutput, error) {
	if err := c.send(ctx, createService); err != nil {
		return nil, err
	}
	if err := checkTags(in.Tags); err != nil {
		return nil, err
	}
	name, n := aws.ToString(in.Name), c.cloud.namespacesByID[aws.ToString(in.NamespaceId)]
	switch {
	case name == "":
		return nil, invalid("a service needs a name")
	case n == nil:
		return nil, &types.NamespaceNotFound{Message: message("there is no namespace %q", aws.ToString(in.NamespaceId))}
	case n.services[name] != nil:
		return nil, &types.ServiceAlreadyExists{Message: message("service %s exists", name), ServiceId: &n.services[name].id}
	}
	s := c.cloud.addService(n, name)
	return &servicediscovery.CreateServiceOutput{Service: &types.Service{
		Id: &s.id, Name: &s.name, NamespaceId: &n.id, Type: s.summary.Type, CreateDate: s.summary.CreateDate,
	}}, nil
}

func (c *Cloud) addService(n *namespace, name string) *service {
	s := &service{
		id: c.newID("srv-", n.name+"/"+name), name: name, namespace: n,
		underWay: map[string]*operation{}, registered: map[string]*instance{},
		discoverable: map[string]*instance{}, arrival: map[string]time.Duration{},
	}
	s.summary = types.ServiceSummary{Id: &s.id, Name: &s.name, Type: types.ServiceTypeHttp, CreateDate: new(c.kernel.Now())}
	n.summaries, n.places = append(n.summaries, s.summary), append(n.places, len(c.services))
	n.services[name], c.servicesByID[s.id] = s, s
	c.services = append(c.services, s)
	return s
}

// ListServices returns a page of the account's services, less those of other
// namespaces if it is filtered.
func (c *Client) ListServices(ctx context.Context, in *servicediscovery.ListServicesInput, _ ...option) (*servicediscovery.ListServicesOutput, error) {
	if err := c.send(ctx, listServices); err != nil {
		return nil, err
	}
	p, err := cutPage(in.NextToken, in.MaxResults, len(c.cloud.services))
	if err != nil {
		return nil, err
	}
	listed, err := c.cloud.servicesOn(p, in.Filters)
	if err != nil {
		return nil, err
	}
	return &servicediscovery.ListServicesOutput{Services: listed, NextToken: p.nextToken()}, nil
}

func (c *Cloud) servicesOn(p page, filters []types.ServiceFilter) ([]types.ServiceSummary, error) {
	if len(filters) == 0 {
		var all []types.ServiceSummary
		for _, s := range c.services[p.from:p.to] {
			all = append(all, s.summary)
		}
		return all, nil
	}
	if len(filters) > 1 || filters[0].Name != types.ServiceFilterNameNamespaceId {
		return nil, invalid("services are filtered by NAMESPACE_ID alone")
	}
	id, err := filterValue(filters[0].Condition, filters[0].Values)
	n := c.namespacesByID[id]
	if n == nil {
		return nil, err
	}
	from, _ := slices.BinarySearch(n.places, p.from)
	to, _ := slices.BinarySearch(n.places, p.to)
	return n.summaries[from:to:to], nil
}

func (c *Cloud) serviceWithID(id *string) (*service, error) {
	if s, ok := c.servicesByID[aws.ToString(id)]; ok {
		return s, nil
	}
	return nil, &types.ServiceNotFound{Message: message("there is no service %q", aws.ToString(id))}
}

func (c *Cloud) serviceNamed(namespaceName, name string) (*service, error) {
	n := c.namespaces[namespaceName]
	if !n.exists() {
		return nil, &types.NamespaceNotFound{Message: message("there is no namespace %q", namespaceName)}
	}
	if s, ok := n.services[name]; ok {
		return s, nil
	}
	return nil, &types.ServiceNotFound{Message: message("there is no service %q in namespace %s", name, namespaceName)}
}
