package scenarios

import (
	"slices"

	"github.com/fleetsim/fleetsim/core/autoscaler"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Autoscaler resizes the pools that have an autoscale section.
type Autoscaler struct {
	Switch
	autoscaler.Config
}

// Validate also refuses an expander that does not exist.
func (a *Autoscaler) Validate() error {
	for _, name := range a.Expander.Names() {
		if !slices.Contains(autoscaler.ExpanderNames(), name) {
			return source.Unknown("expander", name, autoscaler.ExpanderNames())
		}
	}
	return a.Config.Validate()
}
