package cli

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"drover/actions"
)

const (
	// Within repeatDelay, a second signal is the first one again: timeout(1) signals
	// the process and then its group.
	repeatDelay = 150 * time.Millisecond
	// blockedOutputTimeout is how long output may go unread after a signal.
	blockedOutputTimeout = time.Second
	// stopTimeout is how long anything but a run may take to end after a signal.
	stopTimeout = 15 * time.Second
	// abandonTimeout is how long the audit log gets before a forced end.
	abandonTimeout = time.Second
)

// signalWatcher ends a command's context at the first signal. It ends the process at
// the second, or when the command is stuck, as in a write to a full pipe.
type signalWatcher struct {
	signals  chan os.Signal
	ended    chan struct{} // closed when the command has returned
	executor atomic.Pointer[actions.Executor]
}

// watchSignals leaves alone a signal that was ignored at the start, as nohup arranges.
func watchSignals() (context.Context, *signalWatcher) {
	w := &signalWatcher{signals: make(chan os.Signal, 4), ended: make(chan struct{})}
	for _, sig := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) {
			signal.Notify(w.signals, sig)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case first := <-w.signals:
			cancel()
			w.awaitEnd(first)
		case <-w.ended:
			cancel()
		}
	}()
	return ctx, w
}

func (w *signalWatcher) close() {
	signal.Stop(w.signals)
	close(w.ended)
}

// catchHangUp catches SIGHUP even if it was ignored, for a command that is of no use
// without its terminal.
func (w *signalWatcher) catchHangUp() { signal.Notify(w.signals, syscall.SIGHUP) }

// auditBeforeExit has an executor's runs recorded before the process is ended by force.
func (w *signalWatcher) auditBeforeExit(executor *actions.Executor) { w.executor.Store(executor) }

// awaitEnd watches a command that has been told to stop.
func (w *signalWatcher) awaitEnd(first os.Signal) {
	signalledAt := time.Now()
	lastWritable := signalledAt
	lastRunning := signalledAt
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-w.ended:
			return
		case sig := <-w.signals:
			// A closed terminal sends several hang-ups, and none of them means "now".
			if sig != syscall.SIGHUP && time.Since(signalledAt) > repeatDelay {
				w.exitBy(sig)
			}
		case now := <-ticker.C:
			if !isBlocked(os.Stdout) && !isBlocked(os.Stderr) {
				lastWritable = now
			}
			if executor := w.executor.Load(); executor != nil && executor.IsRunning() {
				lastRunning = now
			} else if now.Sub(lastWritable) > blockedOutputTimeout || now.Sub(lastRunning) > stopTimeout {
				w.exitBy(first)
			}
		}
	}
}

// exitBy ends the process as the signal would have, had it not been caught.
func (w *signalWatcher) exitBy(sig os.Signal) {
	if executor := w.executor.Load(); executor != nil {
		recorded := make(chan struct{})
		go func() {
			executor.Abandon()
			close(recorded)
		}()
		select {
		case <-recorded:
		case <-time.After(abandonTimeout):
		}
	}
	signal.Reset(sig)
	raise(sig.(syscall.Signal))
	os.Exit(128 + int(sig.(syscall.Signal)))
}
