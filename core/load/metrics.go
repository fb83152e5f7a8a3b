// Package load is what controllers know of resource usage: the metrics back end,
// and an index of nodes with their latest samples.
package load

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Resource is CPU or Memory. Range over Resources for both.
type Resource int

// The resources, and their number.
const (
	CPU Resource = iota
	Memory
	Resources
)

func (r Resource) String() string { return [...]string{"cpu", "memory"}[r] }

// Amounts are millicores and bytes.
type Amounts [Resources]int64

// AmountsOf reads a resource list.
func AmountsOf(list corev1.ResourceList) Amounts {
	cpu, memory := list[corev1.ResourceCPU], list[corev1.ResourceMemory]
	return Amounts{cpu.MilliValue(), memory.Value()}
}

// Requests is what the scheduler reserves for a pod.
func Requests(pod *corev1.Pod) Amounts {
	return AmountsOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
}

// Add adds other, times a sign of 1 or -1.
func (a *Amounts) Add(other Amounts, sign int64) {
	a[CPU] += sign * other[CPU]
	a[Memory] += sign * other[Memory]
}

// Sample is a node's mean usage over the window.
type Sample struct {
	Usage Amounts
	// Missing is set for a node that has no sample, such as one that is down.
	Missing bool
	// StalledAt is the time of a sample that is no longer renewed. It is zero for
	// one that is as new as the query says.
	StalledAt time.Time
}

// PodSample is a pod's mean usage over the window.
type PodSample struct {
	// Pod is read-only. A back end should give the same pointer each time.
	Pod   *types.NamespacedName
	Usage Amounts
}

// Metrics is the back end that measures usage.
type Metrics interface {
	// Window is the time that a sample is averaged over.
	Window() time.Duration
	// Nodes returns the time of the latest samples. It shows see those that may
	// differ from what an earlier call, which returned since, showed; or all of
	// them if since is zero.
	Nodes(ctx context.Context, since time.Time, see func(node string, sample Sample)) (time.Time, error)
	// Pods returns the samples that go with a node's own, in no set order. They
	// are good until the next call.
	Pods(ctx context.Context, node string) ([]PodSample, error)
}
