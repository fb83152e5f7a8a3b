package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/fleetsim/fleetsim/reports/output"
)

// windDown is how long a command gets to notice a signal. One that is reading its
// input does not, and is ended from outside.
const windDown = time.Second

// interruptible returns a context that ends with Ctrl-C and its like. A second
// signal changes nothing, as timeout(1) and shells deliver one signal twice.
func interruptible() context.Context {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		time.Sleep(windDown)
		output.Abandon()
		(&app{stderr: os.Stderr}).complain(ctx.Err())
		os.Exit(exitCode(ctx.Err()))
	}()
	return ctx
}
