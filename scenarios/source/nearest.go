package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Unknown is the error for a name that is not among the valid ones:
// unknown pool "dbb"; did you mean "db"?
func Unknown(what, name string, valid []string) error {
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q; there are none", what, name)
	}
	nearest, distance := nearest(name, valid)
	const mostListed = 12
	if far := distance > max(2, len(name)/2); far && len(valid) > 1 && len(valid) <= mostListed {
		return fmt.Errorf("unknown %s %q; the nearest is %q, of %s", what, name, nearest,
			strings.Join(slices.Sorted(slices.Values(valid)), ", "))
	}
	return fmt.Errorf("unknown %s %q; did you mean %q?", what, name, nearest)
}

func nearest(name string, valid []string) (best string, least int) {
	const longestCompared = 256
	name = strings.ToLower(name[:min(len(name), longestCompared)])
	for i, candidate := range valid {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if i == 0 || cmp.Or(cmp.Compare(distance, least), cmp.Compare(candidate, best)) < 0 {
			best, least = candidate, distance
		}
	}
	return best, least
}
