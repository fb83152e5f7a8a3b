package cloudmap

import (
	"context"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
)

// instance never changes: registering again makes a new one.
type instance struct {
	attributes map[string]string
	payer      Meter
}

// RegisterInstance starts to add an instance, or to replace all its attributes.
func (c *Client) RegisterInstance(ctx context.Context, in *servicediscovery.RegisterInstanceInput, _ ...option) (*servicediscovery.RegisterInstanceOutput, error) {
	if err := c.send(ctx, registerInstance); err != nil {
		return nil, err
	}
	id, err := c.cloud.register(in, c.meter)
	if err != nil {
		return nil, err
	}
	return &servicediscovery.RegisterInstanceOutput{OperationId: id}, nil
}

func (c *Cloud) register(in *servicediscovery.RegisterInstanceInput, payer Meter) (operationID *string, err error) {
	id := aws.ToString(in.InstanceId)
	if err := validateInstanceID(id); err != nil {
		return nil, err
	}
	if err := validateAttributes(in.Attributes); err != nil {
		return nil, err
	}
	s, err := c.serviceWithID(in.ServiceId)
	if err != nil {
		return nil, err
	}
	if op := s.underWay[id]; op != nil {
		return op.repeat(in.CreatorRequestId)
	}
	isNew := s.registered[id] == nil
	if isNew {
		if err := c.checkRoom(s); err != nil {
			return nil, err
		}
		s.occupy(1)
	}
	registering := &instance{attributes: maps.Clone(in.Attributes), payer: payer}
	op := &operation{kind: types.OperationTypeRegisterInstance, request: aws.ToString(in.CreatorRequestId)}
	c.submitChange(s, id, op, func(succeeded bool) {
		if succeeded {
			c.commit(s, id, registering)
		} else if isNew {
			s.occupy(-1)
		}
	})
	return &op.id, nil
}

func (c *Cloud) checkRoom(s *service) error {
	if s.occupied >= InstancesPerService {
		return overQuota("a service has at most %d instances", InstancesPerService)
	}
	if s.namespace.occupied >= c.config.MaxInstancesPerNamespace {
		return overQuota("a namespace has at most %d instances", c.config.MaxInstancesPerNamespace)
	}
	return nil
}

func (s *service) occupy(delta int) {
	s.occupied += delta
	s.namespace.occupied += delta
}

// DeregisterInstance starts to remove an instance. One whose first registration
// has not propagated is not found.
func (c *Client) DeregisterInstance(ctx context.Context, in *servicediscovery.DeregisterInstanceInput, _ ...option) (*servicediscovery.DeregisterInstanceOutput, error) {
	if err := c.send(ctx, deregisterInstance); err != nil {
		return nil, err
	}
	s, err := c.cloud.serviceWithID(in.ServiceId)
	if err != nil {
		return nil, err
	}
	id := aws.ToString(in.InstanceId)
	if op := s.underWay[id]; op != nil {
		_, err := op.repeat(nil)
		return nil, err
	}
	if s.registered[id] == nil || s.discoverable[id] == nil {
		return nil, &types.InstanceNotFound{Message: message("there is no instance %q, or it has not propagated yet", id)}
	}
	op := &operation{kind: types.OperationTypeDeregisterInstance}
	c.cloud.submitChange(s, id, op, func(succeeded bool) {
		if succeeded {
			s.occupy(-1)
			c.cloud.commit(s, id, nil)
		}
	})
	return &servicediscovery.DeregisterInstanceOutput{OperationId: &op.id}, nil
}

func (c *Cloud) submitChange(s *service, id string, op *operation, finish func(succeeded bool)) {
	op.service, op.instance = s.id, id
	s.underWay[id] = c.submit(op, s.id+"/"+id, c.config.InstanceLatency, func(succeeded bool) {
		delete(s.underWay, id)
		finish(succeeded)
	})
}

// commit registers current, or with nil removes the instance, and lets discovery
// follow later. Changes to one instance never overtake each other.
func (c *Cloud) commit(s *service, id string, current *instance) {
	if old := s.registered[id]; old != nil {
		old.payer.Instances(-1)
	}
	if current != nil {
		current.payer.Instances(1)
	}
	store(s.registered, id, current)

	delay := c.config.Propagation.Draw(c.draws.Stream("cloudmap propagation", s.id+"/"+id))
	delay = max(delay, s.arrival[id]-c.kernel.Elapsed())
	s.arrival[id] = c.kernel.Elapsed() + delay
	c.kernel.After(delay, func() {
		if s.arrival[id] == c.kernel.Elapsed() {
			delete(s.arrival, id)
		}
		store(s.discoverable, id, current)
		s.revision, s.answers = s.revision+1, nil
	})
}

func store(instances map[string]*instance, id string, current *instance) {
	if current == nil {
		delete(instances, id)
	} else {
		instances[id] = current
	}
}

func validateInstanceID(id string) error {
	const longest, allowed = 64, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/:.@-"
	if id == "" || len(id) > longest || strings.Trim(id, allowed) != "" {
		return invalid("instance id %q must be 1 to %d letters, digits and _/:.@-", id, longest)
	}
	return nil
}

func validateAttributes(attributes map[string]string) error {
	const mostCustom, longestKey, longestValue, longestTotal = 30, 255, 1024, 5000
	custom, total := 0, 0
	for key, value := range attributes {
		if key == "" || len(key) > longestKey || len(value) > longestValue {
			return invalid("an attribute has a key of 1 to %d characters and a value of at most %d", longestKey, longestValue)
		}
		if total += len(key) + len(value); !strings.HasPrefix(key, "AWS_") {
			custom++
		}
	}
	if custom > mostCustom || total > longestTotal {
		return invalid("an instance has at most %d custom attributes, and %d characters in all", mostCustom, longestTotal)
	}
	return nil
}
