// Simulate replays Kubernetes clusters under a virtual clock. See simulate --help.
package main

import (
	"github.com/fleetsim/fleetsim/cmd/simulate/cli"
	"github.com/fleetsim/fleetsim/sim"
)

func main() { cli.Main(sim.Options{}) }
