package realkube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Process is one component.
type Process struct {
	Name string
	// LogPath is the file that receives its output, until the cluster stops.
	LogPath string

	command *exec.Cmd
	exited  chan struct{}
}

func (c *Cluster) launch(name string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(c.dir, name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{Name: name, LogPath: log.Name(), command: exec.Command(filepath.Join(c.assets, name), args...), exited: make(chan struct{})}
	// With an empty environment, no component can find a cluster other than this one.
	p.command.Env, p.command.Stdout, p.command.Stderr = []string{}, log, log
	endWithParent(p.command)
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("starting %s from KUBEBUILDER_ASSETS: %w", name, err)
	}
	go func() {
		// Being killed is how it normally ends; awaitHealth reports an early exit.
		_ = p.command.Wait()
		close(p.exited)
	}()
	c.processes = append(c.processes, p)
	return p, nil
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *Process) awaitHealth(ctx context.Context, probe *http.Client, address string) error {
	const patience, logTail = 3 * time.Minute, 2000
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, false, func(ctx context.Context) (bool, error) {
		if !p.running() {
			return false, errors.New("it exited")
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return false, err
		}
		response, err := probe.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK, nil
	})
	if err != nil {
		log, _ := p.Log()
		return fmt.Errorf("%s did not become ready: %w; its log ends:\n%s", p.Name, err, log[max(0, len(log)-logTail):])
	}
	return nil
}

// Log is all that it has written so far.
func (p *Process) Log() (string, error) {
	content, err := os.ReadFile(p.LogPath)
	return string(content), err
}

// CPU is the user and system time that it has used so far.
func (p *Process) CPU() (time.Duration, error) {
	if p.running() {
		return runningCPU(p.command.Process.Pid)
	}
	return p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime(), nil
}

// Stop kills it and waits: nothing that it holds outlives the cluster. It is safe
// on a stopped process.
func (p *Process) Stop() {
	// The only error is that it has already ended.
	_ = p.command.Process.Kill()
	<-p.exited
}
