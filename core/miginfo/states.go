package miginfo

import (
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/compute"
)

// Instance is a member of a MIG, in the MIG's project and zone.
type Instance struct {
	Name  string
	State State
	// Failure is nil unless the instance is being created, and that has failed.
	Failure *Failure
}

// State is what an instance is doing.
type State uint8

// The states.
const (
	Running State = iota
	Creating
	Deleting
)

// Failure is why an instance could not be created.
type Failure struct {
	Code, Message string
	// OutOfResources is true for a stockout or an exhausted quota.
	OutOfResources bool
}

func stateOfAction(action compute.Action) State {
	switch action {
	case compute.ActionCreating, compute.ActionCreatingWithoutRetries, compute.ActionRecreating:
		return Creating
	case compute.ActionAbandoning, compute.ActionDeleting:
		return Deleting
	default:
		return Running
	}
}

func stateOfStatus(status compute.Status) State {
	switch status {
	case compute.StatusProvisioning, compute.StatusStaging:
		return Creating
	case compute.StatusStopping, compute.StatusTerminated:
		return Deleting
	default:
		return Running
	}
}

func fromManaged(managed *compute.ManagedInstance) Instance {
	instance := Instance{Name: managed.Name, State: stateOfAction(managed.CurrentAction)}
	if instance.State != Creating {
		return instance
	}
	var failure Failure
	var messages []string
	for _, detail := range managed.LastAttempt.Errors {
		if known := classify(detail); known.Code != "" {
			failure = known
		} else if managed.InstanceStatus != "" && stateOfStatus(managed.InstanceStatus) != Creating {
			continue
		} else if failure.Code == "" {
			failure.Code = "OTHER"
		}
		messages = append(messages, detail.Message)
	}
	if failure.Code != "" {
		instance.Failure = &Failure{failure.Code, strings.Join(messages, "; "), failure.OutOfResources}
	}
	return instance
}

// classify returns the zero Failure for an error that it does not know.
func classify(detail compute.ErrorDetail) Failure {
	stockouts := []string{"RESOURCE_POOL_EXHAUSTED", "ZONE_RESOURCE_POOL_EXHAUSTED", "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS"}
	switch code := detail.Code; {
	case slices.Contains(stockouts, code):
		return Failure{Code: "RESOURCE_POOL_EXHAUSTED", OutOfResources: true}
	case strings.Contains(code, "QUOTA"):
		return Failure{Code: "QUOTA_EXCEEDED", OutOfResources: true}
	case strings.Contains(code, "IP_SPACE_EXHAUSTED"):
		return Failure{Code: "IP_SPACE_EXHAUSTED"}
	case strings.Contains(code, "PERMISSIONS_ERROR"):
		return Failure{Code: "PERMISSIONS_ERROR"}
	case code == "CONDITION_NOT_MET" && strings.Contains(detail.Message, "vmExternalIpAccess"):
		return Failure{Code: "VM_EXTERNAL_IP_ACCESS_POLICY_CONSTRAINT"}
	default:
		return Failure{}
	}
}
