package scenarios

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ParseAxis reads PATH=A,B,C, where each value is YAML or a range LO..HI[:STEP].
// It refuses more than most values.
func ParseAxis(written string, most int) (Axis, error) {
	axis := Axis{Pos: Pos{File: "--vary " + written}}
	path, list, ok := strings.Cut(written, "=")
	var parsed yaml.Node
	if !ok || yaml.Unmarshal([]byte("["+list+"]"), &parsed) != nil || len(parsed.Content[0].Content) == 0 {
		return axis, axis.Errorf("write it as PATH=A,B,C or PATH=LO..HI[:STEP]")
	}
	listed, err := (&Document{}).axis(&yaml.Node{Value: path}, parsed.Content[0])
	if err != nil {
		return axis, axis.Errorf("the values are not plain YAML")
	}
	axis.Path = path
	for _, value := range listed.Values {
		values, err := expandRange(value, most-len(axis.Values))
		if err != nil {
			return axis, axis.Wrap(err)
		}
		axis.Values = append(axis.Values, values...)
	}
	return axis, nil
}

const boundPattern = `(-?\d+(?:\.(\d+))?)([A-Za-z%]*)`

var (
	rangePattern   = regexp.MustCompile(`^` + boundPattern + `\.\.` + boundPattern + `(?::` + boundPattern + `)?$`)
	looksLikeRange = regexp.MustCompile(`^-?\d[^/]*\.\.|^\.\.\d`)
)

// expandRange counts in exact fractions, so that 0.1..0.3:0.1 ends on 0.3.
func expandRange(value string, most int) (values []string, err error) {
	match := rangePattern.FindStringSubmatch(value)
	if match == nil && looksLikeRange.MatchString(value) {
		return nil, fmt.Errorf("%q is not a range; write it like 3..9, 0.5..0.9:0.1 or 1Gi..4Gi", value)
	} else if match == nil {
		return []string{value}, nil
	}
	unit, decimals := match[6], max(len(match[2]), len(match[5]), len(match[8]))
	if match[7] == "" && decimals > 0 {
		return nil, errors.New("a range of decimals needs a step, as in 0.5..0.9:0.1")
	} else if match[7] == "" {
		match[7], match[9] = "1", unit
	}
	if match[3] != unit && match[1] != "0" || match[9] != unit {
		return nil, errors.New("write both ends of a range, and its step, in one unit, as in 500m..2000m:500m")
	}
	next, _ := new(big.Rat).SetString(match[1])
	last, _ := new(big.Rat).SetString(match[4])
	step, _ := new(big.Rat).SetString(match[7])
	if step.Sign() <= 0 || next.Cmp(last) > 0 {
		return nil, fmt.Errorf("the range %s is empty; it must rise, by a step above 0", value)
	}
	for ; next.Cmp(last) <= 0; next.Add(next, step) {
		if len(values) >= most {
			return nil, fmt.Errorf("the range %s makes too many runs; narrow it, or raise limits.runs", value)
		}
		values = append(values, next.FloatString(decimals)+unit)
	}
	return values, nil
}
