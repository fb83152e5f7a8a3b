package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// merge stores the three-way merge of the last manifest, the wanted one and old.
func (s *Server) merge(kind *store.Kind, old store.Object, last, wanted []byte, status bool) (store.Object, error) {
	live, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	if wanted, err = keepShared(last, wanted); err != nil {
		return nil, malformed(kind)
	}
	var merged []byte
	if versions := (threeWay{last, wanted, live}); s.mergesStrategically(kind) && !versions.repeatKeys() {
		merged, err = versions.strategic(old)
	} else {
		merged, err = versions.schemaless()
	}
	if err != nil {
		return nil, malformed(kind)
	}
	return s.updateFrom(kind, store.KeyOf(old), merged, status)
}

// sharedFields are the collections that several writers add to, outermost first.
var sharedFields = []string{
	"spec", "status", "status.conditions", "data", "binaryData", "spec.template.metadata.annotations",
	"metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences",
}

// keepShared writes as empty the shared collections that wanted has dropped, so
// that the merge removes this writer's entries and not the whole collection.
func keepShared(last, wanted []byte) ([]byte, error) {
	if last == nil {
		return wanted, nil
	}
	var before, after map[string]any
	if err := errors.Join(json.Unmarshal(last, &before), json.Unmarshal(wanted, &after)); err != nil || after == nil {
		return wanted, err
	}
	for _, field := range sharedFields {
		path := strings.Split(field, ".")
		had, _, _ := unstructured.NestedFieldNoCopy(before, path...)
		if _, kept, _ := unstructured.NestedFieldNoCopy(after, path...); kept {
			continue
		}
		var err error
		switch had.(type) {
		case map[string]any:
			err = unstructured.SetNestedMap(after, map[string]any{}, path...)
		case []any:
			err = unstructured.SetNestedSlice(after, []any{}, path...)
		}
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(after)
}

// threeWay holds the JSON documents of a merge. last may be nil.
type threeWay struct{ last, wanted, live []byte }

// repeatKeys tells whether a list holds two items that a strategic merge would take
// for one, such as a variable set twice, or one port for TCP and UDP.
func (t threeWay) repeatKeys() bool {
	return slices.ContainsFunc([][]byte{t.wanted, t.live}, func(document []byte) bool {
		var content map[string]any
		return json.Unmarshal(document, &content) == nil && repeatsKey("", content)
	})
}

var repeatableKeys = map[string][]string{"env": {"name"}, "ports": {"port", "containerPort"}}

func repeatsKey(field string, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if repeatsKey(name, member) {
				return true
			}
		}
	case []any:
		seen := map[string]bool{}
		for _, item := range value {
			members, _ := item.(map[string]any)
			for _, key := range repeatableKeys[field] {
				if id := fmt.Sprint(members[key]); members[key] != nil {
					if seen[id] {
						return true
					}
					seen[id] = true
				}
			}
		}
		return slices.ContainsFunc(value, func(item any) bool { return repeatsKey("", item) })
	}
	return false
}

func (t threeWay) strategic(example runtime.Object) ([]byte, error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(example)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(t.last, t.wanted, t.live, schema, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(t.live, patch, schema)
}

// schemaless replaces lists whole, except in the metadata, whose keys are known.
func (t threeWay) schemaless() ([]byte, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(t.last, t.wanted, t.live)
	if err != nil {
		return nil, err
	}
	merged, err := jsonpatch.MergePatch(t.live, patch)
	if err != nil {
		return nil, err
	}
	metadata, err := threeWay{metadataOf(t.last), metadataOf(t.wanted), metadataOf(t.live)}.strategic(&metav1.PartialObjectMetadata{})
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(merged, metadata)
}

// metadataOf cuts a document down to its metadata. No document gives none.
func metadataOf(document []byte) []byte {
	var part struct {
		Metadata map[string]any `json:"metadata,omitempty"`
	}
	if json.Unmarshal(document, &part) != nil {
		return nil
	}
	cut, _ := json.Marshal(part) // what was just decoded can be encoded
	return cut
}
