package cloudmap

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/core/units"
)

// InstancesPerService is the one quota that AWS does not raise.
const InstancesPerService = 1000

// Config holds Cloud Map's delays and quotas. AWS documents no bound on the
// delays, so their defaults are estimates.
type Config struct {
	// CallLatency is the round trip of any request.
	CallLatency draw.Delay `json:"callLatency"`
	// NamespaceLatency and InstanceLatency are how long the operations take that
	// create a namespace, and that register or deregister an instance.
	NamespaceLatency draw.Delay `json:"namespaceLatency"`
	InstanceLatency  draw.Delay `json:"instanceLatency"`
	// Propagation runs from an operation's success until discovery shows it.
	Propagation draw.Delay `json:"propagation"`
	// OperationFailureRate is the share of accepted operations that end in FAIL.
	OperationFailureRate units.Share `json:"operationFailureRate"`

	MaxNamespaces            int `json:"maxNamespaces"`
	MaxInstancesPerNamespace int `json:"maxInstancesPerNamespace"`
	// RateLimits are the account's request quotas, by operation.
	RateLimits map[string]control.Rate `json:"rateLimits"`
}

// SetDefaults gives the quotas of a new account.
func (c *Config) SetDefaults() {
	between := func(least, most units.Duration) draw.Delay {
		return draw.Delay{Uniform: &draw.Uniform{Min: least * units.Second, Max: most * units.Second}}
	}
	*c = Config{
		NamespaceLatency: between(10, 15), InstanceLatency: between(1, 3), Propagation: between(4, 6),
		MaxNamespaces: 50, MaxInstancesPerNamespace: 2000,
		RateLimits: map[string]control.Rate{operationNames[discoverInstances]: {PerSecond: 1000, Burst: 2000}},
	}
}

// Validate refuses a rate limit on an operation that does not exist.
func (c *Config) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(c.RateLimits)) {
		if !slices.Contains(Operations(), name) {
			return fmt.Errorf("rateLimits: unknown operation %q; use one of %s", name, strings.Join(Operations(), ", "))
		}
	}
	return nil
}

type verb uint8

const (
	listNamespaces verb = iota
	createHTTPNamespace
	listServices
	createService
	registerInstance
	deregisterInstance
	getOperation
	discoverInstances
	verbs
)

var operationNames = [verbs]string{
	"ListNamespaces", "CreateHttpNamespace", "ListServices", "CreateService",
	"RegisterInstance", "DeregisterInstance", "GetOperation", "DiscoverInstances",
}

// Operations names the calls that the fake answers.
func Operations() []string { return slices.Clone(operationNames[:]) }
