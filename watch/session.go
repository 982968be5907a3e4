package watch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"drover/cluster"
	"drover/crash"
)

// inboxSize bounds the events that wait while the first lists are read.
const inboxSize = 50_000

// Why a session ends, other than a failed request.
var (
	errInboxFull       = errors.New("events came faster than drover could apply them")
	errAccessChanged   = errors.New("the readable namespaces changed")
	errIndexFell       = errors.New("the cluster went back to an earlier state")
	errStreamStalled   = errors.New("the event stream stopped delivering")
	errStreamAvailable = errors.New("returning to the event stream")
)

// session is one connection to the cluster, from its first lists to its first
// failure. Other goroutines do the waiting, and hand what they learn to the
// mirror's goroutine as functions to run.
type session struct {
	*Mirror
	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	inbox   chan func()

	readsOnce    bool // read everything one time, and follow nothing
	isLeaderless bool // see readWithoutLeader

	access         cluster.Access
	tables         []*tableSync // of the kinds that the token can read
	isStreaming    bool
	pollReason     string
	streamIndex    uint64    // the highest index that the stream has delivered
	connectedAt    time.Time // when the first lists were applied
	confirmedAt    time.Time // when the mirror was last known to be right
	runningFetches int
	isInBurst      bool // more fetches have run at once than do nearby
	publishTimer   publishTimer

	hasStartedReaders bool
	hasNewFirstReport bool                  // a reader has made its first report since the last snapshot
	uncheckedByReader [][]cluster.Unchecked // in the order of readers
}

func newSession(ctx context.Context, m *Mirror) *session {
	s := &session{Mirror: m, readsOnce: m.options.readsOnce, inbox: make(chan func(), inboxSize)}
	s.ctx, s.end = context.WithCancelCause(ctx)
	return s
}

// run returns why the session ended.
func (s *session) run() error {
	defer s.workers.Wait()
	if err := s.connect(); err != nil {
		s.end(err)
	} else {
		s.loop()
	}
	return context.Cause(s.ctx)
}

// spawn starts a goroutine that the session waits for.
func (s *session) spawn(work func()) {
	s.workers.Go(func() {
		defer crash.Guard()
		work()
	})
}

// post has the mirror's goroutine run f.
func (s *session) post(f func()) {
	select {
	case s.inbox <- f:
	case <-s.ctx.Done():
	}
}

// loop runs what is posted, starts the reads that are due, and publishes, until the session ends.
func (s *session) loop() {
	if !s.readsOnce {
		s.spawn(s.runProbes)
	}
	s.markReadersPending()
	s.startDueReads()
	s.publishTimer.Timer = time.NewTimer(minPublishInterval)
	defer s.publishTimer.Stop()
	s.publishScheduled()
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for s.ctx.Err() == nil {
		select {
		case f := <-s.inbox:
			f()
		case request := <-s.dueRecalls():
			s.store.recall(request.recording)
			s.publishStatus()
			close(request.published)
		case <-ticker.C:
		case <-s.publishTimer.C:
			s.publishScheduled()
			continue
		case <-s.ctx.Done():
		}
		s.startDueReads()
		s.schedulePublish()
	}
}

func (s *session) startDueReads() {
	for _, t := range s.tables {
		s.startListIfDue(t)
	}
	s.startFetches()
}

// publishStatus publishes the mirror with its present status, and reports whether
// anything had changed.
func (s *session) publishStatus() bool {
	s.updateConnectionStatus()
	s.updateLoadingStatus()
	if s.isLeaderless {
		return s.publishLeaderless()
	}
	hadChanged := s.publish(nil)
	s.startReadersOnceLoaded()
	return hadChanged
}

func (s *session) updateConnectionStatus() {
	link := &s.store.Connection
	link.Address = s.client.Address()
	link.ClockSkew = s.client.ClockSkew()
	link.LastHeard = time.Time{}
	link.Reason = s.pollReason
	link.State = cluster.Polling
	if s.isStreaming {
		link.State = cluster.Live
	}
	for _, t := range s.tables {
		if t.isStale() {
			link.State = cluster.Stale
			link.Reason = "catching up with the servers"
			link.LastHeard = t.behindSince
		}
	}
}

func (s *session) updateLoadingStatus() {
	fetches := &s.store.fetches
	loading, failing := fetches.overdue()
	lacksTasks := fetches.isInitialLoad && len(s.store.allocsLackingTasks) > 0
	for _, t := range s.tables {
		isListingTasks := lacksTasks && s.isAllocTable(t) && t.isListing
		if t.kind.Name() == cluster.KindService {
			s.store.HasServices = t.hasBeenListed() && (!t.isBehind() || time.Since(t.behindSince) < catchUpTimeout)
		}
		if !t.hasBeenListed() {
			loading = append(loading, t.kind.Plural)
		} else if isListingTasks && !slices.Contains(loading, taskStates.String()) {
			loading = slices.Insert(loading, 0, taskStates.String())
		}
	}
	if len(loading) == 0 && len(failing) == 0 {
		fetches.isInitialLoad = false
	}
	s.store.Loading = loading
	s.store.FailedReads = failing
}
