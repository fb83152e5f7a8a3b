package record

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Value is a figure or a table cell. The zero value is missing, and null in JSON.
type Value struct {
	kind   valueKind
	number float64
	text   string
}

type valueKind uint8

const (
	missing valueKind = iota
	number
	truth
	text
)

// Int makes a value of a whole number.
func Int[N ~int | ~int32 | ~int64](n N) Value { return Value{kind: number, number: float64(n)} }

// Float makes a value of f, to six decimals so that every CPU gives the same
// bytes. NaN and the infinities are missing.
func Float(f float64) Value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Value{}
	}
	if math.Abs(f) < 1e9 {
		f = math.Round(f*1e6) / 1e6
	}
	return Value{kind: number, number: f + 0} // adding 0 turns -0 into 0
}

// Seconds makes a value of a length of time.
func Seconds(d time.Duration) Value { return Float(d.Seconds()) }

// Bool makes a value of b.
func Bool(b bool) Value { return Value{kind: truth, text: strconv.FormatBool(b)} }

// Text makes a value of s.
func Text(s string) Value { return Value{kind: text, text: s} }

// IsMissing tells whether there is no value.
func (v Value) IsMissing() bool { return v.kind == missing }

// Number returns the value if it is a number.
func (v Value) Number() (float64, bool) { return v.number, v.kind == number }

// Bool returns the value if it is true or false.
func (v Value) Bool() (value, ok bool) { return v.kind == truth && v.text == "true", v.kind == truth }

// String is the value as people read it; a missing one is empty.
func (v Value) String() string {
	if v.kind == number {
		return strconv.FormatFloat(v.number, 'f', -1, 64)
	}
	return v.text
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case missing:
		return []byte("null"), nil
	case text:
		return json.Marshal(v.text)
	default:
		return []byte(v.String()), nil
	}
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	var decoded any
	if err := json.Unmarshal(data, &decoded); err != nil {
		return err
	}
	switch scalar := decoded.(type) {
	case nil:
		*v = Value{}
	case float64:
		*v = Float(scalar)
	case bool:
		*v = Bool(scalar)
	case string:
		*v = Text(scalar)
	default:
		return fmt.Errorf("want a number, text, true, false or null, not %s", data)
	}
	return nil
}
