package scenarios

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

func (d *decoder) fillScalar(node *yaml.Node, v reflect.Value) error {
	if target, ok := v.Addr().Interface().(json.Unmarshaler); ok && node.Kind != yaml.ScalarNode {
		return viaJSON(node, target)
	}
	if node.Kind != yaml.ScalarNode {
		return mismatch(node, v.Type())
	}
	switch target := v.Addr().Interface().(type) {
	case *Path:
		return target.set(node.Value, d.doc.dir)
	case *time.Time:
		if (&yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}).Decode(target) != nil {
			return fmt.Errorf("%q is not a time; write it like 2025-01-01T00:00:00Z", node.Value)
		}
		return nil
	case *resource.Quantity:
		quantity, err := source.Quantity(node.Value)
		*target = quantity
		return err
	case *units.Period:
		return d.fillPeriod(node, target)
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(node.Value))
	case json.Unmarshaler:
		return viaJSON(node, target)
	default:
		return fillPrimitive(node, v)
	}
}

func (d *decoder) fillPeriod(node *yaml.Node, period *units.Period) error {
	if err := period.UnmarshalText([]byte(node.Value)); err != nil {
		return err
	}
	if units.Duration(*period) < max(d.limits.MinPeriod, units.Millisecond) {
		return fmt.Errorf("a period of %s is under the limit of %v; lower limits.minPeriod if that is meant", node.Value, d.limits.MinPeriod)
	}
	return nil
}

func viaJSON(node *yaml.Node, target json.Unmarshaler) error {
	encoded, err := toJSON(node)
	if err != nil {
		return err
	}
	return target.UnmarshalJSON(encoded)
}

var zeroPadded = regexp.MustCompile(`^[-+]?0+[1-9]\d+$`)

func fillPrimitive(node *yaml.Node, v reflect.Value) error {
	if v.Kind() == reflect.String {
		v.SetString(node.Value)
		return nil
	}
	// Quotes, as templating tools add them, do not change what a number means.
	plain := &yaml.Node{Kind: yaml.ScalarNode, Value: node.Value}
	if plain.ShortTag() == nullTag { // as from a variable that was not set
		return mismatch(node, v.Type())
	}
	var number float64
	if v.CanInt() || v.CanUint() || v.CanFloat() {
		if plain.Decode(&number) != nil || math.IsNaN(number) || math.IsInf(number, 0) || !v.CanFloat() && number != math.Trunc(number) {
			return mismatch(node, v.Type())
		}
	}
	// A file mode in a podSpec is an int32, and is meant to be octal.
	if number != 0 && v.Kind() != reflect.Int32 && zeroPadded.MatchString(node.Value) {
		return fmt.Errorf("YAML may read %.60s as octal; remove the zeros in front", node.Value)
	}
	if v.Kind() == reflect.Int && number < 0 {
		return errors.New(node.Value + " is negative; it must be 0 or more")
	}
	if v.Kind() == reflect.Struct || v.Kind() == reflect.Map || plain.Decode(v.Addr().Interface()) != nil {
		return mismatch(node, v.Type())
	}
	return nil
}

func mismatch(node *yaml.Node, t reflect.Type) error {
	want := "a single value"
	switch zero := reflect.Zero(t); {
	case isSection(t):
		want = fmt.Sprintf("keys such as {%s: …}", fieldsOf(t).ordered[0].key)
	case t.Kind() == reflect.Map:
		want = "keys and values"
	case t.Kind() == reflect.Bool:
		want = "true or false"
	case t.PkgPath() != "":
	case zero.CanInt() || zero.CanUint():
		want = "a whole number"
	case zero.CanFloat():
		want = "a number"
	}
	found := map[yaml.Kind]string{yaml.MappingNode: "keys and values", yaml.SequenceNode: "a list"}[node.Kind]
	if node.Kind == yaml.ScalarNode {
		found = fmt.Sprintf("%.60q", node.Value)
	}
	return fmt.Errorf("want %s, but found %s", want, found)
}
