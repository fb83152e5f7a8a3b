package tenantpool

import (
	"errors"
	"fmt"

	"github.com/fleetsim/fleetsim/core/units"
)

// Config is the pool's policy.
type Config struct {
	// Warm is how many unassigned pods are kept ready.
	Warm int `json:"warm"`
	// SurplusAfter is how long a pod beyond Warm is kept.
	SurplusAfter units.Duration `json:"surplusAfter"`
	// PauseAfter is how long a tenant without tasks keeps its pods.
	PauseAfter units.Duration `json:"pauseAfter"`
	Scale      ScalePolicy    `json:"scale"`
	Share      SharePolicy    `json:"share"`
	Merge      MergePolicy    `json:"merge"`
	// Window is how far back a pod's samples reach, and SampleEvery how far apart they are.
	Window      units.Period `json:"window"`
	SampleEvery units.Period `json:"sampleEvery"`
	// CallTimeout is how long a supervisor may stay silent.
	CallTimeout units.Period `json:"callTimeout"`
	// UnassignAttempts is how many unassign calls may fail before the pod is deleted.
	UnassignAttempts int `json:"unassignAttempts"`
	// PendingTimeout is how long a pod may be pending before it is replaced.
	PendingTimeout units.Period `json:"pendingTimeout"`
}

// ScalePolicy keeps the mean CPU use of a tenant's pods between Low and High.
type ScalePolicy struct {
	Low   units.Share  `json:"low"`
	High  units.Share  `json:"high"`
	Every units.Period `json:"every"`
}

// SharePolicy says when a lent pod takes a guest.
type SharePolicy struct {
	// Enabled, if false, keeps every tenant alone on its pods, so nothing merges either.
	Enabled bool `json:"enabled"`
	// Prefer makes a resume try a lent pod before a warm one.
	Prefer   bool           `json:"prefer"`
	CPULimit units.Share    `json:"cpuLimit"`
	Cooldown units.Duration `json:"cooldown"`
	// MaxTenants counts the main tenant too.
	MaxTenants int `json:"maxTenants"`
	// WithoutMetrics lets a pod whose window is not valid be shared.
	WithoutMetrics bool `json:"withoutMetrics"`
}

// MergePolicy says when the tenants of two pods are put on one.
type MergePolicy struct {
	Enabled  bool           `json:"enabled"`
	CPULimit units.Share    `json:"cpuLimit"`
	Cooldown units.Duration `json:"cooldown"`
}

// SetDefaults fills in what a scenario need not say.
func (c *Config) SetDefaults() {
	percent := func(n units.Fraction) units.Share { return units.Share{Fraction: n * units.Percent} }
	*c = Config{
		Warm: 4, SurplusAfter: units.Minute, PauseAfter: units.Minute,
		Scale:  ScalePolicy{Low: percent(40), High: percent(80), Every: units.Period(10 * units.Second)},
		Share:  SharePolicy{Enabled: true, CPULimit: percent(30), Cooldown: units.Minute, MaxTenants: 4},
		Merge:  MergePolicy{Enabled: true, CPULimit: percent(20), Cooldown: 5 * units.Minute},
		Window: units.Period(units.Minute), SampleEvery: units.Period(15 * units.Second),
		CallTimeout: units.Period(30 * units.Second), UnassignAttempts: 3, PendingTimeout: units.Period(10 * units.Minute),
	}
}

// Validate refuses a policy that could not be followed.
func (c *Config) Validate() error {
	const mostSamples = 1000
	switch {
	case c.Scale.Low.Fraction >= c.Scale.High.Fraction:
		return fmt.Errorf("scale.low (%v) must be below scale.high (%v)", c.Scale.Low, c.Scale.High)
	case c.Window < c.SampleEvery || c.windowSize() > mostSamples:
		return fmt.Errorf("a window of %v, sampled every %v, must hold from 1 to %d samples", c.Window, c.SampleEvery, mostSamples)
	case c.Share.MaxTenants < 1:
		return errors.New("share.maxTenants counts the main tenant, so it must be at least 1")
	case c.UnassignAttempts < 1:
		return errors.New("unassignAttempts must be at least 1")
	}
	return nil
}

func (c *Config) windowSize() int { return int(c.Window / c.SampleEvery) }
