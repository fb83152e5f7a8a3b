// Package cli is the simulate command line: flags in, exit code out. A program
// that adds its own plugins or reconcilers calls Main with them.
package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fleetsim/fleetsim/sim"
)

// Main runs the command line, with options for every run, and exits.
func Main(options sim.Options) {
	tuneMemory()
	os.Exit(Execute(interruptible(), options, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Execute runs one command and returns its exit code.
func Execute(ctx context.Context, options sim.Options, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{options: options, stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := profiled(func() error { return root.ExecuteContext(ctx) })
	a.complain(err)
	return exitCode(err)
}

// app is what every command shares.
type app struct {
	options        sim.Options
	stdin          io.Reader
	stdout, stderr io.Writer
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "simulate",
		Short: "Replay a Kubernetes cluster under a virtual clock",
		Long: `Fleetsim answers "what would my cluster do if…" offline, in seconds, the same way every time.

Exit codes: 0 fine; 1 an expectation failed or something differs; 2 bad input or usage;
3 one of the simulator's own invariants broke.`,
		Example: `  simulate init                          # list the examples
  simulate init node-failure > s.yaml
  simulate run s.yaml`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		a.runCommand(),
		a.validateCommand(),
		a.initCommand(),
		a.importCommand(),
		a.fitCommand(),
		a.snapshotCommand(),
		a.explainCommand(),
		a.diffCommand(),
		a.sweepCommand(),
		a.sizeCommand(),
		a.mergeCommand(),
		a.exploreCommand(),
		a.schemaCommand(),
	)
	return root
}
