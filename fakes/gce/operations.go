package gce

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
)

type operation struct {
	// result is what it shows once it is done.
	result      compute.Operation
	began, ends time.Duration
}

func (o *operation) view(now time.Duration) *compute.Operation {
	switch {
	case now >= o.ends:
		return &o.result
	case now == o.began:
		return &compute.Operation{Name: o.result.Name, Status: compute.OperationPending}
	default:
		return &compute.Operation{Name: o.result.Name, Status: compute.OperationRunning}
	}
}

func invalid(format string, args ...any) *compute.Error {
	return &compute.Error{Code: http.StatusBadRequest, Reason: "INVALID_USAGE", Message: fmt.Sprintf(format, args...)}
}

// write applies change to a group, once for a request id. The group acts at once;
// only the news, good or bad, takes the operation's time.
func (c *Client) write(ctx context.Context, name string, ref compute.Ref, requestID string, change func(*Group) *compute.Error) (*compute.Operation, error) {
	g, err := c.callGroup(ctx, name, writes, ref)
	if err != nil {
		return nil, err
	}
	k := c.cloud.kernel
	op := c.byRequestID[requestID]
	if op == nil {
		op = &operation{began: k.Elapsed(), ends: k.Elapsed() + k.Latency(c.cloud.config.OperationTime.Std())}
		op.result = compute.Operation{Name: fmt.Sprintf("operation-%d", len(c.operations)+1), Status: compute.OperationDone}
		if failure := change(g); failure != nil {
			op.result.HTTPErrorStatusCode = failure.Code
			op.result.Errors = []compute.ErrorDetail{{Code: failure.Reason, Message: failure.Message}}
		}
		c.operations[ref.Sibling(op.result.Name)] = op
		if requestID != "" {
			c.byRequestID[requestID] = op
		}
	}
	return op.view(k.Elapsed()), nil
}

// room ends the run if a request would pass the limit on machines.
func (c *Client) room(count int) *compute.Error {
	err := c.cloud.Room(count)
	if err == nil {
		return nil
	}
	c.cloud.kernel.Fail(err)
	return invalid("%v", err)
}

// Resize implements compute.API.
func (c *Client) Resize(ctx context.Context, group compute.Ref, size int, requestID string) (*compute.Operation, error) {
	return c.write(ctx, resize, group, requestID, func(g *Group) *compute.Error {
		if size < 0 {
			return invalid("a size of %d is negative", size)
		}
		if failure := c.room(size - g.view().TargetSize); failure != nil {
			return failure
		}
		g.resize(size)
		return nil
	})
}

// CreateInstances implements compute.API.
func (c *Client) CreateInstances(ctx context.Context, group compute.Ref, names []string, requestID string) (*compute.Operation, error) {
	return c.write(ctx, createInstances, group, requestID, func(g *Group) *compute.Error {
		sorted := slices.Sorted(slices.Values(names))
		for i, name := range sorted {
			if c.cloud.machines[name] != nil || i > 0 && sorted[i-1] == name {
				return &compute.Error{Code: http.StatusConflict, Reason: "RESOURCE_ALREADY_EXISTS", Message: "there is already an instance " + name}
			}
		}
		if failure := c.room(len(names)); failure != nil {
			return failure
		}
		for _, name := range names {
			g.Launch(Order{Name: name})
		}
		return nil
	})
}

// DeleteInstances implements compute.API.
func (c *Client) DeleteInstances(ctx context.Context, group compute.Ref, request compute.InstancesRequest) (*compute.Operation, error) {
	return c.write(ctx, deleteInstances, group, request.RequestID, func(g *Group) *compute.Error {
		return g.dismiss(request, (*Machine).deleteSlowly)
	})
}

// AbandonInstances implements compute.API.
func (c *Client) AbandonInstances(ctx context.Context, group compute.Ref, request compute.InstancesRequest) (*compute.Operation, error) {
	return c.write(ctx, abandonInstances, group, request.RequestID, func(g *Group) *compute.Error {
		return g.dismiss(request, (*Machine).abandon)
	})
}

// dismiss checks the whole request before it lets any member go.
func (g *Group) dismiss(request compute.InstancesRequest, release func(*Machine)) *compute.Error {
	const mostInstances = 1000
	if len(request.Instances) > mostInstances {
		return invalid("a request takes at most %d instances", mostInstances)
	}
	var leaving []*Machine
	for _, url := range request.Instances {
		ref, ok := compute.ParseZonal(url, "instances")
		switch m := g.members.find(ref.Name); {
		case !ok || ref != g.Sibling(ref.Name):
			return invalid("%s is not an instance in %s", url, g.Zone)
		case m != nil && m.State != Deleting && !slices.Contains(leaving, m):
			leaving = append(leaving, m)
		case !request.SkipInstancesOnValidationError:
			return invalid("%s is not a member of %s, or is leaving it already", ref.Name, g.Name)
		}
	}
	for _, m := range leaving {
		release(m)
	}
	return nil
}

// GetOperation implements compute.API.
func (c *Client) GetOperation(ctx context.Context, operation compute.Ref) (*compute.Operation, error) {
	return c.readOperation(ctx, getOperation, operation, 0)
}

// WaitOperation implements compute.API.
func (c *Client) WaitOperation(ctx context.Context, operation compute.Ref) (*compute.Operation, error) {
	return c.readOperation(ctx, waitOperation, operation, 2*time.Minute)
}

func (c *Client) readOperation(ctx context.Context, name string, ref compute.Ref, patience time.Duration) (*compute.Operation, error) {
	if err := c.call(ctx, name, operationReads); err != nil {
		return nil, err
	}
	k, op := c.cloud.kernel, c.operations[ref]
	if op == nil {
		return nil, notFound("operation", ref.Name)
	}
	if err := k.Sleep(ctx, min(patience, op.ends-k.Elapsed())); err != nil {
		return nil, err
	}
	return op.view(k.Elapsed()), nil
}
