package miginfo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Resize sets a MIG's target size.
func (c *Cache) Resize(ctx context.Context, ref compute.Ref, size int) error {
	err := c.write(ctx, ref, func() (*compute.Operation, error) { return c.api.Resize(ctx, ref, size, "") })
	if m := c.migs[ref]; err == nil && m != nil {
		m.target = size
	}
	return err
}

// CreateInstances adds instances of the given names to a MIG.
func (c *Cache) CreateInstances(ctx context.Context, ref compute.Ref, names []string) error {
	return c.write(ctx, ref, func() (*compute.Operation, error) { return c.api.CreateInstances(ctx, ref, names, "") })
}

// DeleteInstances deletes those of the named instances that a MIG still has.
func (c *Cache) DeleteInstances(ctx context.Context, ref compute.Ref, names []string) error {
	const mostAtOnce = 1000
	for batch := range slices.Chunk(names, mostAtOnce) {
		request := compute.InstancesRequest{SkipInstancesOnValidationError: true}
		for _, name := range batch {
			request.Instances = append(request.Instances, ref.Sibling(name).InstanceURL())
		}
		if err := c.write(ctx, ref, func() (*compute.Operation, error) { return c.api.DeleteInstances(ctx, ref, request) }); err != nil {
			return err
		}
	}
	return nil
}

// write drops what the change makes stale, even if it fails: it may still have happened.
func (c *Cache) write(ctx context.Context, ref compute.Ref, call func() (*compute.Operation, error)) error {
	m, err := c.find(ref)
	if err != nil {
		return err
	}
	defer func() { m.target, m.listRound, m.version = -1, 0, m.version+1 }()
	operation, err := call()
	if err != nil {
		return err
	}
	return c.await(ctx, ref.Sibling(operation.Name), operation)
}

func (c *Cache) await(ctx context.Context, ref compute.Ref, operation *compute.Operation) error {
	const pause, patience = 100 * time.Millisecond, 20 * time.Second
	deadline := c.clock.Now().Add(patience)
	for operation.Status != compute.OperationDone {
		if !c.clock.Now().Before(deadline) {
			return fmt.Errorf("operation %s was not seen to finish within %v", ref.Name, patience)
		}
		if latest, err := c.api.WaitOperation(ctx, ref); err == nil && latest.Status == compute.OperationDone {
			operation = latest
		} else if err := c.clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	if len(operation.Errors) > 0 {
		return &compute.Error{Code: operation.HTTPErrorStatusCode, Reason: operation.Errors[0].Code, Message: operation.Errors[0].Message}
	}
	return nil
}
