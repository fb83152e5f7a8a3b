package manifests

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

// converter writes YAML nodes as the JSON that kubectl would send.
type converter struct {
	lineWriter
	aliasNodes int
	oddKey     *yaml.Node
}

func (c *converter) write(node *yaml.Node, aliased bool) {
	if aliased {
		c.aliasNodes += source.Weight(node)
	} else {
		c.moveTo(node.Line)
	}
	switch node.Kind {
	case yaml.AliasNode:
		c.write(node.Alias, true)
	case yaml.MappingNode:
		c.text = append(c.text, '{')
		c.members(node, aliased, map[string]bool{})
		c.text = append(c.text, '}')
	case yaml.SequenceNode:
		c.text = append(c.text, '[')
		for _, item := range node.Content {
			c.separate()
			c.write(item, aliased)
		}
		c.text = append(c.text, ']')
	default:
		c.scalar(node)
	}
}

// members lets the last of two equal keys win, and any key win over a merged one.
func (c *converter) members(node *yaml.Node, aliased bool, written map[string]bool) {
	var own, merged []*yaml.Node
	for i := len(node.Content) - 2; node.Kind == yaml.MappingNode && i >= 0; i -= 2 {
		switch key, value := node.Content[i], node.Content[i+1]; {
		case key.Kind != yaml.ScalarNode:
			c.oddKey = key
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !written[key.Value]:
			written[key.Value], own = true, append(own, key, value)
		}
	}
	for i := len(own) - 2; i >= 0; i -= 2 {
		c.separate()
		c.quote(own[i].Value)
		c.text = append(c.text, ':')
		c.write(own[i+1], aliased)
	}
	for _, base := range merged {
		if base.Alias != nil {
			base = base.Alias
		}
		c.members(base, true, written)
	}
}

func (c *converter) quote(text string) { c.text, _ = jsontext.AppendQuote(c.text, text) }

func (c *converter) scalar(node *yaml.Node) {
	var whole int64
	var number float64
	switch {
	case node.Tag == "!!null":
		c.text = append(c.text, "null"...)
	case node.Tag == "!!int" && node.Decode(&whole) == nil:
		c.text = strconv.AppendInt(c.text, whole, 10)
	case (node.Tag == "!!float" || node.Tag == "!!int") && node.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0):
		c.text = strconv.AppendFloat(c.text, number, 'f', -1, 64)
	case node.Style == 0 || node.Tag == "!!bool":
		c.word(node.Value)
	default:
		c.quote(node.Value)
	}
}

// word follows YAML 1.1, as Kubernetes does.
func (c *converter) word(text string) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		c.text = append(c.text, "true"...)
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		c.text = append(c.text, "false"...)
	default:
		c.quote(text)
	}
}
