// Package logs follows the logs of tasks, one or several merged, into a bounded buffer.
package logs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// MaxStreams is how many logs are read at once. Each takes a connection, and
// an agent allows 100 for all the operators behind one address.
const MaxStreams = 12

// State is what a follower has read. It never changes.
type State struct {
	Dropped int // lines before the first, which no longer fit
	Lines   []cluster.LogLine
	// Tasks counts the tasks chosen, and LeftOut those that wait for a connection.
	Tasks, LeftOut int
	TaskNames      []string // of every task there is to choose from
	// Open counts the streams being read. Pending ones are yet to answer, and
	// Broken ones are being tried again.
	Open, Pending, Broken int
	// Trouble says why logs are missing, a sentence for each reason.
	Trouble []string

	version int
}

// A Follower reads the logs of some tasks into one bounded buffer.
type Follower struct {
	client *nomad.Client
	choice Choice
	wake   chan struct{}
	done   chan struct{}

	mu      sync.Mutex
	snap    *cluster.Snapshot
	buffer  logBuffer
	feeds   map[logFeedKey]*logFeed
	state   State    // its counts and version
	waiting []string // why tasks have no feed
	pasts   int      // streams of the first plan whose history has yet to arrive
	changed chan struct{}
}

type logFeedKey struct{ allocID, task string }

// Follow reads logs until ctx ends. Call Track with each new snapshot.
func Follow(ctx context.Context, client *nomad.Client, snap *cluster.Snapshot, choice Choice) *Follower {
	f := &Follower{
		client: client, choice: choice, snap: snap, feeds: map[logFeedKey]*logFeed{},
		wake: make(chan struct{}, 1), done: make(chan struct{}), changed: make(chan struct{}),
	}
	go func() {
		defer crash.Guard()
		defer close(f.done)
		var readers sync.WaitGroup
		defer readers.Wait()
		for first := true; ; first = false {
			f.plan(ctx, &readers, first)
			select {
			case <-ctx.Done():
				return
			case <-f.wake:
			}
		}
	}()
	return f
}

// Track tells the follower which tasks have started and ended. It never waits.
func (f *Follower) Track(snap *cluster.Snapshot) {
	f.mu.Lock()
	f.snap = snap
	f.mu.Unlock()
	f.replan()
}

// Next waits until there is something newer than prev, which may be nil.
func (f *Follower) Next(ctx context.Context, prev *State) (*State, error) {
	for {
		f.mu.Lock()
		if f.state.version > 0 && (prev == nil || prev.version != f.state.version) {
			defer f.mu.Unlock()
			return f.logs(), nil
		}
		changed := f.changed
		f.mu.Unlock()
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		}
	}
}

// Wait returns once the follower's context has ended and its connections are closed.
func (f *Follower) Wait() { <-f.done }

func (f *Follower) replan() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// update makes a change under the lock and wakes Next.
func (f *Follower) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.state.version++
	close(f.changed)
	f.changed = make(chan struct{})
}

func (f *Follower) latest() *cluster.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snap
}

func (f *Follower) logs() *State {
	logs := f.state
	logs.Dropped, logs.Lines = f.buffer.first, slices.Clip(f.buffer.lines)
	labels := map[string][]string{}
	for _, feed := range f.feeds {
		if feed.trouble != "" {
			labels[feed.trouble] = append(labels[feed.trouble], feed.label)
			logs.Broken += feed.open
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(labels)) {
		logs.Trouble = append(logs.Trouble, blame(labels[reason], reason))
	}
	logs.Trouble = append(logs.Trouble, f.waiting...)
	return &logs
}

// endOfHistory warns, under the lock, that old errors may stand below newer lines.
func (f *Follower) endOfHistory() {
	if f.pasts--; f.pasts == 0 && slices.ContainsFunc(f.buffer.lines, func(l cluster.LogLine) bool { return l.Source != f.buffer.lines[0].Source }) {
		f.buffer.add(cluster.LogLine{Source: &cluster.LogSource{}, Text: "the history above is log by log, not in time order", Remark: true})
	}
}

// blame puts in front of a reason whose it is.
func blame(labels []string, reason string) string {
	switch first := slices.Min(labels); {
	case first == "":
		return reason
	case len(labels) == 1:
		return first + ": " + reason
	default:
		return fmt.Sprintf("%s and %d more: %s", first, len(labels)-1, reason)
	}
}

// plan starts a feed for each task that has output and no feed yet, as far as
// the connections go.
func (f *Follower) plan(ctx context.Context, readers *sync.WaitGroup, first bool) {
	snap := f.latest()
	var ready []*logFeed
	var waiting, names []string
	var whyWaiting string
	for _, a := range f.choice.Allocs(snap) {
		for _, name := range snap.TaskNames(a) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		for _, name := range f.tasksOf(snap, a) {
			if task, _ := a.Task(name); task.Started() {
				ready = append(ready, &logFeed{follower: f, alloc: a, task: name, label: f.choice.label(snap, a, name)})
			} else {
				waiting, whyWaiting = append(waiting, f.choice.label(snap, a, name)), cmp.Or(whyWaiting, notStarted(a, name))
			}
		}
	}
	streams := len(f.choice.Streams)
	f.update(func() {
		f.state.Tasks, f.state.LeftOut, f.state.TaskNames, f.waiting = len(ready)+len(waiting), 0, names, nil
		if len(waiting) > 0 {
			f.waiting = []string{blame(waiting, whyWaiting)}
		}
		maps.DeleteFunc(f.feeds, func(key logFeedKey, d *logFeed) bool { return d.open == 0 && snap.Alloc(key.allocID) == nil })
		for _, d := range ready {
			switch key := (logFeedKey{d.alloc.ID, d.task}); {
			case f.feeds[key] != nil:
			case f.state.Open+streams > MaxStreams:
				f.state.LeftOut++
			default:
				f.feeds[key], d.tail = d, f.choice.tail(len(ready)*streams)
				d.start(ctx, readers, !first)
			}
		}
	})
}

// tasksOf keeps to the task that an allocation was first read for, although
// another may since have become more telling.
func (f *Follower) tasksOf(snap *cluster.Snapshot, a *cluster.Alloc) []string {
	names := f.choice.tasks(snap, a)
	if f.choice.AllTasks || f.choice.Task != "" {
		return names
	}
	spec, _ := snap.SpecOf(a)
	for _, t := range a.Tasks {
		// Only plan writes to the map, so it needs no lock here.
		if s, _ := spec.Task(t.Name); f.feeds[logFeedKey{a.ID, t.Name}] != nil && s.Role >= cluster.RoleMain {
			return []string{t.Name}
		}
	}
	return names
}

// notStarted explains why a task has no logs yet.
func notStarted(a *cluster.Alloc, name string) string {
	if !a.TasksKnown {
		return "drover is still loading its tasks."
	}
	if a.Terminal() {
		return "Task " + name + " never started, so it has no logs." + lastWord(a, name)
	}
	return "Task " + name + " has not started, so it has no logs yet." + lastWord(a, name)
}

func lastWord(a *cluster.Alloc, name string) string {
	task, _ := a.Task(name)
	if failure, failed := task.LastFailure(); failed {
		return " Nomad says: " + failure.Event.Message
	}
	if n := len(task.Events); n > 0 && task.Events[n-1].Type != cluster.TaskReceived {
		return " Nomad says: " + task.Events[n-1].Message
	}
	return ""
}
