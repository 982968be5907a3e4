package logs

import (
	"context"
	"errors"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

const (
	retryInterval = 2 * time.Second
	// stdoutHistoryTimeout is how long stderr waits for the past of stdout. Logs
	// carry no times, so the two pasts cannot be interleaved, and the one that comes
	// last stays in view.
	stdoutHistoryTimeout = 500 * time.Millisecond
	// idleHeartbeats is how many of Nomad's heartbeats, a second apart, show that a
	// task has no more output for now.
	idleHeartbeats = 2
)

var errFullyRead = errors.New("the task has ended and its log is read")

// A taskReader reads the streams of one task.
type taskReader struct {
	follower  *Follower
	alloc     *cluster.Alloc // as first seen
	task      string
	label     string
	tailBytes int64

	// Under the follower's lock.
	openStreams int
	warning     string // why the log cannot be read
}

// start must be called under the follower's lock. A task joins late if it was not
// among those that the follower began with.
func (t *taskReader) start(ctx context.Context, joinsLate bool) {
	f := t.follower
	var previousHistory chan struct{}
	for i, stream := range f.choice.Streams {
		historyRead := make(chan struct{})
		r := &streamReader{
			taskReader:      t,
			source:          &cluster.LogSource{AllocID: t.alloc.ID, Stream: stream, Label: t.label},
			previousHistory: previousHistory,
			isHoldingPast:   f.choice.Tail != nil && !joinsLate,
			markAnswered: sync.OnceFunc(func() {
				f.update(func() { f.state.PendingStreams-- })
			}),
			markHistoryRead: sync.OnceFunc(func() {
				close(historyRead)
				if !joinsLate {
					f.update(f.countHistoryRead)
				}
			}),
		}
		previousHistory = historyRead
		if !joinsLate {
			f.pendingHistories++
		} else if i == 0 && t.label != "" {
			text := cluster.Clean("joined, on " + t.alloc.NodeName)
			f.buffer.add(cluster.LogLine{Source: r.source, Text: text, IsNotice: true})
		}
		t.openStreams++
		f.state.OpenStreams++
		f.state.PendingStreams++
		f.streamGoroutines.Go(func() {
			defer crash.Guard()
			r.run(ctx)
			r.finish()
		})
	}
}

// allocHasEnded reports whether the task will write no more.
func (t *taskReader) allocHasEnded() bool { return hasEnded(t.follower.snapshot().Alloc(t.alloc.ID)) }

// hasEnded is also true of nil, an allocation that Nomad has collected.
func hasEnded(a *cluster.Alloc) bool { return a == nil || a.IsTerminal() }

// A streamReader reads one stream, and again when it breaks.
type streamReader struct {
	*taskReader
	source   *cluster.LogSource
	splitter lineSplitter

	previousHistory <-chan struct{} // closed once the stream before it has its past
	markHistoryRead func()
	markAnswered    func()

	// Under Choice.Tail, the lines of the log's past wait here until all of it is read.
	isHoldingPast bool
	past          []string
	bytesRead     int64

	everReceived bool // a chunk has come, on any connection
	connected    bool // one has come on this connection
	emptyChunks  int  // in a row
}

func (r *streamReader) run(ctx context.Context) {
	for {
		ended := r.allocHasEnded()
		request := nomad.LogRequest{
			Alloc:  r.alloc,
			Task:   r.task,
			Stream: r.source.Stream,
			Tail:   r.tailBytes,
			Follow: !ended,
		}
		if r.everReceived {
			// Nomad's offsets do not allow resuming where a stream broke.
			request.Tail = 1
		}
		r.connected = false
		err := r.follower.source.Logs(ctx, request, func(chunk nomad.LogChunk) error { return r.receive(ctx, chunk) })
		r.addLines(r.splitter.flush())
		if r.everReceived {
			r.releasePast()
		}
		if ctx.Err() != nil || err == nil || errors.Is(err, errFullyRead) {
			return
		}
		r.follower.update(func() {
			r.warning = WhyUnreadable(r.follower.snap, r.alloc, "logs", err)
			r.follower.state.IsDenied = nomad.IsDenied(err)
		})
		r.markAnswered()
		if ended || nomad.IsDenied(err) || errors.Is(err, nomad.ErrCollected) {
			return
		}
		if clock.Sleep(ctx, retryInterval) != nil {
			return
		}
	}
}

// finish gives the stream's connection to a task that waits for one.
func (r *streamReader) finish() {
	r.markHistoryRead()
	r.markAnswered()
	r.follower.update(func() {
		r.openStreams--
		r.follower.state.OpenStreams--
	})
	r.follower.requestRescan()
}

func (r *streamReader) receive(ctx context.Context, chunk nomad.LogChunk) error {
	if !r.connected {
		r.beginConnection(ctx)
	}
	if chunk.StartsMidFile {
		r.splitter.midLine = true
		choice := r.follower.choice
		if choice.Tail == nil && !choice.FullHistory && r.label == "" && !r.everReceived {
			r.addRemark("earlier " + string(r.source.Stream) + " is not loaded: press H")
		}
	}
	r.addLines(r.splitter.write(chunk.Data))
	r.everReceived = true
	r.markAnswered()
	// A task that writes without a pause never sends a short chunk.
	r.bytesRead += int64(len(chunk.Data))
	if !chunk.HasMore || r.bytesRead >= r.tailBytes {
		r.releasePast()
		r.markHistoryRead()
	}
	if len(chunk.Data) > 0 {
		r.emptyChunks = 0
		return nil
	}
	r.emptyChunks++
	if r.emptyChunks < idleHeartbeats {
		return nil
	}
	r.addLines(r.splitter.flush())
	if r.allocHasEnded() {
		return errFullyRead // Nomad would keep the stream open for ever
	}
	return nil
}

func (r *streamReader) beginConnection(ctx context.Context) {
	r.connected = true
	r.emptyChunks = 0
	r.splitter = lineSplitter{}
	r.follower.update(func() { r.warning = "" })
	if r.everReceived {
		remark := "the connection broke: " + string(r.source.Stream) + " written meanwhile is missing"
		if r.follower.choice.Tail == nil {
			remark += "; press H to load it"
		}
		r.addRemark(remark)
	} else if r.previousHistory != nil {
		select {
		case <-ctx.Done():
		case <-r.previousHistory:
		case <-time.After(stdoutHistoryTimeout):
		}
	}
}

// releasePast adds those lines of the log's past that Choice.Tail keeps.
func (r *streamReader) releasePast() {
	if r.isHoldingPast {
		r.isHoldingPast = false
		r.addLines(r.follower.choice.Tail.keep(r.label, r.past))
		r.past = nil
	}
}

func (r *streamReader) addLines(lines []string) {
	if r.isHoldingPast {
		r.past = append(r.past, lines...)
		return
	}
	if len(lines) == 0 {
		return
	}
	r.follower.update(func() {
		for _, text := range lines {
			r.follower.buffer.add(cluster.LogLine{Source: r.source, Text: text})
		}
	})
}

// addRemark puts drover's own words among the task's lines.
func (r *streamReader) addRemark(text string) {
	r.follower.update(func() {
		r.follower.buffer.add(cluster.LogLine{Source: r.source, Text: text, IsNotice: true})
	})
}
