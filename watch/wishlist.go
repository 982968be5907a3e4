package watch

import (
	"slices"
	"time"
)

// wantKind is something that lists and events leave out.
type wantKind uint8

// In the order they are read: the few that explain trouble come first.
const (
	wantAlloc wantKind = iota
	wantTasks
	wantServiceOwner
	wantJob
	wantNode
	wantKinds
)

const taskStates = "task states"

func (k wantKind) String() string {
	return [wantKinds]string{"allocation details", taskStates, "service details", "job specs", "node details"}[k]
}

// want is one read by ID.
type want struct {
	kind          wantKind
	id, namespace string
}

const (
	// A read that follows a change is usually over in milliseconds. Only one that
	// takes longer than this makes the snapshot incomplete.
	lateAfter  = 5 * time.Second
	retryAfter = 3 * time.Second
)

// wishlist holds the reads that are wanted, each once.
type wishlist struct {
	wishes map[want]*wish
	queues [wantKinds][]want
	failed []want // oldest first
	// opening lasts from a session's first lists until what they left out is in.
	opening bool
}

type wish struct {
	since    time.Time
	running  bool
	again    bool // wanted anew while it ran
	failure  error
	failedAt time.Time
}

func (l *wishlist) has(w want) bool { return l.wishes[w] != nil }

// add asks for a read that begins after now.
func (l *wishlist) add(w want) {
	if known := l.wishes[w]; known != nil {
		known.again = known.running
	}
	l.ensure(w)
}

// ensure asks for a read, unless one is under way.
func (l *wishlist) ensure(w want) {
	if l.has(w) {
		return
	}
	if l.wishes == nil {
		l.wishes = map[want]*wish{}
	}
	l.wishes[w] = &wish{since: time.Now()}
	l.enqueue(w)
}

func (l *wishlist) enqueue(w want) { l.queues[w.kind] = append(l.queues[w.kind], w) }

// restart queues every read afresh for a new session.
func (l *wishlist) restart() {
	wishes := l.wishes
	*l = wishlist{opening: true}
	for w := range wishes {
		l.ensure(w)
	}
}

// next picks a read to start.
func (l *wishlist) next() (want, bool) {
	for len(l.failed) > 0 && time.Since(l.wishes[l.failed[0]].failedAt) >= retryAfter {
		l.enqueue(l.failed[0])
		l.failed = l.failed[1:]
	}
	for kind, queue := range l.queues {
		if len(queue) > 0 {
			l.queues[kind] = queue[1:]
			l.wishes[queue[0]].running = true
			return queue[0], true
		}
	}
	return want{}, false
}

// finish records how a read ended.
func (l *wishlist) finish(w want, err error) {
	state := l.wishes[w]
	if err != nil {
		*state = wish{since: state.since, failure: err, failedAt: time.Now()}
		l.failed = append(l.failed, w)
		return
	}
	delete(l.wishes, w)
	if state.again {
		l.ensure(w)
	}
}

// outstanding names the kinds of read that are slow in coming, and those that fail.
func (l *wishlist) outstanding() (loading, unread []string) {
	var slow [wantKinds]bool
	var failure [wantKinds]error
	now := time.Now()
	for w, state := range l.wishes {
		late := l.opening || now.Sub(state.since) > lateAfter
		if state.failure != nil && late {
			failure[w.kind] = state.failure
		} else if late {
			slow[w.kind] = true
		}
	}
	for kind := range wantKinds {
		if slow[kind] {
			loading = append(loading, kind.String())
		}
		if failure[kind] != nil {
			unread = append(unread, "some "+kind.String()+" ("+failure[kind].Error()+")")
		}
	}
	return slices.Clip(loading), unread
}
