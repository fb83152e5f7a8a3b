package tidbapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// SpecOf is the spec of one component, or nil.
func (c *TidbCluster) SpecOf(component Component) *ComponentSpec {
	return pick(component, c.Spec.PD, c.Spec.TiKV, c.Spec.TiDB, c.Spec.TiFlash)
}

// StatusOf points into the status of one component.
func (c *TidbCluster) StatusOf(component Component) *ComponentStatus {
	return pick(component, &c.Status.PD, &c.Status.TiKV, &c.Status.TiDB, &c.Status.TiFlash)
}

func pick[T any](component Component, pd, tikv, tidb, tiflash *T) *T {
	switch component {
	case PD:
		return pd
	case TiKV:
		return tikv
	case TiDB:
		return tidb
	case TiFlash:
		return tiflash
	}
	return nil
}

// UsesHARule tells whether the component's pods are placed by the HA rule.
func (c *TidbCluster) UsesHARule(component Component) bool {
	spec := c.SpecOf(component)
	return spec != nil && (component == PD || component == TiKV) && cmp.Or(spec.SchedulerName, c.Spec.SchedulerName) == HAScheduler
}

// Failures are the component's failure records.
func (c *TidbCluster) Failures(component Component) map[string]Failure {
	if component.HasStores() {
		return c.StatusOf(component).FailureStores
	}
	return c.StatusOf(component).FailureMembers
}

// HasFailed tells whether a failure record names the pod.
func (c *TidbCluster) HasFailed(component Component, pod string) bool {
	for _, failure := range c.Failures(component) {
		if failure.PodName == pod {
			return true
		}
	}
	return false
}

// Replacements is how many pods failover has added. PD gets one only once the
// failed member is deleted.
func (c *TidbCluster) Replacements(component Component) int {
	count := 0
	for _, failure := range c.Failures(component) {
		if component != PD || failure.MemberDeleted {
			count++
		}
	}
	return count
}

// DesiredReplicas is the spec's replicas, plus replacements, plus the spares of a
// volume replacement.
func (c *TidbCluster) DesiredReplicas(component Component) int {
	spec := c.SpecOf(component)
	if spec == nil {
		return 0
	}
	desired := int(spec.Replicas) + c.Replacements(component)
	if c.StatusOf(component).VolReplaceInProgress && (component == PD || component == TiKV) {
		desired += int(*cmp.Or(spec.SpareVolReplaceReplicas, new(int32(1))))
	}
	return desired
}

// DeleteSlots are the ordinals that the component skips. The operator takes a
// malformed annotation for none; the error is for telling the user.
func (c *TidbCluster) DeleteSlots(component Component) ([]int, error) {
	key := string(component) + ".tidb.pingcap.com/delete-slots"
	text, ok := c.Annotations[key]
	if !ok {
		return nil, nil
	}
	var slots []int
	if json.Unmarshal([]byte(text), &slots) != nil {
		return nil, fmt.Errorf("annotation %s is %q, which is not a JSON array of integers such as \"[1]\"", key, text)
	}
	return slots, nil
}

// Ordinals are the n smallest numbers from 0 that are not slots, rising.
func Ordinals(n int, slots []int) []int {
	ordinals := make([]int, 0, max(n, 0))
	for ordinal := 0; len(ordinals) < n; ordinal++ {
		if !slices.Contains(slots, ordinal) {
			ordinals = append(ordinals, ordinal)
		}
	}
	return ordinals
}
