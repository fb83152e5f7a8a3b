package store

import (
	"maps"
	"reflect"
)

// SameList tells whether two versions of an object share a list, which is then unchanged.
func SameList[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// SameLabels compares two label sets, at once if they are one shared map.
func SameLabels(a, b map[string]string) bool {
	return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() || maps.Equal(a, b)
}
