package evictor

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetsim/fleetsim/core/load"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config holds the safeguards. Each can be turned off, to model an evictor without it.
type Config struct {
	// Breaches is how many times in a row a node must be listed.
	Breaches int `json:"breaches"`
	// MaxMetricAge is the age beyond which a sample or a listing causes nothing.
	MaxMetricAge units.Duration `json:"maxMetricAge"`
	// CheckDestination evicts only a pod that some node takes and stays under the thresholds.
	CheckDestination bool `json:"checkDestination"`
	// CreditEvicted subtracts an evicted pod's usage until the average has caught up.
	CreditEvicted bool `json:"creditEvicted"`
	// MaxPerNode bounds the evictions from one node in one round.
	MaxPerNode int `json:"maxPerNode"`
	// Cooldown is the least time between two evictions from one workload.
	Cooldown units.Duration `json:"cooldown"`
	// Retry is the longest that a node which had to be left alone waits for another look.
	Retry units.Duration `json:"retry"`
}

// SetDefaults turns every safeguard on.
func (c *Config) SetDefaults() {
	*c = Config{
		Breaches: 3, MaxMetricAge: 3 * units.Minute, CheckDestination: true, CreditEvicted: true,
		MaxPerNode: 2, Cooldown: 5 * units.Minute, Retry: units.Minute,
	}
}

// Validate refuses counts of zero, whose meaning would be a guess.
func (c *Config) Validate() error {
	if c.Breaches == 0 || c.MaxPerNode == 0 {
		return errors.New("breaches and maxPerNode must be at least 1; enabled: false turns the evictor off")
	}
	return nil
}

// Observer hears what the evictor decides.
type Observer interface {
	// Evicted follows an eviction that the API has accepted.
	Evicted(Eviction)
	// Listed is called when a node is first listed.
	Listed(node string) NodeObserver
}

// NodeObserver hears of one node.
type NodeObserver interface {
	// Spared says, each round that it is listed, why nothing was evicted from it.
	Spared(why Reason)
}

// Eviction is a pod evicted for load, and the figures behind it.
type Eviction struct {
	Pod      *corev1.Pod
	Resource load.Resource
	// NodeUsage is the node's sample less any credit; Limit is its threshold. Like
	// PodUsage and Allocatable, they are in millicores or bytes.
	NodeUsage, Limit, PodUsage, Allocatable int64
	// Candidate is the node that was found to have room, if that was checked.
	Candidate string
}

// Reason is why a listed node was left alone.
type Reason int

// The reasons. Where a node's pods have different ones, the last of these is given,
// as that pod came nearest to being evicted.
const (
	TooBrief Reason = iota
	StaleMetrics
	NoMetrics
	Relieved
	NothingMovable
	NoDestination
	CoolingDown
	Quorum
	Budget
	APIError
	Reasons
)

var reasons = [Reasons][2]string{
	TooBrief:       {"TooBrief", "it had not been listed often enough in a row"},
	StaleMetrics:   {"StaleMetrics", "its metrics were older than maxMetricAge"},
	NoMetrics:      {"NoMetrics", "its metrics could not be read"},
	Relieved:       {"Relieved", "enough pods had left, and the average had yet to show it"},
	NothingMovable: {"NothingMovable", "its load is background, or that of DaemonSet, static or ownerless pods"},
	NoDestination:  {"NoDestination", "no other node would take one of its pods and stay under the threshold"},
	CoolingDown:    {"CoolingDown", "its pods' workloads were in their cooldown"},
	Quorum:         {"Quorum", "evicting a pod would have cost a TidbCluster its quorum"},
	Budget:         {"Budget", "a disruption budget refused the eviction"},
	APIError:       {"APIError", "the Eviction API failed"},
}

func (r Reason) String() string { return reasons[r][0] }

// Explain completes "the node was left alone because".
func (r Reason) Explain() string { return reasons[r][1] }
