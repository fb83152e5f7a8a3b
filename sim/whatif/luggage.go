package whatif

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetsim/fleetsim/scenarios"
	"github.com/fleetsim/fleetsim/scenarios/bundle"
	"github.com/fleetsim/fleetsim/sim"
	"github.com/fleetsim/fleetsim/sim/record"
)

// configMapBytes is the API server's limit on a ConfigMap's keys and values.
const configMapBytes = 1 << 20

// luggage is what a Job's pods need.
type luggage struct {
	files    map[string][]byte
	onVolume []string
	flags    []string
}

type parcel struct {
	input   scenarios.Input
	key     string
	content []byte
}

func (p *Plan) pack(hasVolume bool) (*luggage, error) {
	named, err := p.Document.Set("name", strconv.Quote(p.name), "")
	if err != nil {
		return nil, err
	}
	redaction, err := bundle.Redact(named, sim.Scheme(p.Options))
	if err != nil {
		return nil, err
	}
	l := &luggage{files: map[string][]byte{}}
	if release := p.Options.Apply; len(release.Paths) > 0 {
		const name = "release.json"
		if l.files[name], err = redaction.Release(release.Paths, release.Piped); err != nil {
			return nil, err
		}
		l.flags = []string{"--apply", inputsDir + "/" + name, "--namespace=" + release.Namespace, "--cluster=" + release.Cluster}
	}
	parcels, err := p.parcels(redaction)
	if err != nil {
		return nil, err
	}
	// The largest go to the volume, one by one, until the rest fit.
	for stay := 0; ; stay++ {
		if err := l.fill(redaction.Document, parcels, stay); err != nil || l.size() <= configMapBytes {
			return l, err
		}
		if stay == len(parcels) {
			return nil, errors.New("the scenario and --apply alone are over a ConfigMap's 1 MiB; move objects to a file under manifests")
		}
		if !hasVolume {
			return nil, parcels[0].input.Errorf("with %s the inputs are over a ConfigMap's 1 MiB; name a PersistentVolumeClaim for the large ones with --volume", parcels[0].input.Written)
		}
	}
}

var unsafeInKey = regexp.MustCompile(`[^\w.-]+|\.\.+`)

// parcels lists the inputs, largest first.
func (p *Plan) parcels(redaction *bundle.Redaction) (parcels []parcel, err error) {
	inputs, err := redaction.Document.Inputs()
	if err != nil {
		return nil, err
	}
	if err := p.checkAxes(inputs); err != nil {
		return nil, err
	}
	for i, input := range inputs {
		if slices.ContainsFunc(parcels, func(other parcel) bool { return other.input.Resolved == input.Resolved }) {
			continue
		}
		one := parcel{input: input, key: fmt.Sprintf("%d-%.100s", i, unsafeInKey.ReplaceAllString(filepath.Base(input.Resolved), "_"))}
		if input.Manifests {
			one.key += ".json"
		}
		if one.content, err = redaction.Content(input); err != nil {
			return nil, input.Wrap(err)
		}
		parcels = append(parcels, one)
	}
	slices.SortStableFunc(parcels, func(a, b parcel) int { return cmp.Compare(len(b.content), len(a.content)) })
	return parcels, nil
}

// checkAxes refuses values that would reach the pods unpacked or unredacted.
func (p *Plan) checkAxes(packed []scenarios.Input) error {
	_, matrix, err := p.Document.Matrix()
	for _, axis := range slices.Concat(p.axes, matrix) {
		if axis.MayBeSecret() {
			return axis.Errorf("--emit-job cannot vary environment values, command lines or Secrets, which stay on this machine")
		}
	}
	for _, e := range p.entries {
		inputs, _ := e.Document.Inputs() // it has been decoded, so its paths are sound
		for _, input := range inputs {
			if !slices.Contains(packed, input) {
				return input.Errorf("--emit-job cannot vary a path; emit a Job for each file")
			}
		}
	}
	return err
}

// fill puts the first stay parcels on the volume, and the rest in the ConfigMap.
func (l *luggage) fill(doc *scenarios.Document, parcels []parcel, stay int) error {
	places := map[string]string{}
	l.onVolume = nil
	for i, one := range parcels {
		if i >= stay {
			places[one.input.Resolved], l.files[one.key] = one.key, one.content
			continue
		}
		delete(l.files, one.key)
		place := path.Join("..", volumeDir, filepath.Base(one.input.Resolved))
		if slices.Contains(slices.Collect(maps.Values(places)), place) {
			return one.input.Errorf("two inputs for the volume are named %s; rename one", path.Base(place))
		}
		places[one.input.Resolved], l.onVolume = place, append(l.onVolume, one.input.Resolved)
	}
	doc, err := doc.WithPaths(func(input scenarios.Input) (string, error) { return places[input.Resolved], nil })
	if err == nil {
		l.files[scenarioName], err = doc.YAML()
	}
	return err
}

func (l *luggage) size() (total int) {
	for key, content := range l.files {
		total += len(key) + len(content)
	}
	return total
}

func (l *luggage) hash(args []string) string {
	sum := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(l.files)) {
		fmt.Fprintf(sum, "%s %q\n", key, l.files[key])
	}
	fmt.Fprint(sum, strings.Join(args, "\n"))
	return fmt.Sprintf("%.5x", sum.Sum(nil))
}

func (l *luggage) configMap(meta metav1.ObjectMeta) *corev1.ConfigMap {
	config := &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta,
		Immutable: new(true), Data: map[string]string{}, BinaryData: map[string][]byte{},
	}
	for key, content := range l.files {
		if utf8.Valid(content) && bytes.Equal(content, record.EscapeControls(content)) {
			config.Data[key] = string(content)
		} else {
			config.BinaryData[key] = content
		}
	}
	return config
}
