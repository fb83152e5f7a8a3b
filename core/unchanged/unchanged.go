// Package unchanged tells quickly that a write has left a part of an object alone.
// Stored objects are never changed, so a part that two versions share is equal.
package unchanged

import (
	"maps"
	"reflect"
)

// List tells whether two lists are the same one. Others may yet be equal.
func List[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// Labels compares two label sets, at once if they are one map.
func Labels(a, b map[string]string) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || maps.Equal(a, b)
}
