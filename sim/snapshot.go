package sim

import (
	"bufio"
	"bytes"
	"io"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/sim/internal/printable"
)

// listFormat writes a List one item at a time, so that memory does not grow with it.
type listFormat struct {
	head, separator, tail, empty string
	indent                       string
	encode                       func(client.Object) ([]byte, error)
}

var (
	// The kind comes last, as with kubectl, so that a file that is cut off shows it.
	yamlList = listFormat{
		head: "apiVersion: v1\nitems:\n- ", separator: "\n- ", tail: "\nkind: List\n", indent: "  ",
		empty: "apiVersion: v1\nkind: List\nitems: []\n", encode: printable.YAML,
	}
	jsonList = listFormat{
		head: `{"apiVersion": "v1", "kind": "List", "items": [` + "\n", separator: ",\n", tail: "\n]}\n",
		empty: `{"apiVersion": "v1", "kind": "List", "items": []}` + "\n", encode: printable.JSON,
	}
)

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
		item, err := format.encode(obj)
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
