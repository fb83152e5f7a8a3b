package nodescore

import (
	"context"
	"slices"

	"github.com/fleetsim/fleetsim/core/control"
)

// DefaultName is that of the object which a scenario's section creates.
const DefaultName = "default"

// Follower knows which NodeScore is in force: of several, the one created last.
type Follower struct{ byAge []*NodeScore }

// Follow tells changed, until ctx ends, of the object in force whenever a
// NodeScore changes. It is nil if there is none.
func Follow(ctx context.Context, watcher control.Watcher, changed func(*NodeScore)) error {
	var f Follower
	return control.Watch(ctx, watcher, func(old, current *NodeScore) { changed(f.See(old, current)) })
}

// See takes note of a change, and returns the object in force.
func (f *Follower) See(old, current *NodeScore) *NodeScore {
	if old != nil {
		f.byAge = slices.DeleteFunc(f.byAge, func(n *NodeScore) bool { return n.Name == old.Name && n.Namespace == old.Namespace })
	}
	if current != nil {
		at, _ := slices.BinarySearchFunc(f.byAge, current, compareAge)
		f.byAge = slices.Insert(f.byAge, at, current)
	}
	if len(f.byAge) == 0 {
		return nil
	}
	return f.byAge[len(f.byAge)-1]
}

// compareAge breaks ties against the default object, so that a user's own wins.
func compareAge(a, b *NodeScore) int {
	if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
		return order
	}
	key := func(n *NodeScore) []string {
		if n.Name == DefaultName {
			return []string{"", n.Namespace}
		}
		return []string{n.Name, n.Namespace}
	}
	return slices.Compare(key(a), key(b))
}
