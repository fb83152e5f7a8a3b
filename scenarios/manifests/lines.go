package manifests

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

var newline = []byte("\n")

// lineCounter turns rising offsets of a stream into lines.
type lineCounter struct {
	stream io.Reader
	line   int
	// unread holds the stream from offset on.
	offset int64
	unread bytes.Buffer
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.stream.Read(p)
	c.unread.Write(p[:n])
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	passed := c.unread.Next(int(max(0, offset-c.offset)))
	c.offset += int64(len(passed))
	c.line += bytes.Count(passed, newline)
	return c.line
}

func (c *lineCounter) lastContent() int64 {
	return c.offset + int64(len(bytes.TrimRight(c.unread.Bytes(), " \t\r\n")))
}

// lineWriter writes JSON whose values stand on the lines that they had in the
// user's file, so that an offset into it gives the line of an error.
type lineWriter struct {
	text []byte
	line int
}

func (w *lineWriter) moveTo(line int) {
	for ; w.line < line; w.line++ {
		w.text = append(w.text, '\n')
	}
}

// separate writes the comma before all but the first member or element.
func (w *lineWriter) separate() {
	if last := w.text[len(w.text)-1]; last != '{' && last != '[' {
		w.text = append(w.text, ',')
	}
}

// withoutLogs blanks the container logs that kubectl cluster-info dump prints
// between its lists.
type withoutLogs struct {
	lines   *bufio.Reader
	inLogs  bool
	pending []byte
	err     error
}

var (
	logsStart, logsEnd = []byte("==== START logs for "), []byte("==== END logs for ")
	lastWords          = []byte("Cluster info dumped to ")
)

func (w *withoutLogs) Read(p []byte) (n int, err error) {
	for n < len(p) && (len(w.pending) > 0 || w.err == nil) {
		if len(w.pending) == 0 {
			w.next()
		}
		copied := copy(p[n:], w.pending)
		n, w.pending = n+copied, w.pending[copied:]
	}
	if n > 0 {
		return n, nil
	}
	return 0, w.err
}

func (w *withoutLogs) next() {
	if w.pending, w.err = w.lines.ReadSlice('\n'); errors.Is(w.err, bufio.ErrBufferFull) {
		w.err = nil
	}
	if w.inLogs || bytes.HasPrefix(w.pending, logsStart) || bytes.HasPrefix(w.pending, lastWords) {
		w.inLogs = !bytes.Contains(w.pending, logsEnd)
		w.pending = w.pending[len(bytes.TrimSuffix(w.pending, newline)):]
	}
}
