package scenarios

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// visitor returns a node to stand in place of a Path, a Raw or annotations, or the node itself.
type visitor func(node *yaml.Node, t reflect.Type, key string) (*yaml.Node, error)

// rebuild copies node, of Go type t, without its comments.
func rebuild(node *yaml.Node, t reflect.Type, key string, visit visitor) (*yaml.Node, error) {
	for t != nil && (t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice && node.Kind == yaml.ScalarNode) {
		t = t.Elem()
	}
	if node.Tag != nullTag && (t == reflect.TypeFor[Path]() || t == reflect.TypeFor[Raw]() || t != nil && key == "annotations") {
		replaced, err := visit(node, t, key)
		if err != nil {
			return nil, err
		}
		node, t = replaced, nil
	}
	copied := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value, Line: node.Line}
	if strings.ContainsFunc(node.Value, func(r rune) bool { return r > '~' && !unicode.IsGraphic(r) }) {
		copied.Style = yaml.DoubleQuotedStyle // the only one in which a control character can be escaped
	}
	for i, child := range node.Content {
		childType, childKey := typeOfChild(node, i, t, key)
		rebuilt, err := rebuild(child, childType, childKey, visit)
		if err != nil {
			return nil, err
		}
		copied.Content = append(copied.Content, rebuilt)
	}
	return copied, nil
}

// typeOfChild is nil for a key, and wherever the document does not fit the types.
func typeOfChild(node *yaml.Node, i int, t reflect.Type, key string) (reflect.Type, string) {
	switch isValue := node.Kind == yaml.MappingNode && i%2 == 1; {
	case t == nil:
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode, t.Kind() == reflect.Map && isValue:
		return t.Elem(), key
	case t.Kind() == reflect.Struct && isValue:
		key = node.Content[i-1].Value
		return fieldsOf(t).byKey[key].typ, key
	}
	return nil, key
}

func (d *Document) rebuilt(visit visitor) (*Document, error) {
	changed := *d
	var err error
	changed.root, err = rebuild(d.root, reflect.TypeFor[Scenario](), "", visit)
	return &changed, err
}

// Input is a file or folder that a scenario reads.
type Input struct {
	Path
	// Manifests tells Kubernetes files from traces and the like.
	Manifests bool
}

// Inputs lists the paths in the document, in file order.
func (d *Document) Inputs() (inputs []Input, err error) {
	_, err = d.WithPaths(func(input Input) (string, error) {
		inputs = append(inputs, input)
		return input.Written, nil
	})
	return inputs, err
}

// WithPaths returns the document with each path as move gives it.
func (d *Document) WithPaths(move func(Input) (string, error)) (*Document, error) {
	return d.rebuilt(func(node *yaml.Node, t reflect.Type, key string) (*yaml.Node, error) {
		if t != reflect.TypeFor[Path]() {
			return node, nil
		}
		input := Input{Path: Path{Pos: d.pos(node)}, Manifests: key == "manifests"}
		if err := input.set(node.Value, d.dir); err != nil {
			return nil, input.Wrap(err)
		}
		moved, err := move(input)
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: moved, Line: node.Line}, input.Wrap(err)
	})
}

// WithContent returns the document after change has been through each part that
// is free in form, such as an inline object or a podSpec, as decoded JSON.
func (d *Document) WithContent(change func(content any)) (*Document, error) {
	return d.rebuilt(func(node *yaml.Node, t reflect.Type, key string) (*yaml.Node, error) {
		content := toPlain(node)
		if t == reflect.TypeFor[Raw]() {
			change(content)
		} else if key == "annotations" {
			change(map[string]any{key: content})
		}
		if reflect.DeepEqual(content, toPlain(node)) {
			return node, nil
		}
		changed := &yaml.Node{}
		err := changed.Encode(content)
		setLine(changed, node.Line)
		return changed, err
	})
}

// YAML writes the document as a scenario file, without the lines of its matrix
// that Set has pinned.
func (d *Document) YAML() ([]byte, error) {
	root := *d.root
	if matrix := member(&root, "matrix"); matrix != nil {
		open := *matrix
		open.Content = nil
		for path, values := range pairs(matrix) {
			if !slices.Contains(d.setPaths, path.Value) {
				open.Content = append(open.Content, path, values)
			}
		}
		root.Content = pathEdit{}.withMember(root.Content, "matrix", &open)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
