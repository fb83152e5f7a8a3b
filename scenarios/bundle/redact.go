// Package bundle makes copies of a scenario that may leave the machine: they hold
// no Secret data, environment value or command line.
package bundle

import (
	"encoding/json"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/manifests"
)

// Redaction takes the secrets out of a scenario and its inputs. Values that were
// equal stay equal across all of them, so the same rollouts happen.
type Redaction struct {
	// Document is the scenario, redacted.
	Document *scenarios.Document

	scheme   *runtime.Scheme
	limits   scenarios.Limits
	redactor manifests.Redactor
	files    map[string][]client.Object
	// feedsPods names the ConfigMaps that containers take variables or files from.
	feedsPods []string
}

// Redact reads the document's manifests, and then redacts it. The scheme says
// which kinds are typed.
func Redact(doc *scenarios.Document, scheme *runtime.Scheme) (*Redaction, error) {
	limits, err := doc.Limits()
	if err != nil {
		return nil, err
	}
	r := &Redaction{scheme: scheme, limits: limits, files: map[string][]client.Object{}}
	inputs, err := doc.Inputs()
	if err != nil {
		return nil, err
	}
	for _, input := range inputs {
		if input.Manifests {
			if r.files[input.Resolved], err = r.read(func(reader *manifests.Reader) error { return reader.ReadPath(input.Path) }); err != nil {
				return nil, err
			}
		}
	}
	if doc, err = doc.WithContent(r.redactInline); err != nil {
		return nil, err
	}
	r.Document, err = doc.WithContent(r.blankInline)
	return r, err
}

func (r *Redaction) read(fill func(*manifests.Reader) error) (objects []client.Object, err error) {
	reader := manifests.NewReader(r.scheme, r.limits)
	if err := fill(reader); err != nil {
		return nil, err
	}
	for _, item := range reader.Items {
		r.redactor.Redact(item.Object)
		item.Object.GetObjectKind().SetGroupVersionKind(item.GVK)
		objects, r.feedsPods = append(objects, item.Object), append(r.feedsPods, manifests.PodConfigMaps(item.Object)...)
	}
	slices.Sort(r.feedsPods)
	r.feedsPods = slices.Compact(r.feedsPods)
	return objects, nil
}

func (r *Redaction) redactInline(content any) {
	r.redactor.RedactContent(content)
	r.feedsPods = append(r.feedsPods, manifests.PodConfigMaps(&unstructured.Unstructured{Object: map[string]any{"": content}})...)
}

func (r *Redaction) blankInline(content any) {
	fields, _ := content.(map[string]any)
	items, _ := fields["items"].([]any)
	for _, item := range items {
		r.blankInline(item)
	}
	if obj := (unstructured.Unstructured{Object: fields}); obj.GetKind() == "ConfigMap" && slices.Contains(r.feedsPods, obj.GetName()) {
		delete(fields, "data")
	}
}

// Content returns what stands for an input: manifests as one redacted JSON list,
// and any other file as it is.
func (r *Redaction) Content(input scenarios.Input) ([]byte, error) {
	if !input.Manifests {
		return os.ReadFile(input.Resolved)
	}
	return r.list(r.files[input.Resolved])
}

// Release is Content for the manifests of --apply.
func (r *Redaction) Release(paths []string, piped map[string][]byte) ([]byte, error) {
	objects, err := r.read(func(reader *manifests.Reader) (err error) {
		for i := 0; i < len(paths) && err == nil; i++ {
			if text, ok := piped[paths[i]]; ok {
				err = reader.ReadPiped(paths[i], text)
			} else {
				err = reader.ReadPath(scenarios.Path{Written: paths[i], Resolved: paths[i]})
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r.list(objects)
}

func (r *Redaction) list(objects []client.Object) ([]byte, error) {
	for _, obj := range objects {
		if config, ok := obj.(*corev1.ConfigMap); ok {
			manifests.BlankConfigMap(config, slices.Contains(r.feedsPods, config.Name))
		}
	}
	return json.Marshal(struct {
		APIVersion string          `json:"apiVersion"`
		Kind       string          `json:"kind"`
		Items      []client.Object `json:"items"`
	}{"v1", "List", append([]client.Object{}, objects...)})
}
