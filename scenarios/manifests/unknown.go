package manifests

import (
	"bytes"
	stdjson "encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// unknownFields lists the members of valid JSON that a type has no field for, as
// spec.containers[].name. A status decides nothing, so it is left out.
func unknownFields(text []byte, t reflect.Type) []string {
	finder := unknownFinder{tokens: jsontext.NewDecoder(bytes.NewBuffer(text), asKubernetes)}
	finder.walk(t)
	slices.Sort(finder.found)
	return slices.Compact(finder.found)
}

var listIndex = regexp.MustCompile(`\[\d*\]`)

type unknownFinder struct {
	tokens *jsontext.Decoder
	found  []string
}

func (u *unknownFinder) walk(t reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch next := u.tokens.PeekKind(); {
	case next == '[' && t.Kind() == reflect.Slice:
		for _, _ = u.tokens.ReadToken(); u.tokens.PeekKind() != ']'; {
			u.walk(t.Elem())
		}
		_, _ = u.tokens.ReadToken()
	case next == '{' && t.Kind() == reflect.Struct && fieldTypes(t) != nil:
		for _, _ = u.tokens.ReadToken(); u.tokens.PeekKind() == '"'; {
			u.member(fieldTypes(t))
		}
		_, _ = u.tokens.ReadToken()
	default:
		_ = u.tokens.SkipValue()
	}
}

func (u *unknownFinder) member(fields map[string]reflect.Type) {
	token, _ := u.tokens.ReadToken()
	name := token.String()
	switch field, known := fields[name]; {
	case name == "status":
	case known:
		u.walk(field)
		return
	default:
		path := listIndex.ReplaceAllString(fieldPath(u.tokens.StackPointer()), "[]")
		// In {name: A, value: x,y} the rest of the value has become a key.
		if before, _, inEnv := strings.Cut(path, ".env[]."); inEnv {
			path = before + ".env[].*"
		}
		u.found = append(u.found, path)
	}
	_ = u.tokens.SkipValue()
}

var fieldTypeCache sync.Map

// fieldTypes gives a struct's fields by key, or nil if it decodes itself.
func fieldTypes(t reflect.Type) map[string]reflect.Type {
	cached, _ := fieldTypeCache.Load(t)
	fields, ok := cached.(map[string]reflect.Type)
	if ok {
		return fields
	}
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[stdjson.Unmarshaler]()) {
		fields = map[string]reflect.Type{}
		addFieldTypes(fields, t)
	}
	fieldTypeCache.Store(t, fields)
	return fields
}

func addFieldTypes(fields map[string]reflect.Type, t reflect.Type) {
	for field := range t.Fields() {
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case key == "" && field.Anonymous && inner.Kind() == reflect.Struct:
			addFieldTypes(fields, inner)
		case key == "":
			fields[field.Name] = inner
		default:
			fields[key] = inner
		}
	}
}
