package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/sim/record"
)

// release is set by make dist. Other builds go by what Go stamped into them.
var release string

func version() string {
	stamped := "(devel)"
	if build, ok := debug.ReadBuildInfo(); ok {
		stamped = cmp.Or(build.Main.Version, stamped)
	}
	return fmt.Sprintf("%s (model %d, scenario format %d, run format %d)", cmp.Or(release, stamped), record.Model, scenarios.Version, record.Version)
}
