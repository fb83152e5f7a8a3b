package scenarios

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errTag = errors.New("YAML takes a leading ! for a tag, and drops it; put the whole value in single quotes")

// findTag finds a value that starts with a single !, as a negated expectation does.
// The parser keeps no trace of a ! that stands alone, so this looks at the text.
func findTag(text string, root *yaml.Node) *yaml.Node {
	if !strings.Contains(text, "!") {
		return nil
	}
	marked := map[int][]rune{}
	for i, line := range strings.Split(text, "\n") {
		if strings.Contains(line, "!") {
			marked[i+1] = []rune(line + " ")
		}
	}
	var find func(node *yaml.Node) *yaml.Node
	find = func(node *yaml.Node) *yaml.Node {
		if line, at := marked[node.Line], node.Column; node.Kind == yaml.ScalarNode && at > 0 && at < len(line) && line[at-1] == '!' && line[at] != '!' {
			return node
		}
		for _, child := range node.Content {
			if found := find(child); found != nil {
				return found
			}
		}
		return nil
	}
	return find(root)
}
