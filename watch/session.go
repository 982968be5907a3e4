package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

const (
	// publishGap limits snapshots to four a second. After a quiet spell the wait
	// is only publishLinger, for the rest of the same frame.
	publishGap    = 250 * time.Millisecond
	publishLinger = 10 * time.Millisecond
	// maxQueued bounds the events that wait while the first lists are read.
	maxQueued = 50_000
)

var (
	errOverflow      = errors.New("events came faster than drover could apply them")
	errAccessChanged = errors.New("the readable namespaces changed")
	errIndexFell     = errors.New("the cluster went back to an earlier state")
	errStreamStalled = errors.New("the event stream stopped delivering")
	errStreamBack    = errors.New("returning to the event stream")
)

// session is one unbroken spell of watching. Other goroutines do the waiting,
// and hand what they learn to the mirror's goroutine as functions to run.
type session struct {
	*Mirror
	ctx     context.Context
	fail    context.CancelCauseFunc
	workers sync.WaitGroup
	inbox   chan func()

	once       bool // read everything one time, and follow nothing
	leaderless bool // see glimpse

	access    cluster.Access
	tables    []*progress
	streaming bool
	pollWhy   string
	heard     uint64    // the highest index that the stream has delivered
	began     time.Time // when the first lists were applied
	confirmed time.Time // when the mirror was last known to be right
	reading   int       // reads by ID under way
}

func newSession(ctx context.Context, m *Mirror) *session {
	s := &session{Mirror: m, once: m.options.once, inbox: make(chan func(), maxQueued)}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	return s
}

// run returns why the session broke.
func (s *session) run() error {
	defer s.workers.Wait()
	if err := s.connect(); err != nil {
		s.fail(err)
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

// connect subscribes first and lists second, so that nothing falls between the two.
func (s *session) connect() error {
	if err := s.findAgent(); err != nil {
		return err
	}
	if scope := s.options.Scope; scope != "" && s.store.Link.State == cluster.Connecting && !slices.Contains(s.access.Namespaces, scope) {
		return unknownNamespace(scope, s.access)
	}
	s.tables = s.readableTables()
	s.chooseFeed()

	began := time.Now()
	var servers nomad.Servers
	applies := make([]func(), len(s.tables))
	lists, ctx := errgroup.WithContext(s.ctx)
	lists.Go(func() (err error) {
		defer crash.Guard()
		servers, err = s.client.Servers(ctx)
		return err
	})
	for i, t := range s.tables {
		// Services take a read for each name: too slow to hold up the first screen.
		if t.kind != cluster.KindService {
			fetch := s.prepareList(t, s.once)
			lists.Go(func() (err error) {
				defer crash.Guard()
				applies[i], err = fetch(ctx)
				return err
			})
		}
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	if err := s.vouchForLists(); err != nil {
		return err
	}

	s.store.begin(s.access)
	for _, apply := range applies {
		if apply != nil {
			apply()
		}
	}
	s.store.settle(s.streaming)
	s.store.Settings = servers.Settings
	s.store.Link = cluster.Link{Region: servers.Region, Version: servers.Version}
	s.began, s.confirmed = time.Now(), began
	return nil
}

// findAgent gives each address its own time, since a frozen one uses all of it.
func (s *session) findAgent() (err error) {
	for range s.client.Agents() {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		s.access, err = s.client.Access(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

func unknownNamespace(name string, access cluster.Access) error {
	if access.AllNamespaces {
		return fmt.Errorf("there is no namespace %q; the cluster has %s", name, strings.Join(access.Namespaces, ", "))
	}
	if len(access.Namespaces) == 0 {
		return fmt.Errorf("the token cannot read namespace %q, or any other", name)
	}
	return fmt.Errorf("the token cannot read a namespace %q; it can read %s", name, strings.Join(access.Namespaces, ", "))
}

func (s *session) loop() {
	if !s.once {
		s.spawn(s.probe)
	}
	s.schedule()
	s.report()
	published := time.Now()
	due := time.NewTimer(publishGap)
	defer due.Stop()
	pending := true
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for s.ctx.Err() == nil {
		select {
		case f := <-s.inbox:
			f()
		case <-tick.C:
		case <-due.C:
			if pending = false; s.report() {
				published = time.Now()
			}
			continue
		case <-s.ctx.Done():
		}
		s.schedule()
		if !pending {
			pending = true
			due.Reset(max(publishLinger, publishGap-time.Since(published)))
		}
	}
}

// schedule starts whatever lists and reads are due.
func (s *session) schedule() {
	for _, t := range s.tables {
		s.relistIfDue(t)
	}
	s.startReads()
}

// report publishes the mirror with its present status.
func (s *session) report() bool {
	link := &s.store.Link
	link.Address, link.Skew = s.client.Address(), s.client.Skew()
	link.State, link.Reason, link.LastHeard = cluster.Live, "", time.Time{}
	if !s.streaming {
		link.State, link.Reason = cluster.Polling, s.pollWhy
	}
	s.store.Loading, s.store.Unread = s.store.wanted.outstanding()
	for _, t := range s.tables {
		if t.overdue(s.streaming) {
			link.State, link.Reason, link.LastHeard = cluster.Stale, "catching up with the servers", t.behindSince
		}
		awaitsTasks := t.kind == cluster.KindAlloc && t.busy && s.store.wanted.opening && len(s.store.lacksTasks) > 0
		if t.listed.IsZero() {
			s.store.Loading = append(s.store.Loading, string(t.kind)+"s")
		} else if awaitsTasks && !slices.Contains(s.store.Loading, taskStates) {
			s.store.Loading = slices.Insert(s.store.Loading, 0, taskStates)
		}
	}
	if len(s.store.Loading)+len(s.store.Unread) == 0 {
		s.store.wanted.opening = false
	}
	if s.leaderless {
		return s.reportGlimpse()
	}
	return s.publish(nil)
}
