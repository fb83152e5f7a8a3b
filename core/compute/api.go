// Package compute is the part of the Compute Engine API that instance groups
// need. Its types carry the API's field names, so an adapter to Google's client
// only copies fields.
package compute

import (
	"context"
	"fmt"
)

// API is Compute Engine. What it returns is shared and read-only.
type API interface {
	ListInstanceGroupManagers(ctx context.Context, project, zone string, page Paging) (Page[*InstanceGroupManager], error)
	GetInstanceGroupManager(ctx context.Context, group Ref) (*InstanceGroupManager, error)
	// ListManagedInstances includes instances whose VM does not exist yet.
	ListManagedInstances(ctx context.Context, group Ref, page Paging) (Page[*ManagedInstance], error)
	ListInstances(ctx context.Context, project, zone string, page Paging) (Page[*Instance], error)
	GetInstanceTemplate(ctx context.Context, template TemplateRef) (*InstanceTemplate, error)
	GetMachineType(ctx context.Context, machineType Ref) (*MachineType, error)

	Resize(ctx context.Context, group Ref, size int, requestID string) (*Operation, error)
	CreateInstances(ctx context.Context, group Ref, names []string, requestID string) (*Operation, error)
	DeleteInstances(ctx context.Context, group Ref, request InstancesRequest) (*Operation, error)
	AbandonInstances(ctx context.Context, group Ref, request InstancesRequest) (*Operation, error)

	GetOperation(ctx context.Context, operation Ref) (*Operation, error)
	// WaitOperation may return before the operation is done.
	WaitOperation(ctx context.Context, operation Ref) (*Operation, error)
}

// Paging asks for one page. The zero value is the first, of the largest size.
type Paging struct {
	MaxResults int
	PageToken  string
}

// Page is part of a list. The last has no NextPageToken.
type Page[T any] struct {
	Items         []T
	NextPageToken string
}

// AllPages follows every page token.
func AllPages[T any](list func(Paging) (Page[T], error)) ([]T, error) {
	page, err := list(Paging{})
	items := page.Items[:len(page.Items):len(page.Items)]
	for err == nil && page.NextPageToken != "" {
		page, err = list(Paging{PageToken: page.NextPageToken})
		items = append(items, page.Items...)
	}
	if err != nil {
		return nil, err
	}
	return items, nil
}

// InstancesRequest names, by URL, instances to delete or abandon.
type InstancesRequest struct {
	Instances []string
	// SkipInstancesOnValidationError passes over those that are not in the group,
	// or are leaving it already.
	SkipInstancesOnValidationError bool
	RequestID                      string
}

// Error is a request that was refused.
type Error struct {
	Code    int
	Reason  string
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s: %s", e.Code, e.Reason, e.Message) }
