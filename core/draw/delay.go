package draw

import (
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/fleetsim/fleetsim/core/units"
)

// Delay is a fixed or random length of time. In a scenario it is a plain duration
// or one of the keys below. The zero value is no delay.
type Delay struct {
	Fixed units.Duration `json:"fixed,omitempty"`
	// Exponential is the mean.
	Exponential units.Duration `json:"exponential,omitempty"`
	Uniform     *Uniform       `json:"uniform,omitempty"`
	LogNormal   *LogNormal     `json:"lognormal,omitempty"`
	Weibull     *Weibull       `json:"weibull,omitempty"`
	// Mixture picks one of several delays by weight.
	Mixture []Weighted `json:"mixture,omitempty"`
}

// Uniform makes every time between Min and Max equally likely.
type Uniform struct {
	Min units.Duration `json:"min"`
	Max units.Duration `json:"max"`
}

// LogNormal has a long tail; Sigma is the deviation of the logarithm.
type LogNormal struct {
	Median units.Duration `json:"median"`
	Sigma  float64        `json:"sigma"`
}

// Weibull ends early with a Shape below 1, and wears out with one above.
type Weibull struct {
	Scale units.Duration `json:"scale"`
	Shape float64        `json:"shape"`
}

// Weighted is one part of a mixture.
type Weighted struct {
	Weight float64 `json:"weight"`
	Delay  Delay   `json:"delay"`
}

// Fixed returns a delay that is always d.
func Fixed(d time.Duration) Delay { return Delay{Fixed: units.Duration(d)} }

// UnmarshalText reads a plain duration.
func (d *Delay) UnmarshalText(text []byte) error {
	*d = Delay{}
	return d.Fixed.UnmarshalText(text)
}

// IsRandom tells whether Draw uses its stream.
func (d Delay) IsRandom() bool {
	return d.Exponential > 0 || d.Uniform != nil || d.LogNormal != nil || d.Weibull != nil || len(d.Mixture) > 0
}

// IsZero tells whether no delay was given.
func (d Delay) IsZero() bool { return d.Fixed == 0 && !d.IsRandom() }

// Validate refuses delays that cannot be drawn.
func (d Delay) Validate() error {
	forms := 0
	for _, given := range []bool{d.Fixed > 0, d.Exponential > 0, d.Uniform != nil, d.LogNormal != nil, d.Weibull != nil, len(d.Mixture) > 0} {
		if given {
			forms++
		}
	}
	switch {
	case forms > 1:
		return errors.New("give only one of fixed, exponential, uniform, lognormal, weibull and mixture")
	case d.Uniform != nil && d.Uniform.Min > d.Uniform.Max:
		return errors.New("uniform needs a min that is not above its max")
	case d.LogNormal != nil && (d.LogNormal.Median == 0 || d.LogNormal.Sigma <= 0):
		return errors.New("lognormal needs a median and a sigma above 0")
	case d.Weibull != nil && (d.Weibull.Scale == 0 || d.Weibull.Shape <= 0):
		return errors.New("weibull needs a scale and a shape above 0")
	}
	return nil
}

// Validate refuses a part that could never be picked.
func (w Weighted) Validate() error {
	if w.Weight <= 0 {
		return errors.New("weight must be above 0")
	}
	return nil
}

// longest keeps a far tail from overflowing the clock.
const longest = 100 * 365 * 24 * time.Hour

// Draw picks a delay. Random ones are whole milliseconds, because the last bit
// of math.Exp and math.Log differs between CPUs.
func (d Delay) Draw(s *Stream) time.Duration {
	if !d.IsRandom() {
		return d.Fixed.Std()
	}
	var nanos float64
	switch p := s.Float64(); {
	case d.Uniform != nil:
		nanos = distuv.Uniform{Min: float64(d.Uniform.Min), Max: float64(d.Uniform.Max)}.Quantile(p)
	case d.LogNormal != nil:
		nanos = distuv.LogNormal{Mu: math.Log(float64(d.LogNormal.Median)), Sigma: d.LogNormal.Sigma}.Quantile(p)
	case d.Weibull != nil:
		nanos = distuv.Weibull{K: d.Weibull.Shape, Lambda: float64(d.Weibull.Scale)}.Quantile(p)
	case len(d.Mixture) > 0:
		return d.part(p).Draw(s)
	default:
		nanos = distuv.Exponential{Rate: 1 / float64(d.Exponential)}.Quantile(p)
	}
	return time.Duration(min(nanos, float64(longest))).Round(time.Millisecond)
}

func (d Delay) part(p float64) Delay {
	var total, passed float64
	for _, part := range d.Mixture {
		total += part.Weight
	}
	for _, part := range d.Mixture {
		if passed += part.Weight; p < passed/total {
			return part.Delay
		}
	}
	return d.Mixture[len(d.Mixture)-1].Delay
}
