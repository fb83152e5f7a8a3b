package reports

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fleetsim/fleetsim/sim/record"
)

// UTF8 follows a byte-order mark, which an editor or PowerShell may add to a stored result.
func UTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// CheckVersion refuses a stored report or baseline that is not JSON, or that a
// newer release wrote.
func CheckVersion(file string, content []byte) error {
	var header struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(content, &header)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not valid JSON: %w", file, 1+bytes.Count(content[:syntax.Offset], []byte("\n")), err)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s is not a file of Fleetsim's: %w", file, err)
	case header.Version > record.Version:
		return fmt.Errorf("%s is version %d, newer than the version %d that this release reads; upgrade Fleetsim", file, header.Version, record.Version)
	}
	return nil
}
