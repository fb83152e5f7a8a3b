package whatif

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/fleetsim/fleetsim/sim/record"
)

// HashInputs sums up all that the results depend on: every variant of the scenario,
// the content of its files, and purpose, which tells a sweep from a sizing.
func (p *Plan) HashInputs(purpose string) (string, error) {
	sum := sha256.New()
	release := p.Options.Apply
	fmt.Fprintf(sum, "%s %d %d %q %q\n", purpose, record.Model, p.Seeds, release.Namespace, release.Cluster)
	paths, seen := append([]string{}, release.Paths...), map[string]bool{}
	for _, e := range p.entries {
		text, err := e.Document.YAML()
		if err != nil {
			return "", err
		}
		fmt.Fprintf(sum, "%q\n", text)
		inputs, err := e.Document.Inputs()
		if err != nil {
			return "", err
		}
		for _, input := range inputs {
			if !seen[input.Resolved] {
				seen[input.Resolved], paths = true, append(paths, input.Resolved)
			}
		}
	}
	for _, path := range paths {
		if text, ok := release.Piped[path]; ok {
			fmt.Fprintf(sum, "%q\n", text)
		} else if err := hashPath(sum, path, 0); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

var manifestName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)

// hashPath takes from a folder what the reader of manifests would.
func hashPath(sum hash.Hash, path string, depth int) error {
	const deepest = 32 // links may form a loop
	entries, err := os.ReadDir(path)
	if err != nil && (depth == 0 || manifestName.MatchString(path)) {
		return hashFile(sum, path)
	}
	for _, entry := range entries {
		if entry.Name()[0] != '.' && depth < deepest {
			if err := hashPath(sum, filepath.Join(path, entry.Name()), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func hashFile(sum hash.Hash, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a pipe or a device, and a sweep reads its inputs more than once; save it to a file, or give it to --apply", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := io.Copy(sum, file)
	fmt.Fprintln(sum, size)
	return err
}
