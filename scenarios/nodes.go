package scenarios

import (
	"encoding/json"
	"iter"

	"go.yaml.in/yaml/v3"
)

// pairs yields the keys and values of a mapping.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// member returns a mapping's value for key, or nil.
func member(node *yaml.Node, key string) *yaml.Node {
	for name, value := range pairs(node) {
		if name.Value == key {
			return value
		}
	}
	return nil
}

// resolve replaces aliases and merge keys by what they stand for, and refuses a
// key given twice. Nodes may be shared afterwards, so none is ever changed in place.
func (d *Document) resolve(node *yaml.Node) (*yaml.Node, error) {
	if node.Alias != nil {
		return node.Alias, nil // an anchor comes first, so it is resolved already
	}
	node.Anchor = ""
	for i, child := range node.Content {
		var err error
		if node.Content[i], err = d.resolve(child); err != nil {
			return nil, err
		}
	}
	if node.Kind != yaml.MappingNode {
		return node, nil
	}
	var own, merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for key, value := range pairs(node) {
		switch earlier := seen[key.Value]; {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case earlier != nil:
			return nil, d.pos(key).Errorf("key %q is given twice, first at %v", key.Value, d.pos(earlier))
		default:
			seen[key.Value], own = key, append(own, key, value)
		}
	}
	for _, base := range merged {
		for key, value := range pairs(base) {
			if seen[key.Value] == nil {
				seen[key.Value], own = key, append(own, key, value)
			}
		}
	}
	node.Content = own
	return node, nil
}

func toJSON(node *yaml.Node) ([]byte, error) { return json.Marshal(toPlain(node)) }

// toPlain keeps keys and timestamps as the text that was written.
func toPlain(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		members := make(map[string]any, len(node.Content)/2)
		for key, value := range pairs(node) {
			members[key.Value] = toPlain(value)
		}
		return members
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = toPlain(item)
		}
		return items
	default:
		var scalar any
		if node.Tag == "!!timestamp" || node.Decode(&scalar) != nil {
			return node.Value
		}
		return scalar
	}
}
