// Package source is what every reader of users' files shares: positions for
// errors, text decoding, and suggestions for mistyped names.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Pos is a place in a file. A Line of 0 means the file as a whole.
type Pos struct {
	File string
	Line int
}

// String is FILE:LINE, with the file as the user named it.
func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Short is String without the folder. Reports use it, as they must not depend on
// where the files are.
func (p Pos) Short() string {
	if p.Line > 0 || filepath.IsAbs(p.File) {
		p.File = filepath.Base(p.File)
	}
	return p.String()
}

// Errorf returns an Error at this position.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Err: fmt.Errorf(format, args...)}
}

// Wrap gives err this position, unless it is nil or has one.
func (p Pos) Wrap(err error) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w", failed.Path, failed.Err)
	}
	return &Error{Pos: p, Err: err}
}

// Error is bad input, and where it is.
type Error struct {
	Pos Pos
	Err error
}

func (e *Error) Error() string {
	if e.Pos.File == "" {
		return e.Err.Error()
	}
	return e.Pos.String() + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// UTF8 follows a byte-order mark, if r has one, and drops it.
func UTF8(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
