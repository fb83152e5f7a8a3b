package apiserver

import (
	"encoding/json"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/fleetsim/fleetsim/fakes/kube/store"
)

// Patch is a request to change part of an object.
type Patch struct {
	Type types.PatchType
	Data []byte
	// Status sends it to the status subresource.
	Status bool
	// Manager names who applies. What a manager applied before and now leaves out
	// is removed; managers never conflict.
	Manager string
}

// Patch changes an object and returns the result. An apply patch may also create it.
func (s *Server) Patch(kind *store.Kind, key store.Key, patch Patch) (store.Object, error) {
	if patch.Type == types.ApplyPatchType {
		return s.applyPatch(kind, key, patch)
	}
	old := kind.Get(key)
	if old == nil {
		return nil, apierrors.NewNotFound(kind.Resource, key.Name)
	}
	document, err := json.Marshal(old)
	if err != nil {
		return nil, err
	}
	if document, err = s.Patched(kind, old, document, patch); err != nil {
		return nil, err
	}
	return s.updateFrom(kind, key, document, patch.Status)
}

// Patched returns the JSON document of obj with a JSON, merge or strategic merge patch applied.
func (s *Server) Patched(kind *store.Kind, obj any, document []byte, patch Patch) ([]byte, error) {
	var err error
	switch {
	case patch.Type == types.MergePatchType:
		document, err = jsonpatch.MergePatch(document, patch.Data)
	case patch.Type == types.StrategicMergePatchType && s.mergesStrategically(kind):
		document, err = strategicpatch.StrategicMergePatch(document, patch.Data, obj)
	case patch.Type == types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(patch.Data); err != nil {
			break
		}
		if document, err = operations.Apply(document); err != nil {
			return nil, apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "patch", kind.Resource, "", "", 0, false)
		}
	default:
		return nil, apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, "patch", kind.Resource, "", "", 0, false)
	}
	if err != nil {
		return nil, malformed(kind)
	}
	return document, nil
}

// malformed leaves out the library's own message, which quotes the object and so its secrets.
func malformed(kind *store.Kind) error {
	return apierrors.NewBadRequest(fmt.Sprintf(
		"the patch cannot be merged into the %s: it is malformed, or a list in it has items with a missing or repeated name", kind.GVK.Kind))
}

func (s *Server) mergesStrategically(kind *store.Kind) bool {
	return !s.Custom(kind) && s.store.Scheme().Recognizes(kind.GVK)
}

func (s *Server) updateFrom(kind *store.Kind, key store.Key, document []byte, status bool) (store.Object, error) {
	obj, err := s.decode(kind, document)
	switch {
	case err != nil:
		return nil, err
	case store.KeyOf(obj) != key:
		return nil, apierrors.NewBadRequest("a patch may not change the name or the namespace of an object")
	case status:
		return obj, s.UpdateStatus(obj)
	}
	return obj, s.Update(obj)
}
