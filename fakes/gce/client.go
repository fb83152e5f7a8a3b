package gce

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
	"github.com/fleetsim/fleetsim/fakes/faults"
)

// The operations, as calls are counted and faults aimed.
const (
	listGroups           = "instanceGroupManagers.list"
	getGroup             = "instanceGroupManagers.get"
	listManagedInstances = "instanceGroupManagers.listManagedInstances"
	resize               = "instanceGroupManagers.resize"
	createInstances      = "instanceGroupManagers.createInstances"
	deleteInstances      = "instanceGroupManagers.deleteInstances"
	abandonInstances     = "instanceGroupManagers.abandonInstances"
	listInstances        = "instances.list"
	getTemplate          = "instanceTemplates.get"
	getMachineType       = "machineTypes.get"
	getOperation         = "zoneOperations.get"
	waitOperation        = "zoneOperations.wait"
)

// Operations lists them all.
func Operations() []string {
	return []string{
		listGroups, getGroup, listManagedInstances, resize, createInstances, deleteInstances, abandonInstances,
		listInstances, getTemplate, getMachineType, getOperation, waitOperation,
	}
}

// methodGroup is the calls that share a rate limit.
type methodGroup uint8

const (
	reads methodGroup = iota
	lists
	writes
	operationReads
	methodGroups
)

// Client is the cloud's API. Its calls wait, so only a process can make them.
type Client struct {
	cloud  *Cloud
	faults *faults.Injector
	count  func(operation string, throttled bool)

	minute      time.Duration
	used        [methodGroups]int
	operations  map[compute.Ref]*operation
	byRequestID map[string]*operation
}

var _ compute.API = (*Client)(nil)

// NewClient opens the project's API. The injector may be nil; count hears of every call.
func NewClient(cloud *Cloud, injector *faults.Injector, count func(operation string, throttled bool)) *Client {
	return &Client{
		cloud: cloud, faults: injector, count: count,
		operations: map[compute.Ref]*operation{}, byRequestID: map[string]*operation{},
	}
}

// call spends a call's time, and refuses it if a limit or a fault says so.
func (c *Client) call(ctx context.Context, operation string, group methodGroup) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	outcome := faults.Throttle
	if c.withinLimit(group) {
		outcome = c.faults.Check(operation)
	}
	c.count(operation, outcome == faults.Throttle)
	k, latency := c.cloud.kernel, c.cloud.config.Latency
	if group == lists {
		latency = c.cloud.config.ListLatency
	}
	if err := k.Sleep(ctx, k.Latency(latency.Draw(c.cloud.draws.Stream("gce latency", operation)))); err != nil {
		return err
	}
	switch outcome {
	case faults.Throttle:
		return &compute.Error{Code: http.StatusForbidden, Reason: "rateLimitExceeded", Message: "too many calls this minute"}
	case faults.Fail:
		return &compute.Error{Code: http.StatusServiceUnavailable, Reason: "backendError", Message: operation + " failed"}
	default:
		return nil
	}
}

func (c *Client) withinLimit(group methodGroup) bool {
	if minute := c.cloud.kernel.Elapsed().Truncate(time.Minute); minute != c.minute {
		c.minute, c.used = minute, [methodGroups]int{}
	}
	c.used[group]++
	limit := c.cloud.config.CallsPerMinute
	return limit == 0 || c.used[group] <= limit
}

func notFound(kind, name string) error {
	return &compute.Error{Code: http.StatusNotFound, Reason: "notFound", Message: fmt.Sprintf("there is no %s %s", kind, name)}
}

func (c *Client) callGroup(ctx context.Context, operation string, methods methodGroup, ref compute.Ref) (*Group, error) {
	if err := c.call(ctx, operation, methods); err != nil {
		return nil, err
	}
	if g := c.cloud.groups[ref]; g != nil {
		return g, nil
	}
	return nil, notFound("instance group", ref.String())
}

func (c *Client) callZone(ctx context.Context, operation, project, zone string) (*zone, error) {
	if err := c.call(ctx, operation, lists); err != nil {
		return nil, err
	}
	if project != Project {
		return nil, notFound("project", project)
	}
	return c.cloud.zone(zone), nil
}

// ListInstanceGroupManagers implements compute.API.
func (c *Client) ListInstanceGroupManagers(ctx context.Context, project, zone string, paging compute.Paging) (compute.Page[*compute.InstanceGroupManager], error) {
	z, err := c.callZone(ctx, listGroups, project, zone)
	if err != nil {
		return compute.Page[*compute.InstanceGroupManager]{}, err
	}
	return page(z.managerViews(), func(m *compute.InstanceGroupManager) string { return m.Name }, paging), nil
}

// GetInstanceGroupManager implements compute.API.
func (c *Client) GetInstanceGroupManager(ctx context.Context, group compute.Ref) (*compute.InstanceGroupManager, error) {
	g, err := c.callGroup(ctx, getGroup, reads, group)
	if err != nil {
		return nil, err
	}
	return g.view(), nil
}

// ListManagedInstances implements compute.API.
func (c *Client) ListManagedInstances(ctx context.Context, group compute.Ref, paging compute.Paging) (compute.Page[*compute.ManagedInstance], error) {
	g, err := c.callGroup(ctx, listManagedInstances, lists, group)
	switch {
	case err != nil:
		return compute.Page[*compute.ManagedInstance]{}, err
	case c.cloud.config.Paginated:
		return page(g.managedInstances(), func(m *compute.ManagedInstance) string { return m.Name }, paging), nil
	default:
		return compute.Page[*compute.ManagedInstance]{Items: g.managedInstances()}, nil
	}
}

// ListInstances implements compute.API.
func (c *Client) ListInstances(ctx context.Context, project, zone string, paging compute.Paging) (compute.Page[*compute.Instance], error) {
	z, err := c.callZone(ctx, listInstances, project, zone)
	if err != nil {
		return compute.Page[*compute.Instance]{}, err
	}
	return page(z.instanceViews(), func(i *compute.Instance) string { return i.Name }, paging), nil
}

// GetInstanceTemplate implements compute.API.
func (c *Client) GetInstanceTemplate(ctx context.Context, template compute.TemplateRef) (*compute.InstanceTemplate, error) {
	if err := c.call(ctx, getTemplate, reads); err != nil {
		return nil, err
	}
	if t := c.cloud.templates[template]; t != nil {
		return &compute.InstanceTemplate{Name: template.Name, Properties: t.Properties()}, nil
	}
	return nil, notFound("instance template", template.Name)
}

// GetMachineType implements compute.API.
func (c *Client) GetMachineType(ctx context.Context, machineType compute.Ref) (*compute.MachineType, error) {
	if err := c.call(ctx, getMachineType, reads); err != nil {
		return nil, err
	}
	if own := c.cloud.MachineTypes[machineType.Name]; own != nil {
		return own, nil
	}
	if offer, ok := Lookup(machineType.Name); ok {
		return &offer.MachineType, nil
	}
	return nil, notFound("machine type", machineType.Name)
}
