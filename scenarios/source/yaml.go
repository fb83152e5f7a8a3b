package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlLine = regexp.MustCompile(`^yaml: line (\d+): `)

// YAMLError moves the line of a YAML parser's error into the position. The
// parser counted from the line of start.
func YAMLError(start Pos, err error) error {
	message := err.Error()
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		start.Line, message = max(start.Line, 1)+line-1, message[len(match[0]):]
	}
	message = strings.TrimPrefix(message, "yaml: ")
	if strings.Contains(message, "cannot start any token") {
		message += " (indent with spaces, not tabs)"
	}
	return Pos{File: start.File, Line: max(start.Line, 1)}.Errorf("not valid YAML: %s", message)
}

// CheckAliases refuses a document whose aliases stand for more than limit nodes,
// without expanding any.
func CheckAliases(file string, root *yaml.Node, limit int) error {
	counter := aliasCounter{limit: limit, sizes: map[*yaml.Node]int{}}
	if culprit := counter.walk(root); culprit != nil {
		return Pos{File: file, Line: culprit.Line}.Wrap(
			fmt.Errorf("aliases expand to more than %d YAML nodes; raise limits.aliasNodes if that is meant", limit))
	}
	return nil
}

type aliasCounter struct {
	limit, made int
	sizes       map[*yaml.Node]int
}

func (c *aliasCounter) walk(node *yaml.Node) *yaml.Node {
	if node.Alias != nil {
		if c.made += c.size(node.Alias); c.made > c.limit {
			return node
		}
	}
	for _, child := range node.Content {
		if culprit := c.walk(child); culprit != nil {
			return culprit
		}
	}
	return nil
}

func (c *aliasCounter) size(node *yaml.Node) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if size, known := c.sizes[node]; known {
		return size
	}
	c.sizes[node] = c.limit + 1 // so an anchor that contains itself is over the limit
	size := 1
	for _, child := range node.Content {
		size = min(size+c.size(child), c.limit+1)
	}
	c.sizes[node] = size
	return size
}
