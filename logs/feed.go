package logs

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

const (
	logRetry = 2 * time.Second
	// stdoutLead is how long stderr waits for the past of stdout. State carry no
	// times, so the two pasts cannot be interleaved, and the last one is in view.
	stdoutLead = 500 * time.Millisecond
	// quietBeats is how many of Nomad's heartbeats, a second apart, show that a
	// task has nothing more to say for now.
	quietBeats = 2
)

// A logFeed reads the streams of one task.
type logFeed struct {
	follower    *Follower
	alloc       *cluster.Alloc // as first seen
	task, label string
	tail        int64

	// Under the follower's lock.
	open    int
	trouble string
}

// start must be called under the follower's lock.
func (d *logFeed) start(ctx context.Context, readers *sync.WaitGroup, late bool) {
	f := d.follower
	var turn chan struct{}
	for i, stream := range f.choice.Streams {
		r := &logReader{logFeed: d, source: &cluster.LogSource{AllocID: d.alloc.ID, Stream: stream, Label: d.label}, after: turn}
		read := make(chan struct{})
		turn, r.pastRead = read, sync.OnceFunc(func() {
			if close(read); !late {
				f.update(f.endOfHistory)
			}
		})
		if !late {
			f.pasts++
		}
		r.answered = sync.OnceFunc(func() { f.update(func() { f.state.Pending-- }) })
		if late && i == 0 && d.label != "" {
			f.buffer.add(cluster.LogLine{Source: r.source, Text: cluster.Clean("joined, on " + d.alloc.NodeName), Remark: true})
		}
		d.open++
		f.state.Open++
		f.state.Pending++
		readers.Go(func() {
			defer crash.Guard()
			r.run(ctx)
			r.pastRead()
			r.answered()
			f.update(func() { d.open--; f.state.Open-- })
			f.replan()
		})
	}
}

// over reports whether the task will write no more.
func (d *logFeed) over() bool {
	a := d.follower.latest().Alloc(d.alloc.ID)
	return a == nil || a.Terminal()
}

// A logReader reads one stream, and again when it breaks.
type logReader struct {
	*logFeed
	source *cluster.LogSource
	lines  splitter

	after              <-chan struct{} // closed once the stream before it has its past
	pastRead, answered func()
	heard              bool // on any connection
	connected          bool // on this one
	quiet              int
}

var errDrained = errors.New("the task has ended and its log is read")

func (r *logReader) run(ctx context.Context) {
	for {
		over := r.over()
		request := nomad.LogRequest{Alloc: r.alloc, Task: r.task, Stream: r.source.Stream, Tail: r.tail, Follow: !over}
		if r.heard {
			// Nomad's offsets do not allow resuming where a stream broke.
			request.Tail = 1
		}
		r.connected = false
		err := r.follower.client.Logs(ctx, request, func(chunk nomad.LogChunk) error { return r.receive(ctx, chunk) })
		r.add(false, r.lines.flush()...)
		if ctx.Err() != nil || err == nil || errors.Is(err, errDrained) {
			return
		}
		r.follower.update(func() { r.trouble = Unreadable(r.follower.snap, r.alloc, "logs", err) })
		r.answered()
		if over || nomad.IsDenied(err) || errors.Is(err, nomad.ErrCollected) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(logRetry):
		}
	}
}

func (r *logReader) receive(ctx context.Context, chunk nomad.LogChunk) error {
	if !r.connected {
		r.begin(ctx)
	}
	if chunk.MidFile {
		if r.lines.midLine = true; !r.follower.choice.History && r.label == "" && !r.heard {
			r.add(true, "earlier "+string(r.source.Stream)+" is not loaded: press H")
		}
	}
	r.add(false, r.lines.write(chunk.Data)...)
	r.heard = true
	r.answered()
	if !chunk.Full {
		r.pastRead()
	}
	if r.quiet++; len(chunk.Data) > 0 {
		r.quiet = 0
	}
	if r.quiet < quietBeats {
		return nil
	}
	r.add(false, r.lines.flush()...)
	if r.over() {
		return errDrained // Nomad would keep the stream open for ever
	}
	return nil
}

func (r *logReader) begin(ctx context.Context) {
	r.connected, r.quiet, r.lines = true, 0, splitter{}
	r.follower.update(func() { r.trouble = "" })
	if r.heard {
		r.add(true, "the connection broke: "+string(r.source.Stream)+" written meanwhile is missing; press H to load it")
	} else if r.after != nil {
		select {
		case <-ctx.Done():
		case <-r.after:
		case <-time.After(stdoutLead):
		}
	}
}

func (r *logReader) add(remark bool, lines ...string) {
	if len(lines) == 0 {
		return
	}
	r.follower.update(func() {
		for _, text := range lines {
			r.follower.buffer.add(cluster.LogLine{Source: r.source, Text: text, Remark: remark})
		}
	})
}

// Unreadable says in a sentence why something cannot be had from an
// allocation's node.
func Unreadable(snap *cluster.Snapshot, a *cluster.Alloc, what string, err error) string {
	switch node := snap.Node(a.NodeID); {
	case nomad.IsDenied(err) && what == "logs":
		return "This token may not read logs: it lacks read-logs in namespace " + a.Namespace + "."
	case errors.Is(err, nomad.ErrCollected):
		return "Nomad has garbage-collected this allocation, so its " + what + " are gone."
	case node.Down():
		return "Node " + a.NodeName + " is " + string(node.Status) + ", and only it has the " + what + "."
	case errors.Is(err, nomad.ErrNodeUnreachable):
		return "The servers cannot reach node " + a.NodeName + ", and only it has the " + what + "."
	}
	return "Cannot read the " + what + ": " + err.Error()
}

// LastLines reads the last n lines of a log that are not blank.
func LastLines(ctx context.Context, client *nomad.Client, a *cluster.Alloc, task string, stream cluster.Stream, n int) ([]string, error) {
	const tail = 8 << 10
	var split splitter
	var lines []string
	keep := func(more []string) {
		lines = append(lines, slices.DeleteFunc(more, func(line string) bool { return strings.TrimSpace(line) == "" })...)
		lines = lines[max(len(lines)-n, 0):]
	}
	err := client.Logs(ctx, nomad.LogRequest{Alloc: a, Task: task, Stream: stream, Tail: tail}, func(chunk nomad.LogChunk) error {
		split.midLine = split.midLine || chunk.MidFile
		keep(split.write(chunk.Data))
		return nil
	})
	keep(split.flush())
	return lines, err
}
