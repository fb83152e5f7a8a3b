package cloudmap

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

type namespace struct {
	id, name string
	creation *operation
	services map[string]*service
	// summaries describes its services, and places says where each stands among
	// all the account's.
	summaries []types.ServiceSummary
	places    []int
	// occupied counts its instances, and those on their way in.
	occupied int
}

func (n *namespace) exists() bool {
	return n != nil && n.creation.status == types.OperationStatusSuccess
}

// CreateHttpNamespace starts to create a namespace.
func (c *Client) CreateHttpNamespace(ctx context.Context, in *servicediscovery.CreateHttpNamespaceInput, _ ...option) (*servicediscovery.CreateHttpNamespaceOutput, error) { //nolint:revive // the SDK's spelling
	if err := c.send(ctx, createHTTPNamespace); err != nil {
		return nil, err
	}
	if err := checkTags(in.Tags); err != nil {
		return nil, err
	}
	id, err := c.cloud.createNamespace(aws.ToString(in.Name), in.CreatorRequestId)
	if err != nil {
		return nil, err
	}
	return &servicediscovery.CreateHttpNamespaceOutput{OperationId: id}, nil
}

func (c *Cloud) createNamespace(name string, request *string) (operationID *string, err error) {
	switch known := c.namespaces[name]; {
	case name == "":
		return nil, invalid("a namespace needs a name")
	case known.exists():
		return nil, &types.NamespaceAlreadyExists{Message: message("namespace %s exists", name), NamespaceId: &known.id}
	case known != nil:
		return known.creation.repeat(request)
	case len(c.namespaces) >= c.config.MaxNamespaces:
		return nil, overQuota("an account has at most %d namespaces", c.config.MaxNamespaces)
	}
	n := &namespace{id: c.newID("ns-", name), name: name, services: map[string]*service{}}
	c.namespaces[name] = n
	op := &operation{kind: types.OperationTypeCreateNamespace, namespace: n.id, request: aws.ToString(request)}
	n.creation = c.submit(op, name, c.config.NamespaceLatency, func(succeeded bool) {
		if !succeeded {
			delete(c.namespaces, name)
			return
		}
		c.namespacesByID[n.id] = n
		c.listedNamespaces = append(c.listedNamespaces, types.NamespaceSummary{
			Id: &n.id, Name: &n.name, Type: types.NamespaceTypeHttp, CreateDate: &op.created,
			Properties: &types.NamespaceProperties{HttpProperties: &types.HttpProperties{HttpName: &n.name}},
		})
	})
	return &op.id, nil
}

// ListNamespaces returns a page of namespaces.
func (c *Client) ListNamespaces(ctx context.Context, in *servicediscovery.ListNamespacesInput, _ ...option) (*servicediscovery.ListNamespacesOutput, error) {
	if err := c.send(ctx, listNamespaces); err != nil {
		return nil, err
	}
	p, err := cutPage(in.NextToken, in.MaxResults, len(c.cloud.listedNamespaces))
	if err != nil {
		return nil, err
	}
	listed := c.cloud.listedNamespaces[p.from:p.to:p.to]
	for _, filter := range in.Filters {
		want, err := filterValue(filter.Condition, filter.Values)
		if err != nil {
			return nil, err
		}
		listed = slices.DeleteFunc(slices.Clone(listed), func(n types.NamespaceSummary) bool {
			if filter.Name == types.NamespaceFilterNameType {
				return string(n.Type) != want
			}
			return *n.Name != want
		})
	}
	return &servicediscovery.ListNamespacesOutput{Namespaces: listed, NextToken: p.nextToken()}, nil
}
