package autoscaler

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetsim/fleetsim/core/miginfo"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config holds cluster-autoscaler's flags, in camel case.
type Config struct {
	miginfo.Config
	Options
	ScanInterval units.Period `json:"scanInterval"`

	Expander                     Expanders      `json:"expander"`
	BalanceSimilarNodeGroups     bool           `json:"balanceSimilarNodeGroups"`
	BalancingIgnoreLabel         []string       `json:"balancingIgnoreLabel"`
	EnforceNodeGroupMinSize      bool           `json:"enforceNodeGroupMinSize"`
	NewPodScaleUpDelay           units.Duration `json:"newPodScaleUpDelay"`
	ExpendablePodsPriorityCutoff int32          `json:"expendablePodsPriorityCutoff"`
	// MaxNodesPerScaleup and MaxNodesTotal set no limit when they are 0.
	MaxNodesPerScaleup int `json:"maxNodesPerScaleup"`
	MaxNodesTotal      int `json:"maxNodesTotal"`
	// CoresTotal and MemoryTotal bound the cluster's capacity, the latter in GiB.
	CoresTotal  Range `json:"coresTotal"`
	MemoryTotal Range `json:"memoryTotal"`

	InitialNodeGroupBackoffDuration units.Duration `json:"initialNodeGroupBackoffDuration"`
	MaxNodeGroupBackoffDuration     units.Duration `json:"maxNodeGroupBackoffDuration"`
	NodeGroupBackoffResetTimeout    units.Duration `json:"nodeGroupBackoffResetTimeout"`
	OkTotalUnreadyCount             int            `json:"okTotalUnreadyCount"`
	MaxTotalUnreadyPercentage       int            `json:"maxTotalUnreadyPercentage"`

	ScaleDownEnabled                  bool           `json:"scaleDownEnabled"`
	IgnoreDaemonsetsUtilization       bool           `json:"ignoreDaemonsetsUtilization"`
	IgnoreMirrorPodsUtilization       bool           `json:"ignoreMirrorPodsUtilization"`
	ScaleDownDelayAfterAdd            units.Duration `json:"scaleDownDelayAfterAdd"`
	ScaleDownDelayAfterDelete         units.Duration `json:"scaleDownDelayAfterDelete"`
	ScaleDownDelayAfterFailure        units.Duration `json:"scaleDownDelayAfterFailure"`
	UnremovableNodeRecheckTimeout     units.Duration `json:"unremovableNodeRecheckTimeout"`
	ScaleDownNonEmptyCandidatesCount  int            `json:"scaleDownNonEmptyCandidatesCount"`
	ScaleDownCandidatesPoolRatio      units.Share    `json:"scaleDownCandidatesPoolRatio"`
	ScaleDownCandidatesPoolMinCount   int            `json:"scaleDownCandidatesPoolMinCount"`
	SkipNodesWithSystemPods           bool           `json:"skipNodesWithSystemPods"`
	SkipNodesWithLocalStorage         bool           `json:"skipNodesWithLocalStorage"`
	SkipNodesWithCustomControllerPods bool           `json:"skipNodesWithCustomControllerPods"`
	MinReplicaCount                   int            `json:"minReplicaCount"`

	MaxScaleDownParallelism     int            `json:"maxScaleDownParallelism"`
	MaxDrainParallelism         int            `json:"maxDrainParallelism"`
	NodeDeleteDelayAfterTaint   units.Duration `json:"nodeDeleteDelayAfterTaint"`
	CordonNodeBeforeTerminating bool           `json:"cordonNodeBeforeTerminating"`
	MaxPodEvictionTime          units.Duration `json:"maxPodEvictionTime"`
	MaxGracefulTerminationSec   int32          `json:"maxGracefulTerminationSec"`
	MaxBulkSoftTaintCount       int            `json:"maxBulkSoftTaintCount"`
	MaxBulkSoftTaintTime        units.Duration `json:"maxBulkSoftTaintTime"`
}

// Options are the settings that a group's template can override.
type Options struct {
	ScaleDownUtilizationThreshold    units.Share    `json:"scaleDownUtilizationThreshold"`
	ScaleDownGpuUtilizationThreshold units.Share    `json:"scaleDownGpuUtilizationThreshold"`
	ScaleDownUnneededTime            units.Duration `json:"scaleDownUnneededTime"`
	ScaleDownUnreadyTime             units.Duration `json:"scaleDownUnreadyTime"`
	MaxNodeProvisionTime             units.Duration `json:"maxNodeProvisionTime"`
}

