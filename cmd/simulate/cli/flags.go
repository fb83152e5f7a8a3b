package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fleetsim/fleetsim/core/units"
	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim"
)

// scenarioFlags are taken by every command that runs a scenario.
type scenarioFlags struct {
	app     *app
	flags   *pflag.FlagSet
	sets    []string
	seed    int64
	release sim.Release
}

func (a *app) scenarioFlags(cmd *cobra.Command) *scenarioFlags {
	f := &scenarioFlags{app: a, flags: cmd.Flags()}
	f.flags.StringArrayVar(&f.sets, "set", nil, "override a scenario field, as `PATH=VALUE`; list items go by name")
	f.flags.Int64Var(&f.seed, "seed", 0, "use seed `N`, not the scenario's")
	f.flags.StringArrayVar(&f.release.Paths, "apply", nil, "apply the manifests in `FILE` at time 0; - is standard input")
	f.flags.StringVarP(&f.release.Namespace, "namespace", "n", "", "namespace `NS` for applied objects that name none")
	f.flags.StringVar(&f.release.Cluster, "cluster", "", "the cluster meant, by `NAME`, when the scenario has several")
	return f
}

// override applies --set and --seed.
func (f *scenarioFlags) override(doc *scenarios.Document) (*scenarios.Document, error) {
	doc, err := doc.With(f.sets...)
	if err != nil || !f.flags.Changed("seed") {
		return doc, err
	}
	return doc.Set("seed", strconv.FormatInt(f.seed, 10), "--seed")
}

// open reads one scenario file, with its overrides.
func (f *scenarioFlags) open(file string) (*scenarios.Document, error) {
	doc, err := scenarios.Open(file)
	if err != nil {
		return nil, err
	}
	return f.override(doc)
}

// load is open for a command that makes a single run.
func (f *scenarioFlags) load(file string) (*scenarios.Scenario, sim.Options, error) {
	doc, err := f.open(file)
	if err != nil {
		return nil, sim.Options{}, err
	}
	scenario, err := doc.Scenario()
	if err != nil {
		return nil, sim.Options{}, err
	}
	// Said now, rather than after the run.
	if names := scenario.ClusterNames(); f.release.Cluster == "" && len(names) > 1 {
		return nil, sim.Options{}, fmt.Errorf("say which cluster with --cluster: %s", strings.Join(names, " or "))
	} else if f.release.Cluster != "" && !slices.Contains(names, f.release.Cluster) {
		return nil, sim.Options{}, source.Unknown("cluster", f.release.Cluster, names)
	}
	options, err := f.options()
	return scenario, options, err
}

// options reads standard input if --apply asks for it, so call it once.
func (f *scenarioFlags) options() (sim.Options, error) {
	options := f.app.options
	if err := f.checkRelease(); err != nil {
		return options, err
	}
	options.Apply = f.release
	var err error
	options.Apply.Piped, err = f.app.readPipes("--apply", f.release.Paths)
	return options, err
}

// checkRelease refuses a flag that would do nothing, and so mislead.
func (f *scenarioFlags) checkRelease() error {
	switch takesPod, showsOneCluster := f.flags.Lookup("pod") != nil, f.flags.Lookup("at") != nil; {
	case len(f.release.Paths) > 0:
	case f.release.Namespace != "" && !takesPod:
		return errors.New("--namespace is for the objects of --apply, and picks nothing out; drop it, or add --apply FILE")
	case f.release.Cluster != "" && !showsOneCluster:
		return errors.New("--cluster says where --apply goes, and every cluster runs; drop it, or add --apply FILE")
	}
	return nil
}

// choice is a flag with a fixed set of values, the first being its default.
type choice struct {
	value string
	valid []string
}

func outputFlag(cmd *cobra.Command, formats ...string) *choice {
	format := &choice{value: formats[0], valid: formats}
	cmd.Flags().VarP(format, "output", "o", "`FORMAT`: "+strings.Join(formats, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // fails only if done twice
	return format
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "string" }

func (c *choice) Set(value string) error {
	if c.value = strings.ToLower(value); !slices.Contains(c.valid, c.value) {
		return source.Unknown("format", value, c.valid)
	}
	return nil
}

// instant is a flag for a time since time 0. It is nil until set.
type instant struct{ at *time.Duration }

func atFlag(cmd *cobra.Command) *instant {
	at := &instant{}
	cmd.Flags().Var(at, "at", "the time `T` since the start, such as 20m (default: the end)")
	return at
}

func (i *instant) String() string { return "" }

func (i *instant) Type() string { return "duration" }

func (i *instant) Set(value string) error {
	var at units.Duration
	err := at.UnmarshalText([]byte(value))
	i.at = new(at.Std())
	return err
}

func workersFlag(cmd *cobra.Command) *int {
	return cmd.Flags().Int("workers", 0, "make `N` runs at a time (default: one a core)")
}

// needs checks the number of arguments; most < 0 is no bound.
func needs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		return source.Unknown("flag", "--"+unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}
