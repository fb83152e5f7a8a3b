package page

import (
	"github.com/fleetsim/fleetsim/sim/record"
	"io"
)

func Run(io.Writer, *record.Report) error { return nil }
