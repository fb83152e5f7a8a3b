// Package units holds the scalar types of settings. Each is an integer, so that
// comparisons are exact, and reads the text that people write in scenarios.
package units

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Duration reads 90s, 1h30m, 1.5h or 7d. It is never negative, nor above Longest.
type Duration time.Duration

// Common durations, for defaults: 15 * units.Second.
const (
	Millisecond = Duration(time.Millisecond)
	Second      = Duration(time.Second)
	Minute      = Duration(time.Minute)
	Hour        = Duration(time.Hour)
	Day         = 24 * Hour
)

// Longest leaves room to add and double durations on a clock that ends after 292 years.
const Longest = 30 * 365 * Day

// Std converts to the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String gives the shortest form, such as 1h30m, to the millisecond.
func (d Duration) String() string { return model.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	compact := strings.Join(strings.Fields(string(text)), "")
	inDays, err := model.ParseDuration(compact)
	parsed := time.Duration(inDays)
	if err != nil {
		parsed, err = time.ParseDuration(compact)
	}
	if err != nil || parsed < 0 || parsed > Longest.Std() {
		return fmt.Errorf("%q is not a duration from 0 to %v; write it like 90s, 1h30m or 7d", text, Longest)
	}
	*d = Duration(parsed)
	return nil
}

// Period is the Duration between the rounds of something that repeats. Scenarios
// refuse one below their limits.minPeriod.
type Period Duration

// Std converts to the standard library's type.
func (p Period) Std() time.Duration { return time.Duration(p) }

func (p Period) String() string { return Duration(p).String() }

// MarshalText implements encoding.TextMarshaler.
func (p Period) MarshalText() ([]byte, error) { return Duration(p).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Period) UnmarshalText(text []byte) error { return (*Duration)(p).UnmarshalText(text) }

// Fraction is in parts per million. It reads 0.8 or 80%, and is never negative.
type Fraction int64

// Whole is 100%.
const (
	Whole   Fraction = 1_000_000
	Percent          = Whole / 100
)

// Float is the fraction as a number, with 1 for Whole.
func (f Fraction) Float() float64 { return float64(f) / float64(Whole) }

// Of is that share of amount, truncated.
func (f Fraction) Of(amount int64) int64 {
	const whole = int64(Whole)
	return amount/whole*int64(f) + amount%whole*int64(f)/whole
}

// String gives a percentage, such as 62.5%.
func (f Fraction) String() string {
	return strconv.FormatFloat(float64(f)/float64(Percent), 'f', -1, 64) + "%"
}

// MarshalText implements encoding.TextMarshaler.
func (f Fraction) MarshalText() ([]byte, error) { return []byte(f.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fraction) UnmarshalText(text []byte) error {
	scale := Whole
	number, isPercent := strings.CutSuffix(string(text), "%")
	if isPercent {
		scale = Percent
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(value >= 0 && value <= float64(Whole)) {
		return fmt.Errorf("%q is not a fraction; write it like 0.8 or 80%%", text)
	}
	*f = Fraction(math.Round(value * float64(scale)))
	return nil
}

// Share is a Fraction of at most 100%, such as a probability or a threshold.
type Share struct{ Fraction }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Share) UnmarshalText(text []byte) error {
	if err := s.Fraction.UnmarshalText(text); err != nil {
		return err
	}
	if s.Fraction > Whole {
		return errors.New(string(text) + " is above 100%; write it like 0.8 or 80%")
	}
	return nil
}
