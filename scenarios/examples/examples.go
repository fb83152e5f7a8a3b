// Package examples is the library of scenarios that simulate init prints.
package examples

import (
	"embed"
	"io/fs"
	"slices"
	"strings"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

//go:embed *.yaml
var files embed.FS

// flagship leads the list; the rest go by name.
const flagship = "serverless-tidb"

// Example is a scenario that needs no other file and meets its expectations.
type Example struct {
	Name string
	// Description is the comment on its first line.
	Description string
	Text        []byte
}

// All lists the examples.
func All() []Example {
	var all []Example
	names, _ := fs.Glob(files, "*.yaml") // embedded files cannot fail to be read
	for _, name := range names {
		text, _ := files.ReadFile(name)
		firstLine, _, _ := strings.Cut(string(text), "\n")
		example := Example{Name: strings.TrimSuffix(name, ".yaml"), Description: strings.Trim(firstLine, "# \r"), Text: text}
		if example.Name == flagship {
			all = slices.Insert(all, 0, example)
		} else {
			all = append(all, example)
		}
	}
	return all
}

// Named finds an example.
func Named(name string) (Example, error) {
	var names []string
	for _, example := range All() {
		if example.Name == name {
			return example, nil
		}
		names = append(names, example.Name)
	}
	return Example{}, source.Unknown("example", name, names)
}
