package explore

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/bundle"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/batch"
	"github.com/fleetsim/fleetsim/sim/record"
)

// MinimalFile is the name under which Result.Minimal belongs in Search.Dir.
const MinimalFile = "minimal.yaml"

const heading = "# The smallest failing scenario that explore found. Its faults are the events named fault-N, and any cacheLag.\n"

// minimal writes the scenario with the faults and all that the command line gave,
// for the folder dir. It names the user's files, and copies none.
func (g *ground) minimal(faults schedule, dir string) ([]byte, error) {
	doc, err := g.overlay(faults)
	if err != nil {
		return nil, err
	}
	if doc, err = doc.With("explore=null", fmt.Sprint("seed=", g.scenario.Seed)); err != nil {
		return nil, err
	}
	if doc, err = g.withRelease(doc); err != nil {
		return nil, err
	}
	redaction, err := bundle.Redact(doc, sim.Scheme(g.options))
	if err != nil {
		return nil, err
	}
	if doc, err = redaction.Document.WithPaths(func(input scenarios.Input) (string, error) { return pathFrom(dir, input.Resolved) }); err != nil {
		return nil, err
	}
	text, err := doc.YAML()
	return append([]byte(heading), record.EscapeControls(text)...), err
}

// withRelease turns --apply into the first event.
func (g *ground) withRelease(doc *scenarios.Document) (*scenarios.Document, error) {
	release := g.options.Apply
	if len(release.Paths) == 0 {
		return doc, nil
	}
	var event struct {
		At      string `json:"at"`
		Cluster string `json:"cluster,omitempty"`
		Apply   struct {
			Namespace string            `json:"namespace,omitempty"`
			Manifests []string          `json:"manifests,omitempty"`
			Objects   []json.RawMessage `json:"objects,omitempty"`
		} `json:"apply"`
	}
	event.At, event.Cluster, event.Apply.Namespace = "0s", release.Cluster, release.Namespace
	for _, path := range release.Paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		event.Apply.Manifests = append(event.Apply.Manifests, absolute)
	}
	if len(release.Piped) > 0 {
		redaction, err := bundle.Redact(doc, sim.Scheme(g.options))
		if err != nil {
			return nil, err
		}
		list, err := redaction.Release(release.Paths, release.Piped)
		if err != nil {
			return nil, err
		}
		event.Apply.Manifests, event.Apply.Objects = nil, []json.RawMessage{list}
	}
	text, err := yaml.Marshal(event)
	if err != nil {
		return nil, err
	}
	return doc.WithEvents([]string{string(text)}, nil, "--apply")
}

// pathFrom is a relative path from dir to target or, where a link would lead that
// astray, an absolute one.
func pathFrom(dir, target string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if target, err = filepath.Abs(target); err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(dir, target); err == nil && unlinked(filepath.Join(unlinked(dir), relative)) == unlinked(target) {
		return filepath.ToSlash(relative), nil
	}
	return filepath.ToSlash(target), nil
}

// unlinked follows the links in as much of a path as exists.
func unlinked(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(unlinked(parent), filepath.Base(path))
	}
	return path
}

// replay runs the text of a minimal scenario as a user would.
func (g *ground) replay(ctx context.Context, text []byte, dir string) (outcome, error) {
	doc, err := scenarios.Parse(filepath.Join(dir, MinimalFile), text)
	if err != nil {
		return outcome{}, err
	}
	options := g.options
	options.Apply = sim.Release{}
	report, err := batch.Variant{Document: doc}.Run(ctx, options)
	return judge(ctx, report, err)
}