// with returns the options under a template's overrides. One that cannot be read is passed over.
func (o Options) with(overrides map[string]string) Options {
	for name, option := range map[string]interface{ UnmarshalText([]byte) error }{
		"scaledownutilizationthreshold": &o.ScaleDownUtilizationThreshold, "scaledowngpuutilizationthreshold": &o.ScaleDownGpuUtilizationThreshold,
		"scaledownunneededtime": &o.ScaleDownUnneededTime, "scaledownunreadytime": &o.ScaleDownUnreadyTime,
		"maxnodeprovisiontime": &o.MaxNodeProvisionTime,
	} {
		if text, given := overrides[name]; given {
			_ = option.UnmarshalText([]byte(text))
		}
	}
	return o
}

// SetDefaults sets those of cluster-autoscaler 1.32, with the expander of later releases.
func (c *Config) SetDefaults() {
	half, unlimited := units.Share{Fraction: units.Whole / 2}, Range{Max: math.MaxInt32}
	*c = Config{
		Options:      Options{half, half, 10 * units.Minute, 20 * units.Minute, 15 * units.Minute},
		ScanInterval: units.Period(10 * units.Second),

		Expander: Expanders{LeastWaste}, ExpendablePodsPriorityCutoff: -10,
		MaxNodesPerScaleup: 1000, CoresTotal: unlimited, MemoryTotal: unlimited,

		InitialNodeGroupBackoffDuration: 5 * units.Minute, MaxNodeGroupBackoffDuration: 30 * units.Minute,
		NodeGroupBackoffResetTimeout: 3 * units.Hour, OkTotalUnreadyCount: 3, MaxTotalUnreadyPercentage: 45,

		ScaleDownEnabled: true, ScaleDownDelayAfterAdd: 10 * units.Minute, ScaleDownDelayAfterFailure: 3 * units.Minute,
		UnremovableNodeRecheckTimeout: 5 * units.Minute, ScaleDownNonEmptyCandidatesCount: 30,
		ScaleDownCandidatesPoolRatio: units.Share{Fraction: 10 * units.Percent}, ScaleDownCandidatesPoolMinCount: 50,
		SkipNodesWithSystemPods: true, SkipNodesWithLocalStorage: true, SkipNodesWithCustomControllerPods: true,

		MaxScaleDownParallelism: 10, MaxDrainParallelism: 1, NodeDeleteDelayAfterTaint: 5 * units.Second,
		MaxPodEvictionTime: 2 * units.Minute, MaxGracefulTerminationSec: 600,
		MaxBulkSoftTaintCount: 10, MaxBulkSoftTaintTime: 3 * units.Second,
	}
	c.Config.SetDefaults()
}

// Validate refuses settings under which the autoscaler could not work.
func (c *Config) Validate() error {
	switch {
	case c.MaxTotalUnreadyPercentage > 100:
		return errors.New("maxTotalUnreadyPercentage is above 100")
	case c.MaxScaleDownParallelism == 0 || c.MaxDrainParallelism == 0:
		return errors.New("maxScaleDownParallelism and maxDrainParallelism must be at least 1; to keep every node, set scaleDownEnabled: false")
	case c.MaxGracefulTerminationSec < 0:
		return errors.New("maxGracefulTerminationSec is negative")
	case c.MaxNodeProvisionTime == 0:
		return errors.New("maxNodeProvisionTime is 0, so no node could ever come in time")
	}
	return c.Config.Validate()
}

// Range reads MIN:MAX.
type Range struct{ Min, Max int64 }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Range) UnmarshalText(text []byte) error {
	low, high, _ := strings.Cut(string(text), ":")
	least, lowErr := strconv.ParseInt(low, 10, 32)
	most, highErr := strconv.ParseInt(high, 10, 32)
	if lowErr != nil || highErr != nil || least < 0 || least > most {
		return fmt.Errorf(`%q is not a range; write it like "0:320"`, text)
	}
	*r = Range{least, most}
	return nil
}

// The expanders.
const (
	LeastWaste = "least-waste"
	LeastNodes = "least-nodes"
	MostPods   = "most-pods"
	Priority   = "priority"
	Price      = "price"
	Random     = "random"
)

// Expanders is a chain, in which each breaks the ties of the one before. An item
// may hold several, as the flag does: priority,least-waste.
type Expanders []string

// Names lists the chain one by one.
func (e Expanders) Names() []string {
	return strings.FieldsFunc(strings.Join(e, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// Has tells whether an expander is in the chain.
func (e Expanders) Has(name string) bool { return slices.Contains(e.Names(), name) }

// ExpanderNames lists all that there are.
func ExpanderNames() []string {
	return []string{LeastWaste, LeastNodes, MostPods, Priority, Price, Random}
}
