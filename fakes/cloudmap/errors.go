package cloudmap

import (
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/aws/smithy-go"

	"github.com/fleetsim/fleetsim/fakes/faults"
)

// refusal is the error of a request that never reached its handler. Only
// discovery has a type of its own for throttling.
func refusal(v verb, outcome faults.Outcome) error {
	switch {
	case outcome == faults.Fail:
		return &smithy.GenericAPIError{Code: "InternalFailure", Message: "the request failed inside Cloud Map", Fault: smithy.FaultServer}
	case v == discoverInstances:
		return &types.RequestLimitExceeded{Message: new("Rate exceeded")}
	default:
		return &smithy.GenericAPIError{Code: "ThrottlingException", Message: "Rate exceeded", Fault: smithy.FaultClient}
	}
}

func message(format string, args ...any) *string { return new(fmt.Sprintf(format, args...)) }

func invalid(format string, args ...any) error {
	return &types.InvalidInput{Message: message(format, args...)}
}

func overQuota(format string, args ...any) error {
	return &types.ResourceLimitExceeded{Message: message(format, args...)}
}

func checkTags(tags []types.Tag) error {
	const mostTags = 50
	if len(tags) > mostTags {
		return &types.TooManyTagsException{Message: message("a resource has at most %d tags", mostTags)}
	}
	return nil
}
