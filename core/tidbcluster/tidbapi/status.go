package tidbapi

import (
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Status is what the operator last saw, and its failure records.
type Status struct {
	PD         ComponentStatus `json:"pd,omitzero"`
	TiKV       ComponentStatus `json:"tikv,omitzero"`
	TiDB       ComponentStatus `json:"tidb,omitzero"`
	TiFlash    ComponentStatus `json:"tiflash,omitzero"`
	Conditions []Condition     `json:"conditions,omitempty"`

	// Written is the JSON that the status was decoded from.
	Written string `json:"-"`
}

// ComponentStatus is the union of the components' statuses. PD and TiDB have
// members, by name; TiKV and TiFlash have stores, by id.
type ComponentStatus struct {
	// Synced is false while PD cannot be asked.
	Synced               bool                      `json:"synced,omitempty"`
	Phase                Phase                     `json:"phase,omitempty"`
	StatefulSet          *appsv1.StatefulSetStatus `json:"statefulSet,omitempty"`
	VolReplaceInProgress bool                      `json:"volReplaceInProgress,omitempty"`

	Members        map[string]Member  `json:"members,omitempty"`
	Leader         Member             `json:"leader,omitzero"`
	FailureMembers map[string]Failure `json:"failureMembers,omitempty"`

	Stores          map[string]Store   `json:"stores,omitempty"`
	TombstoneStores map[string]Store   `json:"tombstoneStores,omitempty"`
	FailureStores   map[string]Failure `json:"failureStores,omitempty"`
	FailoverUID     types.UID          `json:"failoverUID,omitempty"`
}

// LastTransition is the newest time in the status, or zero.
func (c *TidbCluster) LastTransition() (last time.Time) {
	see := func(t metav1.Time) {
		if t.After(last) {
			last = t.Time
		}
	}
	for _, condition := range c.Status.Conditions {
		see(condition.LastTransitionTime)
	}
	for _, component := range Components {
		for _, member := range c.StatusOf(component).Members {
			see(member.LastTransitionTime)
		}
		for _, store := range c.StatusOf(component).Stores {
			see(store.LastTransitionTime)
		}
		for _, failure := range c.Failures(component) {
			see(failure.CreatedAt)
		}
	}
	return last
}

// Phase is what the operator is doing to a component.
type Phase string

// The phases.
const (
	Normal    Phase = "Normal"
	Scaling   Phase = "Scale"
	Upgrading Phase = "Upgrade"
)

// Member is a PD or TiDB server.
type Member struct {
	Name               string      `json:"name"`
	ID                 string      `json:"id,omitempty"`
	Health             bool        `json:"health"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// PodName is the member's pod. Across Kubernetes clusters a member's name is a domain name.
func (m Member) PodName() string {
	pod, _, _ := strings.Cut(m.Name, ".")
	return pod
}

// StoreState is PD's word for a store.
type StoreState string

// The states. A silent store is Disconnected, then Down; a deleted one is Offline
// while its data moves away, then Tombstone.
const (
	Up           StoreState = "Up"
	Disconnected StoreState = "Disconnected"
	Down         StoreState = "Down"
	Offline      StoreState = "Offline"
	Tombstone    StoreState = "Tombstone"
)

// Store is a TiKV or TiFlash server.
type Store struct {
	ID                 string      `json:"id"`
	PodName            string      `json:"podName"`
	State              StoreState  `json:"state"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
}

// Failure records a member or store that is being replaced.
type Failure struct {
	PodName       string                 `json:"podName,omitempty"`
	MemberID      string                 `json:"memberID,omitempty"`
	StoreID       string                 `json:"storeID,omitempty"`
	PVCUID        types.UID              `json:"pvcUID,omitempty"`
	PVCUIDSet     map[types.UID]struct{} `json:"pvcUIDSet,omitempty"`
	MemberDeleted bool                   `json:"memberDeleted,omitempty"`
	CreatedAt     metav1.Time            `json:"createdAt,omitzero"`
}

// Condition says whether the whole cluster is Ready.
type Condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason,omitempty"`
	Message            string                 `json:"message,omitempty"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime,omitzero"`
}
