package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Document is a scenario file as YAML, from which variants can be made. It never
// changes, and may be used from several goroutines.
type Document struct {
	file, dir string
	root      *yaml.Node
	// overrides describes each change; its nodes have the line -1-index.
	overrides []string
	setPaths  []string
	files     *fileCache
}

// Load reads a scenario file, with PATH=VALUE overrides.
func Load(file string, overrides ...string) (*Scenario, error) {
	doc, err := Open(file)
	if err != nil {
		return nil, err
	}
	if doc, err = doc.With(overrides...); err != nil {
		return nil, err
	}
	return doc.Scenario()
}

// mostScenarioBytes cannot be raised under limits, which have yet to be read.
const mostScenarioBytes source.Bytes = 32 << 20

var errTooLarge = fmt.Errorf("this is over the limit of %v for a scenario; keep Kubernetes objects in files of their own, and name those under manifests", mostScenarioBytes)

// Open reads a scenario file.
func Open(file string) (*Document, error) {
	text, err := readFile(file, mostScenarioBytes, Pos{File: file}.Wrap(errTooLarge))
	if err != nil {
		return nil, Pos{}.Wrap(err)
	}
	return Parse(file, text)
}

func readFile(path string, most source.Bytes, refusal error) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(source.Rationed(file, most, refusal))
}

var manifestStart = regexp.MustCompile(`^(\s|#.*\n|---|\{)*"?(apiVersion|items)"?:`)

// Parse reads text as the content of file, from whose folder its paths start.
func Parse(file string, text []byte) (*Document, error) {
	doc := &Document{file: file, dir: filepath.Dir(file), files: &fileCache{}}
	text, err := io.ReadAll(source.UTF8(bytes.NewReader(text)))
	if err != nil {
		return nil, Pos{File: file}.Wrap(err)
	}
	// Parsed, a dump would take forty times its size in memory.
	if start := manifestStart.Find(text); start != nil {
		return nil, Pos{File: file, Line: 1 + bytes.Count(start, []byte("\n"))}.Wrap(errManifest)
	}
	root, err := onlyDocument(file, text)
	if err != nil {
		return nil, err
	}
	if err := doc.checkFormat(root); err != nil {
		return nil, err
	}
	if tagged := findTag(string(text), root); tagged != nil {
		return nil, doc.pos(tagged).Wrap(errTag)
	}
	if err := source.CheckAliases(file, root, aliasLimit(root)); err != nil {
		return nil, err
	}
	doc.root, err = doc.resolve(root)
	return doc, err
}

func onlyDocument(file string, text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for parser := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var next yaml.Node
		switch err := parser.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, Pos{File: file, Line: 1}.Errorf("the scenario is empty; it needs at least a duration")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, source.YAMLError(Pos{File: file}, err)
		case next.Content[0].Tag == nullTag:
		case root != nil && member(root, "apiVersion") == nil:
			return nil, Pos{File: file, Line: next.Line}.Errorf("a second YAML document starts here; a file holds one scenario")
		case root == nil:
			root = next.Content[0]
		}
	}
}

// errManifest marks a file that holds Kubernetes objects where a scenario is wanted.
var errManifest = errors.New("this is a Kubernetes manifest, not a scenario; name it under manifests: in one")

// checkFormat comes first, because a newer format would only show as unknown keys.
func (d *Document) checkFormat(root *yaml.Node) error {
	if member(root, "apiVersion") != nil || member(root, "items") != nil {
		return d.pos(root).Wrap(errManifest)
	}
	written := member(root, "version")
	if written == nil {
		return nil
	}
	switch version, err := strconv.Atoi(written.Value); {
	case err != nil || version < 1:
		return d.pos(written).Errorf("version must be a whole number from 1 to %d, not %q", Version, written.Value)
	case version > Version:
		return d.pos(written).Errorf("this scenario is version %d, newer than the version %d that this release reads; upgrade Fleetsim", version, Version)
	}
	return nil
}

// aliasLimit is needed before anything can be decoded.
func aliasLimit(root *yaml.Node) int {
	limit := Default[Limits]().AliasNodes
	if limits := member(root, "limits"); limits != nil {
		if written := member(limits, "aliasNodes"); written != nil {
			_ = written.Decode(&limit) // a bad value is reported when the rest is decoded
		}
	}
	return limit
}

// File is the path that the document was read from.
func (d *Document) File() string { return d.file }

func (d *Document) pos(node *yaml.Node) Pos {
	if node.Line < 0 {
		return Pos{File: d.overrides[-1-node.Line]}
	}
	return Pos{File: d.file, Line: node.Line}
}

// Limits decodes only the limits, which are needed before the rest.
func (d *Document) Limits() (Limits, error) {
	limits := Default[Limits]()
	if written := member(d.root, "limits"); written != nil {
		if err := (&decoder{doc: d}).decode(written, "limits", reflect.ValueOf(limits).Elem()); err != nil {
			return Limits{}, err
		}
	}
	return *limits, nil
}

// Scenario decodes and checks the document. Its error joins every problem found.
func (d *Document) Scenario() (*Scenario, error) {
	if err := d.checkFormat(d.root); err != nil {
		return nil, err
	}
	scenario := Default[Scenario]()
	scenario.Name = strings.TrimSuffix(filepath.Base(d.file), filepath.Ext(d.file))
	scenario.files = d.files
	limits, err := d.Limits()
	if err != nil {
		return nil, err
	}
	reader := &decoder{doc: d, limits: limits}
	if err := reader.decode(d.root, "", reflect.ValueOf(scenario).Elem()); err != nil {
		return nil, err
	}
	return scenario, nil
}
