package record

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// Summary is a tree of figures: either a Value, or named Members.
type Summary struct {
	Value   Value
	Members map[string]Summary
}

// Get follows a path, such as Get("workloads", "shop/web", "ready"). A path that
// leads to no figure gives a missing value.
func (s Summary) Get(path ...string) Value {
	for _, name := range path {
		s = s.Members[name]
	}
	return s.Value
}

// All yields every figure in order, with its path as an expectation spells it.
func (s Summary) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) { s.walk("", yield) }
}

func (s Summary) walk(path string, yield func(string, Value) bool) bool {
	if s.Members == nil {
		return yield(path, s.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Members)) {
		if !s.Members[name].walk(JoinPath(path, name), yield) {
			return false
		}
	}
	return true
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// JoinPath extends the path of a figure: pods.pending, workloads["shop/web"].
func JoinPath(path, name string) string {
	switch {
	case path == "":
		return name
	case identifier.MatchString(name):
		return path + "." + name
	default:
		return path + "[" + strconv.Quote(name) + "]"
	}
}

// MarshalJSON implements json.Marshaler.
func (s Summary) MarshalJSON() ([]byte, error) { return s.appendJSON(nil) }

// appendJSON makes one pass. Through json.Marshal, each level would scan all below it again.
func (s Summary) appendJSON(out []byte) ([]byte, error) {
	if s.Members == nil {
		value, err := s.Value.MarshalJSON()
		return append(out, value...), err
	}
	out = append(out, '{')
	for i, name := range slices.Sorted(maps.Keys(s.Members)) {
		if i > 0 {
			out = append(out, ',')
		}
		key, err := json.Marshal(name)
		if err == nil {
			out, err = s.Members[name].appendJSON(append(append(out, key...), ':'))
		}
		if err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Summary) UnmarshalJSON(data []byte) error {
	*s = Summary{}
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &s.Members)
	}
	return s.Value.UnmarshalJSON(data)
}
