package scenarios

import (
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Raw is a part of a scenario whose type is known only later, such as an inline
// Kubernetes object or the settings of a user's controller.
type Raw struct {
	Pos     `json:"-"`
	node    *yaml.Node
	decoder *decoder
}

// IsZero tells whether nothing was written.
func (r Raw) IsZero() bool { return r.node == nil || r.node.Tag == nullTag }

// Split parts a mapping into the entry for one key and the rest. A part with
// nothing in it is zero.
func (r Raw) Split(key string) (entry, rest Raw) {
	entry, rest = r, r
	if entry.node = nil; r.IsZero() || r.node.Kind != yaml.MappingNode {
		return entry, rest
	}
	rest.node = nil
	for pair := range slices.Chunk(r.node.Content, 2) {
		part := &rest
		if pair[0].Value == key {
			part = &entry
		}
		if part.node == nil {
			part.node = new(*r.node)
			part.node.Content = nil
		}
		part.node.Content = append(part.node.Content, pair...)
	}
	return entry, rest
}

// MarshalJSON gives what was written, as JSON.
func (r Raw) MarshalJSON() ([]byte, error) {
	if r.IsZero() {
		return []byte("null"), nil
	}
	encoded, err := toJSON(r.node)
	return encoded, r.Wrap(err)
}

// Decode reads it over *target by the rules of a scenario: json tags, no unknown
// keys, and errors with their line. What was not written is left as it is.
func (r Raw) Decode(target any) error {
	if r.IsZero() {
		return nil
	}
	return r.decoder.decode(r.node, "", reflect.ValueOf(target).Elem())
}
