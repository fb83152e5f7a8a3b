package tidbapi

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type (
	plainSpec   Spec
	plainStatus Status
)

// UnmarshalJSON implements json.Unmarshaler.
func (s *Spec) UnmarshalJSON(data []byte) error {
	*s = Spec{Written: string(data)}
	return kubejson.Unmarshal(data, (*plainSpec)(s))
}

// UnmarshalJSONFrom keeps to the decoder's rules, and lets its errors name a field.
func (s *Spec) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return decodeFrom(decoder, (*plainSpec)(s), &s.Written)
}

// MarshalJSON implements json.Marshaler.
func (s Spec) MarshalJSON() ([]byte, error) { return overlay(s.Written, plainSpec(s)) }

// UnmarshalJSON implements json.Unmarshaler.
func (s *Status) UnmarshalJSON(data []byte) error {
	*s = Status{Written: string(data)}
	return kubejson.Unmarshal(data, (*plainStatus)(s))
}

// UnmarshalJSONFrom keeps to the decoder's rules, and lets its errors name a field.
func (s *Status) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return decodeFrom(decoder, (*plainStatus)(s), &s.Written)
}

// MarshalJSON implements json.Marshaler.
func (s Status) MarshalJSON() ([]byte, error) { return overlay(s.Written, plainStatus(s)) }

func decodeFrom[T any](decoder *jsontext.Decoder, plain *T, written *string) error {
	text, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	*plain = *new(T)
	*written = string(text)
	err = jsonv2.Unmarshal(text, plain, decoder.Options(), jsonv2.RejectUnknownMembers(false))
	if wrong, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		wrong.JSONPointer = decoder.StackPointer() + wrong.JSONPointer
		wrong.ByteOffset += decoder.InputOffset() - int64(len(text))
	}
	return err
}

// CopyAsSent spares the fake client a trip through JSON, which would change nothing:
// unknown fields are kept as written, and the operator's times are whole seconds.
func (c *TidbCluster) CopyAsSent() client.Object { return c.DeepCopy() }

// PlainlyDiffers spares the fake API server encoding the whole cluster to learn that
// a write to its status has changed something.
func (c *TidbCluster) PlainlyDiffers(other client.Object) bool {
	before, ok := other.(*TidbCluster)
	return ok && slices.ContainsFunc(Components, func(component Component) bool {
		a, b := c.StatusOf(component), before.StatusOf(component)
		return a.Synced != b.Synced || !reflect.DeepEqual(a.StatefulSet, b.StatefulSet) ||
			!maps.EqualFunc(a.Members, b.Members, func(x, y Member) bool { return x.Health == y.Health }) ||
			!maps.EqualFunc(a.Stores, b.Stores, func(x, y Store) bool { return x.State == y.State })
	})
}

// overlay is the written JSON with the changes made to its typed fields since.
func overlay[T any](written string, current T) ([]byte, error) {
	after, err := json.Marshal(current)
	if err != nil || written == "" || written == "null" {
		return after, err
	}
	var decoded T
	if err := kubejson.Unmarshal([]byte(written), &decoded); err != nil {
		return nil, err
	}
	before, err := json.Marshal(decoded)
	if err != nil {
		return nil, err
	}
	changes, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch([]byte(written), changes)
}
