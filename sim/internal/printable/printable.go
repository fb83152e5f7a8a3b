// Package printable encodes Kubernetes objects so that their text cannot act on a terminal.
package printable

import (
	"bytes"
	"encoding/json"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/sim/record"
)

// JSON gives one line, without its end.
func JSON(obj client.Object) ([]byte, error) {
	text, err := json.Marshal(obj)
	return record.EscapeControls(text), err
}

// YAML falls to JSON, which is YAML too, for an object with characters that the YAML
// library would write raw or refuse.
func YAML(obj client.Object) ([]byte, error) {
	asJSON, err := JSON(obj)
	if err != nil {
		return nil, err
	}
	if escaped := refused.Replace(string(asJSON)); len(escaped) > len(asJSON) {
		return []byte(escaped + "\n"), nil
	}
	text, err := yaml.JSONToYAML(asJSON)
	if bytes.ContainsFunc(text, func(r rune) bool { return r != '\n' && record.IsControl(r) }) {
		return append(asJSON, '\n'), nil
	}
	return text, err
}

var refused = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)
