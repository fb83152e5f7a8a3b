package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/fleetsim/fleetsim/sim/record"
)

// progress draws a bar on a terminal once the work has taken a while. Elsewhere
// it is silent. It may be used from several goroutines.
type progress struct {
	mutex    sync.Mutex
	terminal io.Writer
	next     time.Time
	drawn    bool
}

const (
	progressDelay  = 500 * time.Millisecond
	progressPeriod = 100 * time.Millisecond
	progressWidth  = 30
	clearLine      = "\r\x1b[K"
)

func (a *app) progress() *progress {
	p := &progress{next: time.Now().Add(progressDelay)}
	if file, ok := a.stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.terminal = file
	}
	return p
}

// show draws the share that is done, from 0 to 1, with a few words after it.
func (p *progress) show(done float64, label string) {
	if p.terminal == nil {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if now := time.Now(); now.After(p.next) {
		p.next, p.drawn = now.Add(progressPeriod), true
		filled := min(progressWidth, max(0, int(done*progressWidth)))
		fmt.Fprintf(p.terminal, "%s[%-*s] %3.0f%% %s", clearLine, progressWidth, strings.Repeat("=", filled), 100*done, label)
	}
}

// clear removes the bar. Call it before writing anything else.
func (p *progress) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.drawn {
		p.drawn = false
		fmt.Fprint(p.terminal, clearLine)
	}
}

// follow is the OnProgress of a single run.
func (p *progress) follow(elapsed, end time.Duration) {
	p.show(float64(elapsed)/float64(max(1, end)), record.FormatSeconds(elapsed.Truncate(time.Second).Seconds())+" simulated")
}

// count shows the progress of several runs.
func (p *progress) count(done, total int) {
	p.show(float64(done)/float64(total), fmt.Sprintf("%d of %d runs", done, total))
}
