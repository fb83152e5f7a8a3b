package multicluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/core/control"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config holds the controller's settings.
type Config struct {
	// Interval is the time from one import round to the next.
	Interval units.Period `json:"interval"`
	// ExportWorkers is how many services are exported at a time.
	ExportWorkers int `json:"exportWorkers"`
	// PollInterval is how often an operation is asked after, until OperationTimeout.
	PollInterval     units.Period   `json:"pollInterval"`
	OperationTimeout units.Duration `json:"operationTimeout"`
	Cache            CacheConfig    `json:"cache"`
	Limiter          LimiterConfig  `json:"limiter"`
}

// CacheConfig says how long Cloud Map's answers are used.
type CacheConfig struct {
	Namespaces units.Duration `json:"namespaces"`
	Services   units.Duration `json:"services"`
	Endpoints  units.Duration `json:"endpoints"`
	// Size is the number of services whose endpoints are cached.
	Size int `json:"size"`
}

// LimiterConfig makes the controller wait rather than call too often.
type LimiterConfig struct {
	Enabled bool `json:"enabled"`
	// Rates are by operation. A paged list counts as one call.
	Rates map[string]control.Rate `json:"rates"`
}

func defaultRates() map[string]control.Rate {
	return map[string]control.Rate{
		"ListNamespaces":      {PerSecond: 0.5, Burst: 5},
		"CreateHttpNamespace": {PerSecond: 0.5, Burst: 5},
		"ListServices":        {PerSecond: 2, Burst: 10},
		"CreateService":       {PerSecond: 5, Burst: 50},
		"RegisterInstance":    {PerSecond: 50, Burst: 100},
		"DeregisterInstance":  {PerSecond: 50, Burst: 100},
		"GetOperation":        {PerSecond: 100, Burst: 200},
		"DiscoverInstances":   {PerSecond: 500, Burst: 1000},
	}
}

// SetDefaults gives the values of AWS's controller.
func (c *Config) SetDefaults() {
	*c = Config{
		Interval: units.Period(2 * units.Second), ExportWorkers: 1,
		PollInterval: units.Period(2 * units.Second), OperationTimeout: units.Minute,
		Cache:   CacheConfig{Namespaces: 10 * units.Second, Services: 10 * units.Second, Endpoints: 5 * units.Second, Size: 2048},
		Limiter: LimiterConfig{Enabled: true, Rates: defaultRates()},
	}
}

// Validate refuses settings with which nothing would be exported.
func (c *Config) Validate() error {
	const mostWorkers = 1000
	switch {
	case c.ExportWorkers < 1 || c.ExportWorkers > mostWorkers:
		return fmt.Errorf("exportWorkers must be from 1 to %d", mostWorkers)
	case c.OperationTimeout.Std() < c.PollInterval.Std():
		return errors.New("operationTimeout must be at least pollInterval")
	}
	return nil
}

// Validate refuses a rate for an operation that is never called.
func (c *LimiterConfig) Validate() error {
	known := slices.Sorted(maps.Keys(defaultRates()))
	for _, name := range slices.Sorted(maps.Keys(c.Rates)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("rates: unknown operation %q; use one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
