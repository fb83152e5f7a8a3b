//go:build browser

// Package browsertest opens the report of every example in a real browser.
package browsertest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetsim/fleetsim/cmd/simulate/cli"
	"github.com/fleetsim/fleetsim/scenarios/examples"
	"github.com/fleetsim/fleetsim/sim"
)

const patience = 2 * time.Minute

func TestReportsOfTheExamples(t *testing.T) {
	allocator, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	defer stop()
	browser, closeBrowser := chromedp.NewContext(allocator)
	defer closeBrowser()
	require.NoError(t, chromedp.Do(browser), "this needs Chromium or Chrome on PATH")

	for _, example := range examples.All() {
		t.Run(example.Name, func(t *testing.T) {
			url, heard := writeReport(t, example), &listener{}
			tab, closeTab := chromedp.NewContext(browser, chromedp.WithListener(heard.note))
			defer closeTab()
			tab, cancel := context.WithTimeout(tab, patience)
			defer cancel()
			require.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(1100, 900), chromedp.Navigate(url)))
			screenshot(tab, t, example.Name)
			useFigureTable(tab, t)
			useOnAPhone(tab, t)
			screenshot(tab, t, example.Name+"-phone")
			assert.Equal(t, []string{"request for " + url}, heard.all(), "the page is all that may be heard of")
		})
	}
}

func writeReport(t *testing.T, example examples.Example) (url string) {
	dir := t.TempDir()
	scenario := filepath.Join(dir, "scenario.yaml")
	require.NoError(t, os.WriteFile(scenario, example.Text, 0o644))
	require.Zero(t, cli.Execute(t.Context(), sim.Options{}, []string{"run", scenario, "--out", dir}, nil, io.Discard, os.Stderr))
	pages, _ := filepath.Glob(filepath.Join(dir, "*", "report.html")) // a matrix has a folder a run
	return "file://" + append(pages, filepath.Join(dir, "report.html"))[0]
}

// listener collects console messages, exceptions and requests.
type listener struct {
	mutex sync.Mutex
	heard []string
}

func (l *listener) note(event any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		l.heard = append(l.heard, "exception: "+e.ExceptionDetails.Text)
	case *runtime.EventConsoleAPICalled:
		l.heard = append(l.heard, "console."+string(e.Type))
	case *log.EventEntryAdded:
		l.heard = append(l.heard, e.Entry.Text)
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			l.heard = append(l.heard, "request for "+e.Request.URL)
		}
	}
}

func (l *listener) all() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.heard
}

func evaluate[T any](tab context.Context, t *testing.T, expression string) T {
	value, err := chromedp.Run(tab, chromedp.Evaluate[T](expression))
	require.NoError(t, err)
	return value
}

func useFigureTable(tab context.Context, t *testing.T) {
	const visible = `[...document.querySelectorAll("#figures tbody tr:not([hidden])")].map(row => row.cells[0].textContent)`
	require.NoError(t, chromedp.Do(tab, chromedp.SendKeys("#figures input", "pods.wait")))
	filtered := evaluate[[]string](tab, t, visible)
	require.Subset(t, filtered, []string{"pods.waitSeconds.max", "pods.waitSeconds.p50", "pods.waitSeconds.p99"})
	assert.NotContains(t, filtered, "pods.pending")

	byName := chromedp.Click("#figures th:first-child button")
	require.NoError(t, chromedp.Do(tab, byName, byName))
	assert.Equal(t, "pods.waitSeconds.p99", evaluate[[]string](tab, t, visible)[0])

	require.NoError(t, chromedp.Do(tab, chromedp.Click("#timeline figure:first-of-type .plot")))
	assert.Regexp(t, `^values at \d`, evaluate[string](tab, t, `document.querySelector(".readout").textContent`))
}

func useOnAPhone(tab context.Context, t *testing.T) {
	const width = 390
	require.NoError(t, chromedp.Do(tab, chromedp.EmulateViewport(width, 800)))
	_, err := chromedp.Call(tab, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
	require.NoError(t, err)
	assert.LessOrEqual(t, evaluate[int](tab, t, "document.documentElement.scrollWidth"), width, "the page must not scroll sideways")
}

func screenshot(tab context.Context, t *testing.T, name string) {
	dir := os.Getenv("SCREENSHOTS")
	if dir == "" {
		return
	}
	picture, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o644))
}
