package multicluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sd "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/fleetsim/fleetsim/core/control"
)

// CloudMap is the part of the AWS SDK's client that the controller uses. What it
// returns is only read.
type CloudMap interface {
	ListNamespaces(context.Context, *sd.ListNamespacesInput, ...func(*sd.Options)) (*sd.ListNamespacesOutput, error)
	CreateHttpNamespace(context.Context, *sd.CreateHttpNamespaceInput, ...func(*sd.Options)) (*sd.CreateHttpNamespaceOutput, error)
	ListServices(context.Context, *sd.ListServicesInput, ...func(*sd.Options)) (*sd.ListServicesOutput, error)
	CreateService(context.Context, *sd.CreateServiceInput, ...func(*sd.Options)) (*sd.CreateServiceOutput, error)
	RegisterInstance(context.Context, *sd.RegisterInstanceInput, ...func(*sd.Options)) (*sd.RegisterInstanceOutput, error)
	DeregisterInstance(context.Context, *sd.DeregisterInstanceInput, ...func(*sd.Options)) (*sd.DeregisterInstanceOutput, error)
	GetOperation(context.Context, *sd.GetOperationInput, ...func(*sd.Options)) (*sd.GetOperationOutput, error)
	DiscoverInstances(context.Context, *sd.DiscoverInstancesInput, ...func(*sd.Options)) (*sd.DiscoverInstancesOutput, error)
}

var _ CloudMap = (*sd.Client)(nil)

// gateway makes Cloud Map's calls whole: it waits for the limiter, follows pages
// and polls operations to their end.
type gateway struct {
	api           CloudMap
	clock         control.Clock
	poll, timeout time.Duration

	listNamespaces, createNamespace, listServices, createService limiter
	register, deregister, getOperation, discover                 limiter
}

func newGateway(api CloudMap, clock control.Clock, config Config) *gateway {
	limit := func(operation string) limiter {
		l := limiter{operation: operation, clock: clock}
		if config.Limiter.Enabled {
			l.bucket = control.NewBucket(config.Limiter.Rates[operation])
		}
		return l
	}
	return &gateway{
		api: api, clock: clock, poll: config.PollInterval.Std(), timeout: config.OperationTimeout.Std(),
		listNamespaces: limit("ListNamespaces"), createNamespace: limit("CreateHttpNamespace"),
		listServices: limit("ListServices"), createService: limit("CreateService"),
		register: limit("RegisterInstance"), deregister: limit("DeregisterInstance"),
		getOperation: limit("GetOperation"), discover: limit("DiscoverInstances"),
	}
}

// limiter paces one operation.
type limiter struct {
	operation string
	clock     control.Clock
	bucket    *control.Bucket
}

// call waits its turn, sends a request, and names the operation in any error.
func call[In, Out any](ctx context.Context, l *limiter, send func(context.Context, In, ...func(*sd.Options)) (*Out, error), in In) (*Out, error) {
	if wait := l.bucket.Reserve(l.clock.Now()); wait > 0 {
		if err := l.clock.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
	out, err := send(ctx, in)
	return out, l.blame(err)
}

func (l *limiter) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.operation, err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// namespacePages and servicePages return every page, or an error: never a part.
func (g *gateway) namespacePages(ctx context.Context) (pages [][]types.NamespaceSummary, err error) {
	out, err := call(ctx, &g.listNamespaces, g.api.ListNamespaces, &sd.ListNamespacesInput{})
	for err == nil {
		if pages = append(pages, out.Namespaces); out.NextToken == nil {
			return pages, nil
		}
		out, err = g.api.ListNamespaces(ctx, &sd.ListNamespacesInput{NextToken: out.NextToken})
		err = g.listNamespaces.blame(err)
	}
	return nil, err
}

func (g *gateway) servicePages(ctx context.Context, namespaceID string) (pages [][]types.ServiceSummary, err error) {
	in := &sd.ListServicesInput{Filters: []types.ServiceFilter{{Name: types.ServiceFilterNameNamespaceId, Values: []string{namespaceID}}}}
	out, err := call(ctx, &g.listServices, g.api.ListServices, in)
	for err == nil {
		if len(out.Services) > 0 {
			pages = append(pages, out.Services)
		}
		if in.NextToken = out.NextToken; in.NextToken == nil {
			return pages, nil
		}
		out, err = g.api.ListServices(ctx, in)
		err = g.listServices.blame(err)
	}
	return nil, err
}

// ensureNamespace also succeeds when another cluster got there first.
func (g *gateway) ensureNamespace(ctx context.Context, name string) error {
	out, err := call(ctx, &g.createNamespace, g.api.CreateHttpNamespace, &sd.CreateHttpNamespaceInput{Name: &name})
	if duplicate, ok := errors.AsType[*types.DuplicateRequest](err); ok && duplicate.DuplicateOperationId != nil {
		return g.await(ctx, duplicate.DuplicateOperationId)
	}
	switch {
	case is[*types.NamespaceAlreadyExists](err):
		return nil
	case err != nil:
		return err
	}
	return g.await(ctx, out.OperationId)
}

func (g *gateway) ensureService(ctx context.Context, n *namespace, name string) error {
	in := &sd.CreateServiceInput{Name: &name, NamespaceId: &n.id}
	if n.hasDNS {
		in.DnsConfig = &types.DnsConfig{DnsRecords: []types.DnsRecord{{Type: types.RecordTypeSrv, TTL: new(int64(60))}}}
	}
	if _, err := call(ctx, &g.createService, g.api.CreateService, in); !is[*types.ServiceAlreadyExists](err) {
		return err
	}
	return nil
}

// submit starts to register an instance, or with a nil one to deregister id.
func (g *gateway) submit(ctx context.Context, serviceID, id string, wanted *instance) (operation *string, err error) {
	if wanted == nil {
		out, err := call(ctx, &g.deregister, g.api.DeregisterInstance, &sd.DeregisterInstanceInput{ServiceId: &serviceID, InstanceId: &id})
		if err != nil {
			return nil, err
		}
		return out.OperationId, nil
	}
	in := &sd.RegisterInstanceInput{ServiceId: &serviceID, InstanceId: &id, Attributes: wanted.attributes()}
	out, err := call(ctx, &g.register, g.api.RegisterInstance, in)
	if err != nil {
		return nil, err
	}
	return out.OperationId, nil
}

func (g *gateway) await(ctx context.Context, operation *string) error {
	for deadline := g.clock.Now().Add(g.timeout); g.clock.Now().Before(deadline); {
		if err := g.clock.Sleep(ctx, g.poll); err != nil {
			return err
		}
		out, err := call(ctx, &g.getOperation, g.api.GetOperation, &sd.GetOperationInput{OperationId: operation})
		switch {
		case err != nil:
			return err
		case out.Operation.Status == types.OperationStatusSuccess:
			return nil
		case out.Operation.Status == types.OperationStatusFail:
			return fmt.Errorf("%s failed: %s", out.Operation.Type, aws.ToString(out.Operation.ErrorCode))
		}
	}
	return fmt.Errorf("an operation did not end within %v", g.timeout)
}
