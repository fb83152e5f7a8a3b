package sim

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/record"
)

// listFormat writes a List one item at a time, so that memory does not grow with it.
type listFormat struct {
	head, separator, tail, empty string
	indent                       string
	fromJSON                     func(item []byte) ([]byte, error)
}

var (
	// The kind comes last, as with kubectl, so that a file that is cut off shows it.
	yamlList = listFormat{
		head: "apiVersion: v1\nitems:\n- ", separator: "\n- ", tail: "\nkind: List\n", indent: "  ",
		empty: "apiVersion: v1\nkind: List\nitems: []\n", fromJSON: asYAML,
	}
	jsonList = listFormat{
		head: `{"apiVersion": "v1", "kind": "List", "items": [` + "\n", separator: ",\n", tail: "\n]}\n",
		empty: `{"apiVersion": "v1", "kind": "List", "items": []}` + "\n", fromJSON: func(item []byte) ([]byte, error) { return item, nil },
	}
)

// asYAML leaves an item as JSON, which is YAML too, if it has characters that the
// YAML library would write raw or refuse.
func asYAML(item []byte) ([]byte, error) {
	if escaped := notYAML.Replace(string(item)); len(escaped) > len(item) {
		return []byte(escaped), nil
	}
	text, err := yaml.JSONToYAML(item)
	if bytes.ContainsFunc(text, func(r rune) bool { return r != '\n' && record.IsControl(r) }) {
		return item, nil
	}
	return text, err
}

var notYAML = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

// WriteSnapshot writes a cluster's final objects as a Kubernetes List, in YAML or
// JSON. It holds no Secret data, environment value or command line.
func (r *Result) WriteSnapshot(w io.Writer, cluster string, asJSON bool) error {
	objects, err := r.Objects(cluster)
	if err != nil {
		return err
	}
	format := yamlList
	if asJSON {
		format = jsonList
	}
	out := bufio.NewWriter(w)
	before, after := format.head, format.empty
	for obj := range manifests.Redacted(objects) {
		item, err := json.Marshal(obj)
		if err == nil {
			item, err = format.fromJSON(record.EscapeControls(item))
		}
		if err != nil {
			return err
		}
		item = bytes.ReplaceAll(bytes.TrimSuffix(item, []byte("\n")), []byte("\n"), []byte("\n"+format.indent))
		if _, err := out.WriteString(before + string(item)); err != nil {
			return err
		}
		before, after = format.separator, format.tail
	}
	if _, err := out.WriteString(after); err != nil {
		return err
	}
	return out.Flush()
}
