// Package scenarios reads and checks scenario files.
//
// The Go types are the schema. A field's json tag is its key, and the tags
// required:"true" and enum:"a,b" are enforced, as is filled:"true" on a key whose
// absence widens an action, so that a blank value must not pass for it. An int is never negative; a signed
// setting is an int32 or int64. An embedded Pos receives the file and line. A type
// may have SetDefaults, called before it is read; Validate, called after; and
// UnmarshalText, for when it is written as a scalar.
package scenarios

import (
	"errors"
	"fmt"
	"time"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Version is the newest scenario format that this release reads.
const Version = 1

// Pos is where something stands in a scenario file.
type Pos = source.Pos

// Scenario is a world, what happens to it, and what is expected of it. It is
// shared between runs, which must not change it.
type Scenario struct {
	Pos      `json:"-"`
	Version  int            `json:"version"`
	Name     string         `json:"name"`
	Seed     int64          `json:"seed"`
	Duration units.Duration `json:"duration" required:"true"`
	// StartTime defaults to the newest time in the manifests, or else DefaultStart.
	StartTime *time.Time `json:"startTime"`

	Contents
	Clusters []Cluster `json:"clusters"`

	MachineTypes map[string]MachineType `json:"machineTypes"`
	Traces       map[string]Trace       `json:"traces"`
	Backends     Backends               `json:"backends"`
	Events       []Event                `json:"events"`
	Matrix       Matrix                 `json:"matrix"`
	Expect       []Expectation          `json:"expect"`
	Explore      Explore                `json:"explore"`
	Limits       Limits                 `json:"limits"`

	files *fileCache
}

// DefaultStart is time 0 when neither the scenario nor its manifests give one.
var DefaultStart = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// Contents is what one cluster holds.
type Contents struct {
	Manifests   []Path      `json:"manifests"`
	Objects     []Raw       `json:"objects"`
	NodePools   []NodePool  `json:"nodePools"`
	Workloads   []Workload  `json:"workloads"`
	Usage       []UsageRule `json:"usage"`
	Tenants     []Tenant    `json:"tenants"`
	Controllers Controllers `json:"controllers"`
}

// Controllers holds the controllers' settings. A nil section was not written.
type Controllers struct {
	Scheduler    *Scheduler    `json:"scheduler"`
	NodeScorer   *NodeScorer   `json:"nodeScorer"`
	Evictor      *Evictor      `json:"evictor"`
	HAPlacement  *HAPlacement  `json:"haPlacement"`
	TidbOperator *TidbOperator `json:"tidbOperator"`
	Autoscaler   *Autoscaler   `json:"autoscaler"`
	TenantPool   *TenantPool   `json:"tenantPool"`
	Multicluster *Multicluster `json:"multicluster"`
	// Custom holds the settings of users' own plugins and reconcilers, by name.
	Custom map[string]Raw `json:"custom"`
}

// Switch is part of every controller's section.
type Switch struct {
	Enabled *bool `json:"enabled"`
}

// Off tells whether the section says enabled: false.
func (s Switch) Off() bool { return s.Enabled != nil && !*s.Enabled }

// Backends holds the latencies, quotas and lags of the fakes.
type Backends struct {
	Kubernetes KubernetesBackend `json:"kubernetes"`
	GCE        GCEBackend        `json:"gce"`
	CloudMap   CloudMapBackend   `json:"cloudmap"`
	Metrics    MetricsBackend    `json:"metrics"`
	PD         PDBackend         `json:"pd"`
	Supervisor SupervisorBackend `json:"supervisor"`
}

// SetDefaults fills in what a scenario need not say.
func (s *Scenario) SetDefaults() { s.Version, s.Seed = Version, 1 }

// Validate checks what no single part of the scenario can.
func (s *Scenario) Validate() error {
	if s.Duration > s.Limits.Duration {
		return fmt.Errorf("duration %v is over the limit of %v; raise limits.duration if that is meant", s.Duration, s.Limits.Duration)
	}
	problems := []error{s.validateClusters()}
	for _, event := range s.Events {
		problems = append(problems, event.fits(s))
	}
	for _, expectation := range s.Expect {
		problems = append(problems, expectation.fits(s))
	}
	return errors.Join(problems...)
}
