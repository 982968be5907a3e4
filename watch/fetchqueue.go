package watch

import (
	"slices"
	"time"
)

// detailKind is something that lists and events leave out, and a read by ID gives.
type detailKind uint8

// In the order they are fetched: the few that explain trouble come first.
const (
	allocDetails detailKind = iota
	taskStates
	serviceAlloc // whether a registration's allocation exists
	jobSpec
	nodeDetails
	detailKindCount
)

var detailNames = [detailKindCount]string{
	allocDetails: "allocation details",
	taskStates:   "task states",
	serviceAlloc: "service details",
	jobSpec:      "job specs",
	nodeDetails:  "node details",
}

func (k detailKind) String() string { return detailNames[k] }

// fetchKey identifies one read by ID.
type fetchKey struct {
	detail        detailKind
	id, namespace string
}

const (
	// A fetch that follows a change is usually over in milliseconds. Only one that
	// takes longer than this makes the snapshot incomplete.
	fetchGracePeriod   = 5 * time.Second
	fetchRetryInterval = 3 * time.Second
)

// fetchQueue holds the reads by ID that are needed, each once.
type fetchQueue struct {
	states  map[fetchKey]*fetchState
	waiting [detailKindCount][]fetchKey
	failed  []fetchKey // oldest first
	// isInitialLoad lasts from a session's first lists until what they left out is in.
	isInitialLoad bool
}

type fetchState struct {
	addedAt    time.Time
	isRunning  bool
	mustRepeat bool // it was added again while it ran
	err        error
	failedAt   time.Time
}

func (q *fetchQueue) has(key fetchKey) bool { return q.states[key] != nil }

// add asks for a fetch that begins after now.
func (q *fetchQueue) add(key fetchKey) {
	if state := q.states[key]; state != nil {
		state.mustRepeat = state.isRunning
	}
	q.addIfAbsent(key)
}

// addIfAbsent asks for a fetch, unless one is waiting or running.
func (q *fetchQueue) addIfAbsent(key fetchKey) {
	if q.has(key) {
		return
	}
	if q.states == nil {
		q.states = map[fetchKey]*fetchState{}
	}
	q.states[key] = &fetchState{addedAt: time.Now()}
	q.enqueue(key)
}

func (q *fetchQueue) enqueue(key fetchKey) {
	q.waiting[key.detail] = append(q.waiting[key.detail], key)
}

// restart queues every fetch afresh for a new session.
func (q *fetchQueue) restart() {
	unfinished := q.states
	*q = fetchQueue{isInitialLoad: true}
	for key := range unfinished {
		q.addIfAbsent(key)
	}
}

// startNext picks a fetch, and marks it as running.
func (q *fetchQueue) startNext() (fetchKey, bool) {
	for len(q.failed) > 0 && time.Since(q.states[q.failed[0]].failedAt) >= fetchRetryInterval {
		q.enqueue(q.failed[0])
		q.failed = q.failed[1:]
	}
	for detail, keys := range q.waiting {
		if len(keys) > 0 {
			q.waiting[detail] = keys[1:]
			q.states[keys[0]].isRunning = true
			return keys[0], true
		}
	}
	return fetchKey{}, false
}

// finish records how a fetch ended.
func (q *fetchQueue) finish(key fetchKey, err error) {
	state := q.states[key]
	if err != nil {
		*state = fetchState{addedAt: state.addedAt, err: err, failedAt: time.Now()}
		q.failed = append(q.failed, key)
		return
	}
	delete(q.states, key)
	if state.mustRepeat {
		q.addIfAbsent(key)
	}
}

// overdue names the kinds of detail that are slow in coming, and those that fail.
func (q *fetchQueue) overdue() (loading, failing []string) {
	var isSlow [detailKindCount]bool
	var errs [detailKindCount]error
	now := time.Now()
	for key, state := range q.states {
		if !q.isInitialLoad && now.Sub(state.addedAt) <= fetchGracePeriod {
			continue
		}
		if state.err != nil {
			errs[key.detail] = state.err
		} else {
			isSlow[key.detail] = true
		}
	}
	for detail := range detailKindCount {
		if isSlow[detail] {
			loading = append(loading, detail.String())
		}
		if errs[detail] != nil {
			failing = append(failing, "some "+detail.String()+" ("+errs[detail].Error()+")")
		}
	}
	return slices.Clip(loading), failing
}
