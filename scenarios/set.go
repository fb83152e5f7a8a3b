package scenarios

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

// With returns the document with each PATH=VALUE applied, as --set does. A VALUE
// is YAML, and null removes the key.
func (d *Document) With(overrides ...string) (*Document, error) {
	for _, override := range overrides {
		origin := "--set " + override
		path, value, ok := strings.Cut(override, "=")
		if mayBeSecret(override) {
			origin = "--set " + path + "=…"
		}
		if !ok {
			return nil, Pos{File: origin}.Errorf("write it as PATH=VALUE, such as nodePools.db.count=9")
		}
		var err error
		if d, err = d.Set(path, value, origin); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// Set returns the document with the YAML value at path. Errors in that value, now
// or when it is decoded, are blamed on origin.
func (d *Document) Set(path, value, origin string) (*Document, error) {
	changed := *d
	changed.overrides = append(slices.Clone(d.overrides), origin)
	changed.setPaths = append(slices.Clone(d.setPaths), path)
	edit := pathEdit{line: -len(changed.overrides)}
	steps, err := splitPath(path)
	if err == nil {
		edit.value, err = changed.parseValue(value, edit.line)
	}
	if err == nil {
		changed.root, err = edit.apply(d.root, reflect.TypeFor[Scenario](), steps)
	}
	return &changed, Pos{File: origin}.Wrap(err)
}

func (d *Document) parseValue(text string, line int) (*yaml.Node, error) {
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(text), &parsed); err != nil {
		return nil, fmt.Errorf("the value is not valid YAML; put it in quotes: %w", err)
	}
	if len(parsed.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: line}, nil
	}
	if findTag(text, &parsed) != nil {
		return nil, errTag
	}
	setLine(&parsed, line)
	if source.CheckAliases("", &parsed, 0) != nil {
		return nil, errors.New("the value cannot use YAML aliases")
	}
	return d.resolve(parsed.Content[0])
}

func setLine(node *yaml.Node, line int) {
	node.Line = line
	for _, child := range node.Content {
		setLine(child, line)
	}
}

var pathStep = regexp.MustCompile(`^(?:\["([^"]+)"\]|\[([^\]"]+)\]|((?:[^.\[\\]|\\.)+))(?:\.|$|(\[))`)

// splitPath reads a.b, a[0], a["b.c"] and a.b\.c.
func splitPath(path string) ([]string, error) {
	var steps []string
	for rest := path; rest != "" || steps == nil; {
		match := pathStep.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("%q is not a path; write it like nodePools.db.count", path)
		}
		steps = append(steps, match[1]+match[2]+strings.ReplaceAll(match[3], `\.`, "."))
		rest = rest[len(match[0])-len(match[4]):]
	}
	return steps, nil
}

type pathEdit struct {
	value *yaml.Node
	line  int
}

// apply returns a copy of node, of Go type t, with the value set below it. node
// may be nil, and so is t inside a Raw.
func (e pathEdit) apply(node *yaml.Node, t reflect.Type, steps []string) (*yaml.Node, error) {
	if len(steps) == 0 {
		return e.value, nil
	}
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == reflect.TypeFor[Raw]() {
		t = nil
	}
	if node != nil && node.Kind == yaml.SequenceNode || t != nil && t.Kind() == reflect.Slice {
		return e.applyToList(node, t, steps)
	}
	below, steps, err := typeBelow(t, steps)
	if err != nil {
		return nil, err
	}
	edited := yaml.Node{Kind: yaml.MappingNode, Tag: "!!map", Line: e.line}
	if node != nil && node.Kind == yaml.MappingNode {
		edited = *node
	}
	child, err := e.apply(member(&edited, steps[0]), below, steps[1:])
	if err != nil {
		return nil, err
	}
	edited.Content = e.withMember(edited.Content, steps[0], child)
	return &edited, nil
}

func (e pathEdit) withMember(content []*yaml.Node, key string, value *yaml.Node) []*yaml.Node {
	at := 0
	for at < len(content) && content[at].Value != key {
		at += 2
	}
	var pair []*yaml.Node
	if value.Tag != nullTag {
		pair = []*yaml.Node{{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: e.line}, value}
	}
	return slices.Concat(content[:at], pair, content[min(at+2, len(content)):])
}

// typeBelow is the type at the first step. In a map of plain values, such as
// labels, all the steps are one key with dots in it.
func typeBelow(t reflect.Type, steps []string) (reflect.Type, []string, error) {
	switch {
	case t == nil:
		return nil, steps, nil
	case t == reflect.TypeFor[Matrix](), t.Kind() == reflect.Map && isPlain(t.Elem()):
		return t.Elem(), []string{strings.Join(steps, ".")}, nil
	case t.Kind() == reflect.Map:
		return t.Elem(), steps, nil
	case isPlain(t):
		return nil, nil, fmt.Errorf("there is no %q inside a single value", steps[0])
	}
	f, ok := fieldsOf(t).byKey[steps[0]]
	if !ok {
		return nil, nil, source.Unknown("key", steps[0], fieldsOf(t).keys())
	}
	return f.typ, steps, nil
}

func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Map, reflect.Slice:
		return false
	case reflect.Pointer:
		return isPlain(t.Elem())
	case reflect.Struct:
		return t != reflect.TypeFor[Raw]() && len(fieldsOf(t).ordered) == 0
	default:
		return true
	}
}

func (e pathEdit) applyToList(node *yaml.Node, t reflect.Type, steps []string) (*yaml.Node, error) {
	edited := yaml.Node{Kind: yaml.SequenceNode, Tag: "!!seq", Line: e.line}
	if node != nil && node.Kind == yaml.SequenceNode {
		edited = *node
	}
	at, rest, err := findItem(edited.Content, steps)
	if err != nil {
		return nil, err
	}
	var itemType reflect.Type
	if t != nil && t.Kind() == reflect.Slice {
		itemType = t.Elem()
	}
	item, err := e.apply(edited.Content[at], itemType, rest)
	if err != nil {
		return nil, err
	}
	edited.Content = slices.Clone(edited.Content)
	if edited.Content[at] = item; item.Tag == nullTag {
		edited.Content = slices.Delete(edited.Content, at, at+1)
	}
	return &edited, nil
}

// findItem goes by name, which may have dots in it, and else by index from 0.
func findItem(items []*yaml.Node, steps []string) (at int, rest []string, err error) {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = itemName(item, i)
	}
	for used := len(steps); used > 0; used-- {
		name := strings.Join(steps[:used], ".")
		if at = slices.Index(names, name); at >= 0 && slices.Contains(names[at+1:], name) {
			return 0, nil, fmt.Errorf("several items are named %q; use an index from 0", name)
		} else if at >= 0 {
			return at, steps[used:], nil
		}
	}
	if at, err = strconv.Atoi(steps[0]); err == nil && at >= 0 && at < len(items) {
		return at, steps[1:], nil
	}
	return 0, nil, source.Unknown("item", steps[0], names)
}

func itemName(item *yaml.Node, index int) string {
	if metadata := member(item, "metadata"); metadata != nil {
		item = metadata
	}
	if name := member(item, "name"); name != nil {
		return name.Value
	}
	return strconv.Itoa(index)
}
