// Package usercode runs users' own plugins, reconcilers and checks in a world,
// and names the one that panics, loops or hangs.
package usercode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/source"
	"github.com/fleetsim/fleetsim/sim/custom"
	"github.com/fleetsim/fleetsim/sim/internal/intake"
	"github.com/fleetsim/fleetsim/sim/internal/scheduling"
	"github.com/fleetsim/fleetsim/sim/internal/world"
)

// Code is all that a user has added to a run.
type Code struct {
	Plugins     []custom.Plugin
	Reconcilers []custom.Reconciler
	Checks      []custom.Check
	Logger      logr.Logger
}

// Install adds the plugins and reconcilers to every cluster that does not turn them off.
func (s *Supervisor) Install(w *world.World, objects *intake.System, schedulers *scheduling.System) error {
	names, err := s.code.names()
	if err != nil {
		return err
	}
	s.world = w
	// Clusters with sections of their own would leave these unread.
	if _, err := readSections(w, w.Scenario.Controllers.Custom, names); err != nil {
		return err
	}
	for _, c := range w.Clusters {
		sections, err := readSections(w, c.Spec.Controllers.Custom, names)
		if err != nil {
			return err
		}
		for _, plugin := range s.code.Plugins {
			if section := sections[plugin.Name]; !section.Off() {
				schedulers.AddPlugin(c, s.pluginFactory(c, plugin, section))
			}
		}
		s.addReconcilers(c, objects, sections)
	}
	return nil
}

// names lists the plugins and reconcilers, and refuses any that could not be told apart or run.
func (code Code) names() ([]string, error) {
	var names []string
	var problems []error
	add := func(what, name string, complete bool) {
		same := func(other string) bool { return strings.EqualFold(other, name) }
		switch {
		case name == "" || !complete:
			problems = append(problems, fmt.Errorf("%s %q needs both a Name and a New", what, name))
		case slices.ContainsFunc(names, same) || slices.ContainsFunc(builtInNames(), same):
			problems = append(problems, fmt.Errorf("%s %q: another controller has that name; choose a different one", what, name))
		}
		names = append(names, name)
	}
	for _, plugin := range code.Plugins {
		add("plugin", plugin.Name, plugin.New != nil)
	}
	for _, reconciler := range code.Reconcilers {
		add("reconciler", reconciler.Name, reconciler.New != nil)
	}
	for _, check := range code.Checks {
		if check.Name == "" || check.Run == nil {
			problems = append(problems, fmt.Errorf("check %q needs both a Name and a Run", check.Name))
		}
	}
	return names, errors.Join(problems...)
}

func builtInNames() []string {
	var names []string
	for field := range reflect.TypeFor[scenarios.Controllers]().Fields() {
		if field.Type.Kind() == reflect.Pointer {
			names = append(names, field.Tag.Get("json"))
		}
	}
	return names
}

// section is an entry of controllers.custom. The zero value is one that was not written.
type section struct {
	scenarios.Switch
	settings scenarios.Raw
}

func readSections(w *world.World, written map[string]scenarios.Raw, names []string) (map[string]section, error) {
	sections := map[string]section{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		enabled, settings := written[name].Split("enabled")
		read := section{settings: settings}
		if err := enabled.Decode(&read.Switch); err != nil {
			return nil, err
		}
		switch {
		case slices.Contains(names, name):
			sections[name] = read
		case read.Off() && len(names) > 0:
			w.Warn("%s: nothing is switched off: %v", written[name].Short(), source.Unknown("custom controller", name, names))
		case read.Off(): // the scenario also serves a program that has it
		case len(names) == 0:
			return nil, written[name].Wrap(fmt.Errorf("controllers.custom.%s: this program has no plugins or reconcilers of its own; "+
				"run the scenario with the one that adds %q, or set enabled: false", name, name))
		default:
			return nil, written[name].Wrap(source.Unknown("custom controller", name, names))
		}
	}
	return sections, nil
}

// offer hands the settings to a factory, and refuses any that it ignores or cannot read.
func (s section) offer(factory func(custom.Settings) error) error {
	var read bool
	var readErr error
	err := factory(func(target any) error {
		read, readErr = true, errors.New("env.Settings needs a pointer to read into")
		if pointer := reflect.ValueOf(target); pointer.Kind() == reflect.Pointer && !pointer.IsNil() {
			readErr = s.settings.Decode(target)
		}
		return readErr
	})
	if err == nil && !read && !s.settings.IsZero() {
		return s.settings.Wrap(errors.New("these settings are never read; call env.Settings in the factory, or remove them"))
	}
	return cmp.Or(err, readErr)
}
