package world

import (
	"fmt"
)

// Warn adds a warning to the report, once however often it is given.
func (n *notes) Warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	n.warn(warning, warning)
}

// likeWarnings are those of one kind.
type likeWarnings struct {
	shown []string
	more  int
}

func (n *notes) warn(kind, warning string) {
	if n.warned == nil {
		n.warned, n.alike = map[string]bool{}, map[string]*likeWarnings{}
	}
	if n.warned[warning] {
		return
	}
	n.warned[warning] = true
	like := n.alike[kind]
	if like == nil {
		like = &likeWarnings{}
		n.warnings, n.alike[kind] = append(n.warnings, like), like
	}
	if len(like.shown) < mostAlike {
		like.shown = append(like.shown, warning)
	} else {
		like.more++
	}
}

func (n *notes) listWarnings() []string {
	listed := []string{}
	for _, like := range n.warnings {
		if listed = append(listed, like.shown...); like.more > 0 {
			listed = append(listed, fmt.Sprintf("and %d more like that", like.more))
		}
	}
	if extra := len(listed) - mostWarnings; extra > 0 {
		return append(listed[:mostWarnings], fmt.Sprintf("and %d more warnings", extra))
	}
	return listed
}
