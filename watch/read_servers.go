package watch

import (
	"context"
	"errors"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

const (
	// Gossip takes about 40 s to miss a server, so a shorter interval would gain little.
	serversInterval = 10 * time.Second
	// degradedServersInterval applies while a server is missing, to see it return.
	degradedServersInterval = 5 * time.Second
	serversTimeout          = 3 * time.Second
	// restartAllowance is how long a single read waits for a missing server to return.
	// Nothing says when it went, so only this tells a restart from a loss.
	restartAllowance = 5 * time.Second
)

// pollServers keeps Status.Servers current while there is a session.
func (s *session) pollServers(report uncheckedReporter) {
	startedAt := time.Now()
	for {
		ctx, cancel := context.WithTimeout(s.ctx, serversTimeout)
		servers, err := s.client.Servers(ctx)
		cancel()
		mayBeRestarting := s.readsOnce && servers.IsDegraded() && time.Since(startedAt) < restartAllowance
		switch {
		case s.ctx.Err() != nil:
			return
		case err != nil:
			report(uncheckedServers(err))
		case !mayBeRestarting:
			s.post(func() { s.setServers(servers) })
			report()
		}
		interval := serversInterval
		if servers.IsDegraded() {
			interval = degradedServersInterval
		}
		if clock.Sleep(s.ctx, interval) != nil {
			return
		}
	}
}

func uncheckedServers(err error) cluster.Unchecked {
	if nomad.IsDenied(err) {
		return cluster.Unchecked{What: "servers", Why: "the token lacks node:read", Cure: "grant it node:read"}
	}
	return cluster.Unchecked{What: "servers", Why: err.Error(), Cure: "let /v1/agent/members and /v1/status/peers answer"}
}

// setServers stores a reading, with the time at which a server or the leader went.
func (m *Mirror) setServers(servers cluster.Servers) {
	previous := m.store.Servers
	switch {
	case !servers.IsDegraded():
	case previous.IsDegraded() || !previous.DegradedSince.IsZero():
		servers.DegradedSince = previous.DegradedSince
	case m.hasReadServers:
		servers.DegradedSince = m.client.ServerTime()
	}
	m.store.Servers = servers
	m.hasReadServers = true
}

// explainByServers reads the servers' state after a session has ended for want of a
// leader or a region, since no session can start until that is over. It returns the
// reason, in better words if it found any.
func (m *Mirror) explainByServers(ctx context.Context, reason error) error {
	ctx, cancel := context.WithTimeout(ctx, serversTimeout)
	defer cancel()
	switch {
	case errors.Is(reason, nomad.ErrNoLeader):
		m.readLeaderlessServers(ctx)
	case errors.Is(reason, nomad.ErrNoPathToRegion):
		servers, explained := m.client.ExplainNoPathToRegion(ctx, reason)
		if servers.HasNoLeader {
			m.setServers(servers)
		}
		return explained
	}
	return reason
}

func (m *Mirror) readLeaderlessServers(ctx context.Context) {
	// The election may be over by now. A client agent that reaches no server cannot tell.
	hasLeader, err := m.client.HasLeader(ctx)
	if err != nil || hasLeader {
		return
	}
	// If the members cannot be read, their number is unknown, and the leader is still gone.
	servers, _ := m.client.Servers(ctx)
	servers.HasNoLeader = true
	m.setServers(servers)
}
