package tidbapi

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Spec is what the user asks for. A nil component is absent.
type Spec struct {
	PodSettings `json:",inline"`

	PD      *ComponentSpec `json:"pd,omitempty"`
	TiKV    *ComponentSpec `json:"tikv,omitempty"`
	TiDB    *ComponentSpec `json:"tidb,omitempty"`
	TiFlash *ComponentSpec `json:"tiflash,omitempty"`

	// Cluster names another TidbCluster whose PD this one joins.
	Cluster         ClusterRef                           `json:"cluster,omitzero"`
	Paused          bool                                 `json:"paused,omitempty"`
	EnablePVReclaim bool                                 `json:"enablePVReclaim,omitempty"`
	PVReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"pvReclaimPolicy,omitempty"`

	// Written is the JSON that the spec was decoded from.
	Written string `json:"-"`
}

// ClusterRef names a TidbCluster.
type ClusterRef struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// PodSettings may be given for the cluster and for each component.
type PodSettings struct {
	Version                   string              `json:"version,omitempty"`
	SchedulerName             string              `json:"schedulerName,omitempty"`
	PriorityClassName         string              `json:"priorityClassName,omitempty"`
	PodManagementPolicy       string              `json:"podManagementPolicy,omitempty"`
	StatefulSetUpdateStrategy string              `json:"statefulSetUpdateStrategy,omitempty"`
	ConfigUpdateStrategy      string              `json:"configUpdateStrategy,omitempty"`
	HostNetwork               *bool               `json:"hostNetwork,omitempty"`
	Labels                    map[string]string   `json:"labels,omitempty"`
	Annotations               map[string]string   `json:"annotations,omitempty"`
	NodeSelector              map[string]string   `json:"nodeSelector,omitempty"`
	Affinity                  *corev1.Affinity    `json:"affinity,omitempty"`
	Tolerations               []corev1.Toleration `json:"tolerations,omitempty"`
	TopologySpreadConstraints []Spread            `json:"topologySpreadConstraints,omitempty"`
}

// Spread is the operator's short form of a topology spread constraint.
type Spread struct {
	TopologyKey        string                      `json:"topologyKey"`
	MaxSkew            int32                       `json:"maxSkew,omitempty"`
	MinDomains         *int32                      `json:"minDomains,omitempty"`
	NodeAffinityPolicy *corev1.NodeInclusionPolicy `json:"nodeAffinityPolicy,omitempty"`
	MatchLabels        map[string]string           `json:"matchLabels,omitempty"`
}

// Resources are a container's requests and limits. Storage sizes the data claim.
type Resources struct {
	Requests corev1.ResourceList `json:"requests,omitempty"`
	Limits   corev1.ResourceList `json:"limits,omitempty"`
}

// ComponentSpec is the union of the PD, TiKV, TiDB and TiFlash specs.
type ComponentSpec struct {
	PodSettings `json:",inline"`
	Resources   `json:",inline"`

	Replicas  int32  `json:"replicas"`
	Image     string `json:"image,omitempty"`
	BaseImage string `json:"baseImage,omitempty"`
	// Config is TOML in a string, or an object.
	Config json.RawMessage `json:"config,omitempty"`

	TerminationGracePeriodSeconds *int64             `json:"terminationGracePeriodSeconds,omitempty"`
	InitContainers                []corev1.Container `json:"initContainers,omitempty"`
	AdditionalContainers          []corev1.Container `json:"additionalContainers,omitempty"`
	SeparateSlowLog               *bool              `json:"separateSlowLog,omitempty"`
	SeparateRocksDBLog            bool               `json:"separateRocksDBLog,omitempty"`
	SeparateRaftLog               bool               `json:"separateRaftLog,omitempty"`
	SlowLogTailer                 Resources          `json:"slowLogTailer,omitzero"`
	LogTailer                     Resources          `json:"logTailer,omitzero"`

	StorageClassName *string         `json:"storageClassName,omitempty"`
	StorageVolumes   []StorageVolume `json:"storageVolumes,omitempty"`
	StorageClaims    []StorageClaim  `json:"storageClaims,omitempty"`

	MaxFailoverCount        *int32      `json:"maxFailoverCount,omitempty"`
	RecoverFailover         bool        `json:"recoverFailover,omitempty"`
	Failover                Failover    `json:"failover,omitzero"`
	ScalePolicy             ScalePolicy `json:"scalePolicy,omitzero"`
	SpareVolReplaceReplicas *int32      `json:"spareVolReplaceReplicas,omitempty"`
}

// StorageVolume is a further volume of each pod.
type StorageVolume struct {
	Name             string  `json:"name"`
	StorageClassName *string `json:"storageClassName,omitempty"`
	StorageSize      string  `json:"storageSize"`
}

// StorageClaim is a data volume of TiFlash.
type StorageClaim struct {
	Resources        Resources `json:"resources,omitzero"`
	StorageClassName *string   `json:"storageClassName,omitempty"`
}

// Failover asks for recovery from one failover, named by the status's failoverUID.
type Failover struct {
	RecoverByUID types.UID `json:"recoverByUID,omitempty"`
}

// ScalePolicy is how many pods one pass may add or remove. Zero means one.
type ScalePolicy struct {
	ScaleInParallelism  int32 `json:"scaleInParallelism,omitempty"`
	ScaleOutParallelism int32 `json:"scaleOutParallelism,omitempty"`
}
