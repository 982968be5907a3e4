// Package logs follows the logs of tasks, one or several merged, into a bounded buffer.
package logs

import (
	"cmp"
	"context"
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

// Source reads one log, as *nomad.Client does.
type Source interface {
	Logs(ctx context.Context, request nomad.LogRequest, deliver func(nomad.LogChunk) error) error
}

// State is what a follower has read. It never changes.
type State struct {
	DroppedLines int // those before the first, which no longer fit
	Lines        []cluster.LogLine

	Tasks        int      // how many are chosen
	TasksLeftOut int      // how many of those wait for a connection
	TaskNames    []string // of every task there is to choose from

	OpenStreams     int
	PendingStreams  int // open ones that have yet to answer
	RetryingStreams int // open ones that broke
	// Warnings say why logs are missing, a sentence for each reason.
	Warnings []string
	// IsDenied means that the token may not read a log.
	IsDenied bool
	// HasEnded means that the one allocation chosen has ended, and its logs are read.
	HasEnded bool

	version int
}

// A Follower reads the logs of some tasks into one bounded buffer.
type Follower struct {
	source           Source
	choice           Choice
	rescan           chan struct{} // asks for another look at which tasks to read
	done             chan struct{}
	streamGoroutines sync.WaitGroup

	mu                sync.Mutex
	snap              *cluster.Snapshot
	buffer            lineBuffer
	readers           map[taskKey]*taskReader
	state             State  // its counts and version
	notStartedWarning string // why some tasks have no reader
	pendingHistories  int    // of the first streams, those whose past has yet to arrive
	changed           chan struct{}
}

type taskKey struct{ allocID, task string }

// Follow reads logs until ctx ends. Call SetSnapshot with each new snapshot.
func Follow(ctx context.Context, source Source, snap *cluster.Snapshot, choice Choice) *Follower {
	f := &Follower{
		source:  source,
		choice:  choice,
		snap:    snap,
		readers: map[taskKey]*taskReader{},
		rescan:  make(chan struct{}, 1),
		done:    make(chan struct{}),
		changed: make(chan struct{}),
	}
	go f.run(ctx)
	return f
}

func (f *Follower) run(ctx context.Context) {
	defer crash.Guard()
	defer close(f.done)
	defer f.streamGoroutines.Wait()
	joinsLate := false
	for {
		f.startReaders(ctx, joinsLate)
		joinsLate = true
		select {
		case <-ctx.Done():
			return
		case <-f.rescan:
		}
	}
}

// SetSnapshot tells the follower which tasks have started and ended. It never waits.
func (f *Follower) SetSnapshot(snap *cluster.Snapshot) {
	f.mu.Lock()
	f.snap = snap
	f.mu.Unlock()
	f.requestRescan()
}

// Next waits until there is something newer than previous, which may be nil.
func (f *Follower) Next(ctx context.Context, previous *State) (*State, error) {
	for {
		f.mu.Lock()
		if f.state.version > 0 && (previous == nil || previous.version != f.state.version) {
			defer f.mu.Unlock()
			return f.copyState(), nil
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

func (f *Follower) requestRescan() {
	select {
	case f.rescan <- struct{}{}:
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

func (f *Follower) snapshot() *cluster.Snapshot {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snap
}

// copyState must be called under the lock.
func (f *Follower) copyState() *State {
	state := f.state
	state.DroppedLines = f.buffer.dropped
	state.Lines = slices.Clip(f.buffer.lines)
	labelsByWarning := map[string][]string{}
	for _, reader := range f.readers {
		if reader.warning != "" {
			labelsByWarning[reader.warning] = append(labelsByWarning[reader.warning], reader.label)
			state.RetryingStreams += reader.openStreams
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(labelsByWarning)) {
		state.Warnings = append(state.Warnings, prefixLabels(labelsByWarning[warning], warning))
	}
	if f.notStartedWarning != "" {
		state.Warnings = append(state.Warnings, f.notStartedWarning)
	}
	return &state
}

// countHistoryRead must be called under the lock. After the last stream's past,
// it warns that old errors may stand below newer lines.
func (f *Follower) countHistoryRead() {
	f.pendingHistories--
	if f.pendingHistories > 0 {
		return
	}
	lines := f.buffer.lines
	severalSources := slices.ContainsFunc(lines, func(l cluster.LogLine) bool { return l.Source != lines[0].Source })
	if severalSources {
		const remark = "the history above is log by log, not in time order"
		f.buffer.add(cluster.LogLine{Source: &cluster.LogSource{}, Text: remark, IsNotice: true})
	}
}

// chosenTasks is what a choice amounts to in one snapshot.
type chosenTasks struct {
	started          []*taskReader // not running yet
	notStartedLabels []string
	whyNotStarted    string   // for the first of them
	allNames         []string // chosen or not
}

func (f *Follower) findTasks(snap *cluster.Snapshot) chosenTasks {
	var found chosenTasks
	for _, a := range f.choice.Allocs(snap) {
		for _, name := range snap.TaskNames(a) {
			if !slices.Contains(found.allNames, name) {
				found.allNames = append(found.allNames, name)
			}
		}
		for _, name := range f.tasksToRead(snap, a) {
			label := f.choice.label(snap, a, name)
			if task, _ := a.Task(name); task.HasStarted() {
				found.started = append(found.started, &taskReader{follower: f, alloc: a, task: name, label: label})
				continue
			}
			found.notStartedLabels = append(found.notStartedLabels, label)
			found.whyNotStarted = cmp.Or(found.whyNotStarted, whyNotStarted(a, name))
		}
	}
	return found
}

// startReaders starts one for each task that has output and no reader yet, as far
// as the connections go.
func (f *Follower) startReaders(ctx context.Context, joinsLate bool) {
	snap := f.snapshot()
	tasks := f.findTasks(snap)
	streamsPerTask := len(f.choice.Streams)
	f.update(func() {
		f.state.Tasks = len(tasks.started) + len(tasks.notStartedLabels)
		f.state.TaskNames = tasks.allNames
		f.state.TasksLeftOut = 0
		f.notStartedWarning = ""
		if len(tasks.notStartedLabels) > 0 {
			f.notStartedWarning = prefixLabels(tasks.notStartedLabels, tasks.whyNotStarted)
		}
		maps.DeleteFunc(f.readers, func(key taskKey, reader *taskReader) bool {
			return reader.openStreams == 0 && snap.Alloc(key.allocID) == nil
		})
		for _, reader := range tasks.started {
			key := taskKey{allocID: reader.alloc.ID, task: reader.task}
			if f.readers[key] != nil {
				continue
			}
			if f.state.OpenStreams+streamsPerTask > MaxStreams {
				f.state.TasksLeftOut++
				continue
			}
			reader.tailBytes = f.choice.tailBytes(len(tasks.started) * streamsPerTask)
			f.readers[key] = reader
			reader.start(ctx, joinsLate)
		}
		if id, isSingle := f.choice.SingleAlloc(); isSingle {
			f.state.HasEnded = f.state.OpenStreams == 0 && hasEnded(snap.Alloc(id))
		}
	})
}

// tasksToRead keeps to the task that an allocation was first read for, although
// another may have failed since.
func (f *Follower) tasksToRead(snap *cluster.Snapshot, a *cluster.Alloc) []string {
	names := f.choice.tasks(snap, a)
	if f.choice.AllTasks || f.choice.Task != "" {
		return names
	}
	group, _ := snap.SpecOf(a)
	for _, t := range a.Tasks {
		// Only this goroutine writes to the map, so it needs no lock here.
		beingRead := f.readers[taskKey{allocID: a.ID, task: t.Name}] != nil
		spec, _ := group.Task(t.Name)
		if beingRead && spec.Role >= cluster.RoleMain {
			return []string{t.Name}
		}
	}
	return names
}
