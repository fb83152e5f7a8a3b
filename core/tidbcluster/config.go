package tidbcluster

import (
	"github.com/fleetsim/fleetsim/core/tidbcluster/cache"
	"github.com/fleetsim/fleetsim/core/tidbcluster/tidbapi"
	"github.com/fleetsim/fleetsim/core/units"
)

// Config holds the operator's own flags.
type Config struct {
	AutoFailover          bool           `json:"autoFailover"`
	PDFailoverPeriod      units.Duration `json:"pdFailoverPeriod"`
	TiKVFailoverPeriod    units.Duration `json:"tikvFailoverPeriod"`
	TiDBFailoverPeriod    units.Duration `json:"tidbFailoverPeriod"`
	TiFlashFailoverPeriod units.Duration `json:"tiflashFailoverPeriod"`
	Resync                units.Period   `json:"resync"`
	// AdvancedStatefulSet makes delete slots take effect.
	AdvancedStatefulSet bool `json:"advancedStatefulSet"`
}

// SetDefaults gives the operator's defaults, except that delete slots work.
func (c *Config) SetDefaults() {
	const period = 5 * units.Minute
	*c = Config{
		AutoFailover: true, AdvancedStatefulSet: true, Resync: units.Period(30 * units.Second),
		PDFailoverPeriod: period, TiKVFailoverPeriod: period, TiDBFailoverPeriod: period, TiFlashFailoverPeriod: period,
	}
}

func (c *Config) failoverPeriod(component tidbapi.Component) units.Duration {
	switch component {
	case tidbapi.PD:
		return c.PDFailoverPeriod
	case tidbapi.TiKV:
		return c.TiKVFailoverPeriod
	case tidbapi.TiDB:
		return c.TiDBFailoverPeriod
	default:
		return c.TiFlashFailoverPeriod
	}
}

// Step is something that the operator did, or would not do.
type Step string

// The steps.
const (
	FailureRecorded Step = "failover"
	MemberDeleted   Step = "memberDeleted"
	StoreDeleted    Step = "storeDeleted"
	Recovered       Step = "recovered"
	ScaledOut       Step = "scaledOut"
	ScaledIn        Step = "scaledIn"
	Updated         Step = "updated"
	// Refused is reported once for as long as its reason stands.
	Refused Step = "refused"
)

// Decision is one step with its reason.
type Decision struct {
	cache.Group
	Step Step
	// Pod is the one concerned, if there is one.
	Pod     string
	Message string
}

// Observer hears each decision once it has taken effect.
type Observer interface {
	Decided(Decision)
}
