package watch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// connect subscribes first and lists second, so that nothing falls between the two.
func (s *session) connect() error {
	if err := s.readAccess(); err != nil {
		return err
	}
	scope := s.options.Scope
	isFirstConnection := s.store.Connection.State == cluster.Connecting
	if scope != "" && isFirstConnection && !slices.Contains(s.access.Namespaces, scope) {
		return unknownNamespaceError(scope, s.access)
	}
	s.tables = s.readableTables()
	if !s.readsOnce {
		s.followChanges()
	}
	return s.loadFirstLists()
}

const (
	// busyStartTimeout is how long a busy server is waited for at the start.
	busyStartTimeout = 30 * time.Second
	// electionTimeout is how long the servers get to notice that their leader has died.
	electionTimeout = 15 * time.Second
)

// firstAttempts counts the failed sessions of a mirror that has read nothing yet.
// Whoever waits for it gives up at the first failure that is published.
type firstAttempts struct {
	began     time.Time
	failovers int
}

// shouldRepeat reports whether a failure may pass: the server is busy, it has lost touch
// with the leader, or it failed in the middle of the session and there is another to try.
func (a *firstAttempts) shouldRepeat(err error, client *nomad.Client, addressAtStart string) bool {
	if nomad.IsBusy(err) {
		return time.Since(a.began) < busyStartTimeout
	}
	if errors.Is(err, nomad.ErrLostTouch) && time.Since(a.began) < electionTimeout {
		return true
	}
	if !nomad.IsAgentFailure(err) || errors.Is(err, nomad.ErrNoLeader) || client.Address() == addressAtStart {
		return false
	}
	a.failovers++
	return a.failovers < client.AgentCount()
}

// readAccess gives each address its own timeout, since a frozen agent uses all of one.
func (s *session) readAccess() error {
	var err error
	for range s.client.AgentCount() {
		ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
		s.access, err = s.client.Access(ctx)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return err
}

// loadFirstLists reads the lists that the first screen needs, all at once, and
// applies them only if every one was read.
func (s *session) loadFirstLists() error {
	startedAt := time.Now()
	detail := nomad.LightList
	if s.readsOnce {
		detail = nomad.FullList
	}
	var servers nomad.ServerInfo
	reads, ctx := errgroup.WithContext(s.ctx)
	reads.Go(func() (err error) {
		defer crash.Guard()
		servers, err = s.client.ServerInfo(ctx)
		return err
	})
	tables := slices.DeleteFunc(slices.Clone(s.tables), func(t *tableSync) bool { return t.kind.ListIsSlow })
	applyFuncs := make([]func(), len(tables))
	for i, t := range tables {
		read := s.prepareList(t, detail)
		reads.Go(func() (err error) {
			defer crash.Guard()
			applyFuncs[i], err = read(ctx)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	if err := s.checkListsComplete(); err != nil {
		return err
	}

	s.store.beforeFirstLists(s.access)
	for _, apply := range applyFuncs {
		apply()
	}
	s.store.afterFirstLists(s.isStreaming)
	s.store.Settings = servers.Settings
	s.store.Connection = cluster.Connection{Region: servers.Region, Version: servers.Version}
	if !s.isLeaderless {
		s.store.Servers.HasNoLeader = false
	}
	s.connectedAt = time.Now()
	s.confirmedAt = startedAt
	return nil
}

func unknownNamespaceError(name string, access cluster.Access) error {
	readable := strings.Join(access.Namespaces, ", ")
	switch {
	case access.AllNamespaces:
		return fmt.Errorf("there is no namespace %q; the cluster has %s", name, readable)
	case len(access.Namespaces) == 0:
		return fmt.Errorf("the token cannot read namespace %q, or any other", name)
	}
	return fmt.Errorf("the token cannot read a namespace %q; it can read %s", name, readable)
}
