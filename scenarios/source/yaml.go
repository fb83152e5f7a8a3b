package source

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var yamlLine = regexp.MustCompile(`^yaml: line (\d+): `)

// yamlHints add the usual cause to what the parser says.
var yamlHints = []struct {
	fault  *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`cannot start any token|tab character`), "indent with spaces, not tabs, remove any ``` line, and quote text that starts with @ or %"},
	{regexp.MustCompile(`mapping values are not allowed|expected ':'`), "check the indentation, put a plain space after each key's colon, and quote text that holds one"},
	{regexp.MustCompile(`did not find expected (key|'-'|',')`), "from this line on, check the indentation and brackets, and quote text that holds quotes, commas or brackets"},
	{regexp.MustCompile(`expected comment or line break|expected whitespace|tag URI|alphabetic or numeric`), "put text that starts with !, &, * or > in single quotes"},
	{regexp.MustCompile(`unknown escape|expected hexdecimal`), `write a path in single quotes or with /, as \ is an escape in double quotes`},
	{regexp.MustCompile(`control characters|UTF-8`), "unpack the file if it is compressed, or else save it as UTF-8"},
}

// YAMLError moves the line of a YAML parser's error into the position. The
// parser counted from the line of start.
func YAMLError(start Pos, err error) error {
	message := err.Error()
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		start.Line, message = max(start.Line, 1)+line-1, message[len(match[0]):]
	}
	message = strings.TrimPrefix(message, "yaml: ")
	for _, hint := range yamlHints {
		if hint.fault.MatchString(message) {
			message += "; " + hint.advice
		}
	}
	return Pos{File: start.File, Line: max(start.Line, 1)}.Errorf("not valid YAML: %s", message)
}

// CheckAliases refuses a document whose aliases stand for more than limit nodes,
// without expanding any.
func CheckAliases(file string, root *yaml.Node, limit int) error {
	counter := aliasCounter{limit: limit, sizes: map[*yaml.Node]int{}}
	if culprit := counter.walk(root); culprit != nil {
		return Pos{File: file, Line: culprit.Line}.Wrap(TooManyAliases(limit))
	}
	return nil
}

// TooManyAliases refuses a file whose aliases pass the limit.
func TooManyAliases(limit int) error {
	return fmt.Errorf("aliases expand to more than %d YAML nodes; raise limits.aliasNodes if that is meant", limit)
}

// Weight is what a node counts for when an alias copies it. Long text counts as
// several, so that the limit bounds memory.
func Weight(node *yaml.Node) int {
	const bytesPerNode = 100
	return 1 + len(node.Value)/bytesPerNode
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
	size := Weight(node)
	for _, child := range node.Content {
		size = min(size+c.size(child), c.limit+1)
	}
	c.sizes[node] = size
	return size
}
