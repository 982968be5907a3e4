package cli

import (
	"context"
	"sync"
	"time"

	"drover/clock"
	"drover/crash"
	"drover/history"
	"drover/monitor"
	"drover/rules"
	"drover/tui"
)

// How old the recorded findings may get before the recording runs the rules itself.
const (
	maxFindingsAgeAfterChange = 2 * time.Second
	maxFindingsAge            = 12 * time.Second // an idle dashboard evaluates every 10 s
)

// recorderCloseTimeout keeps a disk that hangs from holding up the exit.
const recorderCloseTimeout = 2 * time.Second

// dashboardRecording records while the dashboard is open. It takes its findings from the
// dashboard's reports, since the rules are too costly to run twice. Those stop while a shell
// is open, and cover too little while one namespace is chosen; it then runs the rules itself.
type dashboardRecording struct {
	recorder *history.Recorder
	source   monitor.Source
	options  rules.Options

	mu         sync.Mutex
	reportedAt time.Time
	revision   uint64
}

// recordFor starts recording, and gives the dashboard its way into history. A failure is
// shown in the header, and stops nothing else.
func (h *historyFlags) recordFor(ctx context.Context, c *connection, dashboard *tui.Options) (stop func()) {
	if h.isOff {
		return func() {}
	}
	dir, err := h.folderToWrite(c)
	if err != nil {
		dashboard.RecordingErr = func() error { return err }
		return func() {}
	}
	r := &dashboardRecording{
		recorder: history.StartRecorder(dashboard.Source, dir, h.limits),
		source:   dashboard.Source,
		options:  dashboard.Rules,
	}
	dashboard.HistoryDir = dir
	dashboard.RecordingErr = r.recorder.Err
	dashboard.OnReport = r.takeReport
	ctx, cancel := context.WithCancel(ctx)
	go r.evaluateWhenOverdue(ctx)
	return func() {
		cancel()
		r.close()
	}
}

func (r *dashboardRecording) takeReport(report monitor.Report) {
	if report.Snapshot.Scope == "" {
		r.setFindings(report.Result, report.Snapshot.Revision)
	}
}

func (r *dashboardRecording) setFindings(result rules.Result, revision uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recorder.SetFindings(result)
	r.reportedAt = time.Now()
	r.revision = revision
}

func (r *dashboardRecording) isOverdue(revision uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	age := time.Since(r.reportedAt)
	return age > maxFindingsAge || age > maxFindingsAgeAfterChange && revision != r.revision
}

func (r *dashboardRecording) evaluateWhenOverdue(ctx context.Context) {
	defer crash.Guard()
	for clock.Sleep(ctx, history.Interval) == nil {
		snap := r.source.Latest().WithScope("")
		if r.isOverdue(snap.Revision) {
			r.setFindings(rules.Evaluate(snap, snap.ServerTime(time.Now()), r.options), snap.Revision)
		}
	}
}

func (r *dashboardRecording) close() {
	closed := make(chan struct{})
	go func() {
		defer crash.Guard()
		defer close(closed)
		_ = r.recorder.Close() // the header has shown any lasting failure
	}()
	select {
	case <-closed:
	case <-time.After(recorderCloseTimeout):
	}
}
