package scenarios

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fleetsim/fleetsim/core/scheduler/profile"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// Scheduler holds the scheduler's settings.
type Scheduler struct {
	Switch
	// Config is a file with a KubeSchedulerConfiguration, bare or in a ConfigMap.
	Config *Path `json:"config"`
}

// Validate refuses to turn the scheduler off.
func (s *Scheduler) Validate() error {
	if s.Off() {
		return errors.New("the scheduler always runs; to stop it for a while, use a restartController event with for")
	}
	return nil
}

// SchedulerConfig is a KubeSchedulerConfiguration as the scheduler takes it.
type SchedulerConfig struct {
	profile.Config
	// Ignored names the settings that affect placement and are not simulated.
	Ignored []string
}

// Load reads the configuration file. A nil section or one without a file gives the defaults.
func (s *Scheduler) Load(limits Limits) (SchedulerConfig, error) {
	if s == nil || s.Config == nil {
		return SchedulerConfig{Config: profile.Default()}, nil
	}
	tooLarge := Pos{File: s.Config.Resolved, Line: 1}.Wrap(source.DocumentTooLarge("configuration", limits.DocumentBytes))
	text, err := readFile(s.Config.Resolved, limits.DocumentBytes, tooLarge)
	if err != nil {
		return SchedulerConfig{}, s.Config.Wrap(err)
	}
	doc := &Document{file: s.Config.Resolved}
	found, err := doc.schedulerConfigs(source.UTF8(bytes.NewReader(text)), 0, limits)
	switch {
	case err != nil:
		return SchedulerConfig{}, err
	case len(found) == 0:
		return SchedulerConfig{}, Pos{File: doc.file, Line: 1}.Errorf("nothing here has kind: %s; name the file that kube-scheduler is given with --config", schedulerConfigKind)
	case len(found) > 1:
		return SchedulerConfig{}, doc.pos(found[1]).Errorf("a second %s starts here; put all the profiles in one", schedulerConfigKind)
	}
	file := Default[schedulerFile]()
	if err := (&decoder{doc: doc, limits: limits}).decode(found[0], "", reflect.ValueOf(file).Elem()); err != nil {
		return SchedulerConfig{}, err
	}
	return file.config()
}

const schedulerConfigKind = "KubeSchedulerConfiguration"

// schedulerConfigs finds the configurations in YAML that starts after so many lines of the file.
func (d *Document) schedulerConfigs(text io.Reader, linesBefore int, limits Limits) ([]*yaml.Node, error) {
	var found []*yaml.Node
	for parser := yaml.NewDecoder(text); ; {
		var next yaml.Node
		if err := parser.Decode(&next); errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, source.YAMLError(Pos{File: d.file, Line: linesBefore + 1}, err)
		}
		shiftLines(&next, linesBefore)
		if err := source.CheckAliases(d.file, next.Content[0], limits.AliasNodes); err != nil {
			return nil, err
		}
		root, err := d.resolve(next.Content[0])
		if err != nil {
			return nil, err
		}
		if kind := member(root, "kind"); kind != nil && kind.Value == schedulerConfigKind {
			found = append(found, root)
		} else if data := member(root, "data"); data != nil && kind != nil && kind.Value == "ConfigMap" && linesBefore == 0 {
			inside, err := d.schedulerConfigsIn(data, limits)
			if found = append(found, inside...); err != nil {
				return nil, err
			}
		}
	}
}

func (d *Document) schedulerConfigsIn(data *yaml.Node, limits Limits) ([]*yaml.Node, error) {
	var found []*yaml.Node
	for _, value := range data.Content {
		if strings.Contains(value.Value, schedulerConfigKind) {
			inside, err := d.schedulerConfigs(strings.NewReader(value.Value), value.Line, limits)
			if found = append(found, inside...); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

func shiftLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftLines(child, by)
	}
}
