package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/fleetsim/fleetsim/scenarios/manifests"
	"github.com/fleetsim/fleetsim/scenarios/source"
)

// mostPipedBytes is not under limits, because one pipe may serve many scenarios.
const mostPipedBytes source.Bytes = 128 << 20

// readPipes reads those of a flag's paths that can be read only once, so that every
// run sees the same.
func (a *app) readPipes(flag string, paths []string) (map[string][]byte, error) {
	piped := map[string][]byte{}
	for _, path := range paths {
		if _, done := piped[path]; done || !isPipe(path) {
			continue
		}
		var err error
		if piped[path], err = a.readPipe(path); err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, path, err)
		}
	}
	return piped, nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return path == manifests.Stdin || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func (a *app) readPipe(path string) ([]byte, error) {
	pipe, name := a.stdin, "standard input"
	if path != manifests.Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		pipe, name = file, "it"
	}
	tooLarge := fmt.Errorf("%s is over the limit of %v for a pipe; save it to a file, and name that", name, mostPipedBytes)
	text, err := io.ReadAll(source.Rationed(pipe, mostPipedBytes, tooLarge))
	if err == nil && len(bytes.TrimSpace(text)) == 0 {
		err = fmt.Errorf("%s is empty; did the command before the pipe fail?", name)
	}
	return text, err
}
