package scenarios

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Matrix lists values by path. Package batch makes a run of each combination; a
// single run takes the scenario as it is written.
type Matrix map[string]Raw

// Axis is one line of a scenario's matrix.
type Axis struct {
	Pos
	Path string
	// Values are YAML, as Document.Set takes them.
	Values []string
	// Each, in place of Values, names the figures that have a key for each value:
	// zones, pools or clusters.
	Each string
}

// Matrix returns the document without its matrix, and the matrix's axes in file
// order. A path that has been Set is pinned by that, and is no axis.
func (d *Document) Matrix() (*Document, []Axis, error) {
	matrix := member(d.root, "matrix")
	if matrix == nil || matrix.Tag == nullTag {
		return d, nil, nil
	}
	if matrix.Kind != yaml.MappingNode {
		return nil, nil, d.pos(matrix).Errorf("matrix: write a line of PATH: [A, B] or PATH: each for each setting")
	}
	var axes []Axis
	for path, values := range pairs(matrix) {
		if slices.Contains(d.setPaths, path.Value) {
			continue
		}
		axis, err := d.axis(path, values)
		if err != nil {
			return nil, nil, err
		}
		axes = append(axes, axis)
	}
	plain, err := d.Set("matrix", "null", "")
	return plain, axes, err
}

func (d *Document) axis(path, values *yaml.Node) (Axis, error) {
	axis := Axis{Pos: d.pos(path), Path: path.Value}
	if values.Value == "each" {
		last := strings.TrimSuffix(path.Value[strings.LastIndex(path.Value, ".")+1:], "s")
		if last != "zone" && last != "pool" && last != "cluster" {
			return axis, axis.Errorf("matrix: each needs a path that ends in zone, pool or cluster; list the values of %s", path.Value)
		}
		axis.Each = last + "s"
		return axis, nil
	}
	if values.Kind != yaml.SequenceNode || len(values.Content) == 0 {
		return axis, axis.Errorf("matrix: %s needs a list of values, or each", path.Value)
	}
	for _, value := range values.Content {
		if value.Kind == yaml.ScalarNode && value.Style == 0 {
			axis.Values = append(axis.Values, value.Value)
			continue
		}
		text, err := toJSON(value)
		if err != nil {
			return axis, axis.Wrap(err)
		}
		axis.Values = append(axis.Values, string(text))
	}
	return axis, nil
}

var secretPlace = regexp.MustCompile(`(?s)(objects|podSpec|custom).*([eE]nv|[dD]ata\b|[aA]rgs|[cC]ommand|httpHeaders|[pP]assword)`)

// MayBeSecret tells whether the values could hold an environment value, a command line or a Secret.
func (a Axis) MayBeSecret() bool {
	return mayBeSecret(a.Path + " " + strings.Join(a.Values, " "))
}

func mayBeSecret(pathAndValue string) bool {
	return secretPlace.MatchString(strings.ReplaceAll(pathAndValue, "metadata", ""))
}
