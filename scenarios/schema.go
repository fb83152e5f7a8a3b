package scenarios

import (
	"encoding"
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Schema is a JSON Schema, as far as scenarios need one.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Types       []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Minimum     *int               `json:"minimum,omitempty"`
	Default     json.RawMessage    `json:"default,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others      json.RawMessage    `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// JSONSchema describes the scenario format, from the types that it is read into.
func JSONSchema() *Schema {
	definitions := schemaSet{}
	root := definitions.ofStruct(reflect.TypeFor[Scenario]())
	root.Dialect, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "Fleetsim scenario", definitions
	return root
}

type schemaSet map[string]*Schema

var scalarTypes = []string{"string", "number"}

var scalarHints = map[reflect.Type]string{
	reflect.TypeFor[units.Duration]():    "a duration, such as 90s, 1h30m or 7d",
	reflect.TypeFor[units.Period]():      "a period, such as 15s",
	reflect.TypeFor[units.Fraction]():    "a fraction, such as 0.8 or 80%",
	reflect.TypeFor[units.Share]():       "a fraction up to 1, such as 0.8 or 80%",
	reflect.TypeFor[resource.Quantity](): "a quantity, such as 2, 500m or 1Gi",
	reflect.TypeFor[source.Bytes]():      "a size, such as 64Mi",
	reflect.TypeFor[time.Time]():         "a time, such as 2025-01-01T00:00:00Z",
	reflect.TypeFor[Path]():              "a path, from the scenario's folder",
}

func readsText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (set schemaSet) of(t reflect.Type) *Schema {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return set.of(t.Elem())
	case t == reflect.TypeFor[Raw]():
		return &Schema{}
	case t.Kind() == reflect.Struct && len(fieldsOf(t).ordered) > 0 && scalarHints[t] == "":
		return set.reference(t)
	case t.Kind() == reflect.Struct, readsText(t):
		return &Schema{Types: scalarTypes, Description: scalarHints[t]}
	case t.Kind() == reflect.Slice:
		return set.ofList(t)
	case t.Kind() == reflect.Map:
		values, _ := json.Marshal(set.of(t.Elem())) // a Schema always encodes
		return &Schema{Types: []string{"object", "null"}, Others: values}
	case t.Kind() == reflect.Bool:
		return &Schema{Types: []string{"boolean"}}
	case t.Kind() == reflect.Int:
		return &Schema{Types: []string{"integer"}, Minimum: new(0)}
	case zero.CanInt(), zero.CanUint():
		return &Schema{Types: []string{"integer"}}
	case zero.CanFloat():
		return &Schema{Types: []string{"number"}}
	}
	return &Schema{Types: []string{"string", "number", "boolean"}}
}

func (set schemaSet) ofList(t reflect.Type) *Schema {
	list := &Schema{Types: []string{"array", "null"}, Items: set.of(t.Elem())}
	if slices.Contains(list.Items.Types, "string") {
		list.Types = append(list.Types, "string")
	}
	return list
}

func (set schemaSet) reference(t reflect.Type) *Schema {
	name := path.Base(t.PkgPath()) + "." + t.Name()
	if t.Name() == "" {
		return set.ofStruct(t)
	}
	if _, known := set[name]; !known {
		set[name] = nil // a type may contain itself
		set[name] = set.ofStruct(t)
	}
	return &Schema{Ref: "#/definitions/" + name}
}

func (set schemaSet) ofStruct(t reflect.Type) *Schema {
	schema := &Schema{Types: []string{"object", "null"}, Properties: map[string]*Schema{}, Others: json.RawMessage("false")}
	if readsText(t) {
		schema.Types = append(schema.Types, scalarTypes...)
	}
	defaults := reflect.New(t).Elem()
	setDefaults(defaults)
	for _, f := range fieldsOf(t).ordered {
		property := set.of(f.typ)
		if value := defaults.FieldByIndex(f.index); property.Ref == "" && !value.IsZero() {
			property.Default, _ = json.Marshal(value.Interface()) // one that does not encode is left out
		}
		property.Enum, schema.Properties[f.key] = f.enum, property
		if f.required {
			schema.Required = append(schema.Required, f.key)
		}
	}
	return schema
}
