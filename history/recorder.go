package history

import (
	"context"
	"sync"
	"time"

	"drover/cluster"
	"drover/crash"
	"drover/monitor"
	"drover/rules"
)

// Recorder writes a source's snapshots in the background, so that a slow or full disk
// holds nothing else up. Any goroutine may call its methods.
type Recorder struct {
	stop context.CancelFunc
	done chan struct{}

	mu       sync.Mutex
	findings []Finding
	err      error
}

// StartRecorder records from the first snapshot that is loaded until Close. A source that
// is a Recaller first gets what the folder knows, so that each recording passes it on.
func StartRecorder(source monitor.Source, dir string, limits Limits) *Recorder {
	ctx, stop := context.WithCancel(context.Background())
	r := &Recorder{stop: stop, done: make(chan struct{})}
	go func() {
		defer crash.Guard()
		defer close(r.done)
		if recaller, ok := source.(Recaller); ok {
			recall(ctx, recaller, dir, limits.MaxAge)
		}
		r.run(ctx, source, NewWriter(dir, limits))
	}()
	return r
}

func (r *Recorder) run(ctx context.Context, source monitor.Source, writer *Writer) {
	if awaitWhile(ctx, source, isLoading) != nil {
		return
	}
	started := time.Now()
	record := func() {
		snap := source.Latest()
		r.mu.Lock()
		findings := r.findings
		r.mu.Unlock()
		r.setErr(writer.Write(snap.ServerTime(time.Now()), time.Since(started), snap, findings))
	}
	ticker := time.NewTicker(Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		record()
		select {
		case <-ticker.C:
		case <-ctx.Done():
			record()
		}
	}
	if err := writer.Close(); err != nil {
		r.setErr(err)
	}
}

// awaitWhile waits for the first connection, and then for as long as the snapshot is current and isEarly.
func awaitWhile(ctx context.Context, source monitor.Source, isEarly func(*cluster.Snapshot) bool) error {
	snap := source.Latest()
	var err error
	for err == nil && (snap.Connection.State == cluster.Connecting || snap.Connection.IsCurrent() && isEarly(snap)) {
		snap, err = source.Next(ctx, snap)
	}
	return err
}

func lacksDetails(snap *cluster.Snapshot) bool { return len(snap.Loading) > 0 }

// isLoading reports whether the first details or readings are missing, without which a moment would mislead.
func isLoading(snap *cluster.Snapshot) bool { return lacksDetails(snap) || snap.HasPendingReads() }

// SetFindings gives the latest result of the rules, for the time bar.
func (r *Recorder) SetFindings(result rules.Result) {
	findings := FindingsOf(result)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.findings = findings
}

func (r *Recorder) setErr(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = err
}

// Err is why nothing is being recorded, or nil. The recorder keeps trying.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close records a last moment, and returns Err.
func (r *Recorder) Close() error {
	r.stop()
	<-r.done
	return r.Err()
}
