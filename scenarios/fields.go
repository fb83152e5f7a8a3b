package scenarios

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is one key of a struct, with those of embedded structs flattened in.
type field struct {
	key      string
	index    []int
	typ      reflect.Type
	required bool
	filled   bool
	enum     []string
}

type structFields struct {
	ordered []field
	byKey   map[string]field
	pos     []int // the index of its Pos, if it has one
}

var fieldCache sync.Map // reflect.Type to *structFields

func fieldsOf(t reflect.Type) *structFields {
	cached, _ := fieldCache.Load(t)
	fields, ok := cached.(*structFields)
	if !ok {
		fields = &structFields{byKey: map[string]field{}}
		fields.collect(t, nil)
		fieldCache.Store(t, fields)
	}
	return fields
}

func (s *structFields) collect(t reflect.Type, prefix []int) {
	for f := range t.Fields() {
		index := append(slices.Clone(prefix), f.Index...)
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Type == reflect.TypeFor[Pos]() && f.IsExported():
			if s.pos == nil || len(index) < len(s.pos) {
				s.pos = index
			}
		case key == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			s.collect(f.Type, index)
		case key != "" && key != "-":
			entry := field{key: key, index: index, typ: f.Type, required: f.Tag.Get("required") == "true"}
			entry.filled = f.Tag.Get("filled") == "true"
			if choices := f.Tag.Get("enum"); choices != "" {
				entry.enum = strings.Split(choices, ",")
			}
			s.ordered, s.byKey[key] = append(s.ordered, entry), entry
		}
	}
}

func (s *structFields) keys() []string {
	keys := make([]string, len(s.ordered))
	for i, f := range s.ordered {
		keys[i] = f.key
	}
	return keys
}

// Default returns a T as an empty section would read.
func Default[T any]() *T {
	value := new(T)
	setDefaults(reflect.ValueOf(value).Elem())
	return value
}

// OrDefault returns the section, or its defaults if it was not written.
func OrDefault[T any](section *T) *T {
	if section == nil {
		return Default[T]()
	}
	return section
}

// setDefaults goes from the inside out, so that a type may override its parts.
func setDefaults(v reflect.Value) {
	if v.Kind() == reflect.Struct {
		for f, part := range v.Fields() {
			if f.IsExported() {
				setDefaults(part)
			}
		}
	}
	if defaulter, ok := v.Addr().Interface().(interface{ SetDefaults() }); ok {
		defaulter.SetDefaults()
	}
}
