package cloudmap

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/fleetsim/fleetsim/core/draw"
)

// operation is work that goes on after its call has returned.
type operation struct {
	id               string
	kind             types.OperationType
	status           types.OperationStatus
	created, updated time.Time
	// request is the caller's CreatorRequestId, if it gave one.
	request                      string
	namespace, service, instance string
}

// submit starts op, and calls finish when it has succeeded or failed.
func (c *Cloud) submit(op *operation, subject string, latency draw.Delay, finish func(succeeded bool)) *operation {
	op.id, op.status = c.newID("op-", subject), types.OperationStatusSubmitted
	op.created, op.updated = c.kernel.Now(), c.kernel.Now()
	c.operations[op.id] = op
	luck := c.draws.Stream("cloudmap operation", subject)
	takes, fails := latency.Draw(luck), luck.Chance(c.config.OperationFailureRate.Float())
	c.kernel.After(takes, func() {
		op.status, op.updated = types.OperationStatusSuccess, c.kernel.Now()
		if fails {
			op.status = types.OperationStatusFail
		}
		finish(!fails)
	})
	return op
}

// repeat answers a request that meets op still under way: with op itself if it is
// the same request sent again, and otherwise with DuplicateRequest.
func (op *operation) repeat(request *string) (*string, error) {
	if op.request != "" && op.request == aws.ToString(request) {
		return &op.id, nil
	}
	return nil, &types.DuplicateRequest{Message: message("operation %s is still in progress", op.id), DuplicateOperationId: &op.id}
}

// GetOperation tells how far an operation has got.
func (c *Client) GetOperation(ctx context.Context, in *servicediscovery.GetOperationInput, _ ...option) (*servicediscovery.GetOperationOutput, error) {
	if err := c.send(ctx, getOperation); err != nil {
		return nil, err
	}
	op, ok := c.cloud.operations[aws.ToString(in.OperationId)]
	if !ok {
		return nil, &types.OperationNotFound{Message: message("there is no operation %q", aws.ToString(in.OperationId))}
	}
	return &servicediscovery.GetOperationOutput{Operation: op.describe(c.cloud.kernel.Now())}, nil
}

func (op *operation) describe(now time.Time) *types.Operation {
	described := &types.Operation{
		Id: &op.id, Type: op.kind, Status: op.status, CreateDate: &op.created, UpdateDate: new(op.updated),
		Targets: map[string]string{string(types.OperationTargetTypeNamespace): op.namespace},
	}
	if op.instance != "" {
		described.Targets = map[string]string{
			string(types.OperationTargetTypeService): op.service, string(types.OperationTargetTypeInstance): op.instance,
		}
	}
	if op.status == types.OperationStatusSubmitted && now.After(op.created) {
		described.Status = types.OperationStatusPending
	}
	if op.status == types.OperationStatusFail {
		described.ErrorCode, described.ErrorMessage = new("INTERNAL_FAILURE"), new("the operation failed inside Cloud Map")
	}
	return described
}
