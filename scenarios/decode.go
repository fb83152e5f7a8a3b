package scenarios

import (
	"errors"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/core/draw"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// decoder fills Go values from YAML nodes. yaml.v3 cannot do this itself: it
// truncates 1.9 to an integer, and loses strictness and lines in custom types.
type decoder struct {
	doc    *Document
	limits Limits
}

const nullTag = "!!null"

// decode reads node over v, which already has its defaults. Errors name key.
func (d *decoder) decode(node *yaml.Node, key string, v reflect.Value) error {
	if v.Kind() == reflect.Pointer {
		return d.decodePointer(node, key, v)
	}
	if err := d.fill(node, key, v); err != nil {
		return err
	}
	if validator, ok := v.Addr().Interface().(interface{ Validate() error }); ok {
		return d.wrap(node, key, validator.Validate())
	}
	return nil
}

func (d *decoder) wrap(node *yaml.Node, key string, err error) error {
	if _, placed := errors.AsType[*source.Error](err); err == nil || placed || key == "" {
		return d.doc.pos(node).Wrap(err)
	}
	return d.doc.pos(node).Errorf("%s: %w", key, err)
}

// decodePointer takes a section with nothing under it as written, with its
// defaults, and any other empty value as not written.
func (d *decoder) decodePointer(node *yaml.Node, key string, v reflect.Value) error {
	if node.Tag == nullTag && !isSection(v.Type().Elem()) {
		return nil
	}
	fresh := reflect.New(v.Type().Elem())
	if v.IsNil() {
		setDefaults(fresh.Elem())
	} else {
		fresh.Elem().Set(v.Elem())
	}
	v.Set(fresh)
	return d.decode(node, key, fresh.Elem())
}

func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && len(fieldsOf(t).ordered) > 0 && !readsText(t)
}

func (d *decoder) fill(node *yaml.Node, key string, v reflect.Value) error {
	if raw, ok := v.Addr().Interface().(*Raw); ok {
		*raw = Raw{Pos: d.doc.pos(node), node: node, decoder: d}
		return nil
	}
	if node.Tag == nullTag {
		if !isSection(v.Type()) {
			return nil
		}
		node = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	}
	defer d.place(node, v)
	switch kind := v.Kind(); {
	case node.Kind == yaml.MappingNode && kind == reflect.Struct && len(fieldsOf(v.Type()).ordered) > 0:
		return d.fillStruct(node, key, v)
	case node.Kind == yaml.MappingNode && kind == reflect.Map:
		return d.fillMap(node, v)
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		return d.fillList(node, key, v)
	default:
		return d.wrap(node, key, d.fillScalar(node, v))
	}
}

func (d *decoder) place(node *yaml.Node, v reflect.Value) {
	if v.Kind() == reflect.Struct {
		if index := fieldsOf(v.Type()).pos; index != nil {
			v.FieldByIndex(index).Set(reflect.ValueOf(d.doc.pos(node)))
		}
	}
}

func (d *decoder) fillStruct(node *yaml.Node, key string, v reflect.Value) error {
	fields := fieldsOf(v.Type())
	if v.Type() == reflect.TypeFor[draw.Delay]() {
		// A delay has one form, so the one that is written replaces the default's.
		for _, f := range fields.ordered {
			if member(node, f.key) == nil {
				v.FieldByIndex(f.index).SetZero()
			}
		}
	}
	var problems []error
	for name, value := range pairs(node) {
		f, known := fields.byKey[name.Value]
		switch {
		case !known && name.Value == "for" && v.Type() == reflect.TypeFor[Event]():
			problems = append(problems, d.wrap(name, key, errors.New("for belongs inside the action, as in failZone: {zone: a, for: 30m}")))
		case !known:
			problems = append(problems, d.wrap(name, key, source.Unknown("key", name.Value, fields.keys())))
		case f.filled && value.Kind == yaml.ScalarNode && (value.Value == "" || value.Tag == nullTag):
			problems = append(problems, d.wrap(value, key, errors.New(f.key+" is empty; give it a value, or remove the key to do without it")))
		case f.enum != nil && value.Kind == yaml.ScalarNode && !slices.Contains(f.enum, value.Value):
			problems = append(problems, d.wrap(value, key, source.Unknown(f.key, value.Value, f.enum)))
		default:
			problems = append(problems, d.decode(value, f.key, v.FieldByIndex(f.index)))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	for _, f := range fields.ordered {
		if value := member(node, f.key); f.required && (value == nil || value.Tag == nullTag) {
			return d.wrap(node, key, errors.New(f.key+" is required"))
		}
	}
	return nil
}

// fillMap adds to a map's defaults, and leaves the map that held them alone.
func (d *decoder) fillMap(node *yaml.Node, v reflect.Value) error {
	filled := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		filled.SetMapIndex(key, value)
	}
	for name, value := range pairs(node) {
		key, item := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(name, "", key); err != nil {
			return err
		}
		if preset := filled.MapIndex(key); preset.IsValid() {
			item.Set(preset)
		} else {
			setDefaults(item)
		}
		if err := d.decode(value, name.Value, item); err != nil {
			return err
		}
		filled.SetMapIndex(key, item)
	}
	v.Set(filled)
	return nil
}

// fillList takes a lone scalar as a list of one.
func (d *decoder) fillList(node *yaml.Node, key string, v reflect.Value) error {
	items := node.Content
	switch node.Kind {
	case yaml.ScalarNode:
		items = []*yaml.Node{node}
	case yaml.MappingNode:
		return d.wrap(node, key, errors.New(`this must be a list; start each item with "- "`))
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	var problems []error
	for i, item := range items {
		if item.Tag == nullTag {
			return d.wrap(item, key, errors.New("this item is empty"))
		}
		setDefaults(v.Index(i))
		problems = append(problems, d.decode(item, key, v.Index(i)))
	}
	return errors.Join(append(problems, d.uniqueNames(items, key))...)
}

// uniqueNames guards the lists whose items other settings refer to by name.
func (d *decoder) uniqueNames(items []*yaml.Node, key string) error {
	if !slices.Contains([]string{"clusters", "nodePools", "tenants", "events"}, key) {
		return nil
	}
	first := map[string]*yaml.Node{}
	for _, item := range items {
		if name := member(item, "name"); name != nil {
			if earlier, taken := first[name.Value]; taken {
				return d.doc.pos(name).Errorf("%s: duplicate name %q, first used at %v", key, name.Value, d.doc.pos(earlier))
			}
			first[name.Value] = name
		}
	}
	return nil
}
