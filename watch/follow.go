package watch

import (
	"context"
	"errors"
	"time"

	"drover/clock"
	"drover/nomad"
)

const (
	// maxStreams is how many namespaces get a stream each before polling is cheaper
	// in connections.
	maxStreams = 8
	// maxStalledStreams is how many streams in a row may leave events out before
	// drover concludes that something on the way buffers them.
	maxStalledStreams = 2

	refusedStreamRetryInterval = 30 * time.Second
	stalledStreamRetryInterval = 10 * time.Minute
)

// followChanges starts what tells the session of changes: the event stream for
// the kinds that it can be had for, and blocking queries for the rest.
func (s *session) followChanges() {
	switch {
	case s.options.Poll:
		s.pollReason = "asked for with -poll"
	case s.stalledStreams >= maxStalledStreams:
		s.pollReason = "the event stream stalls; a proxy may be buffering it"
		s.spawn(func() { s.retryStream(stalledStreamRetryInterval) })
	default:
		s.startStreams()
	}
	for _, t := range s.tables {
		t.isStreamed = s.isStreaming && t.kind.IsStreamable(s.access)
		if !t.isStreamed {
			s.spawn(func() { s.runBlockingQueries(t) })
		}
	}
}

// startStreams sets either isStreaming or pollReason.
func (s *session) startStreams() {
	streams, err := s.subscribe()
	if err != nil {
		s.client.Log().Info("no event stream", "error", err)
		s.pollReason = "the event stream was refused"
		if errors.Is(err, context.DeadlineExceeded) {
			s.pollReason = "the event stream does not answer"
		}
		s.spawn(func() { s.retryStream(refusedStreamRetryInterval) })
		return
	}
	s.isStreaming = true
	for _, stream := range streams {
		s.spawn(func() { s.followStream(stream) })
	}
}

// subscribe opens one stream for everything where it can. Newer servers refuse
// that if a single namespace is unreadable.
func (s *session) subscribe() ([]*nomad.Stream, error) {
	namespaces := s.access.Namespaces
	if s.access.AllNamespaces || len(namespaces) > maxStreams {
		namespaces = []string{"*"}
	} else if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	var streams []*nomad.Stream
	for i, namespace := range namespaces {
		var kinds []*nomad.KindSpec
		for _, t := range s.tables {
			// The first stream carries the kinds that have no namespace.
			if t.kind.IsStreamable(s.access) && (i == 0 || t.kind.IsNamespaced()) {
				kinds = append(kinds, t.kind)
			}
		}
		stream, err := s.client.Subscribe(s.ctx, namespace, kinds)
		if err != nil {
			closeStreams(streams)
			return nil, err
		}
		streams = append(streams, stream)
	}
	return streams, nil
}

func closeStreams(streams []*nomad.Stream) {
	for _, stream := range streams {
		stream.Close()
	}
}

// followStream only decodes and queues, because Nomad drops a subscriber that lags.
func (s *session) followStream(stream *nomad.Stream) {
	defer stream.Close()
	err := stream.Follow(func(e nomad.Event) {
		select {
		case s.inbox <- func() { s.applyEvent(e) }:
		default:
			s.end(errInboxFull)
		}
	})
	s.end(err)
}

func (s *session) applyEvent(e nomad.Event) {
	s.streamIndex = max(s.streamIndex, e.Index)
	if err := s.store.applyEvent(e); err != nil {
		s.end(err)
	}
}

// retryStream ends a polling session once a subscription works.
func (s *session) retryStream(interval time.Duration) {
	for clock.Sleep(s.ctx, interval) == nil {
		streams, err := s.subscribe()
		if err != nil {
			continue
		}
		closeStreams(streams)
		s.post(func() {
			s.stalledStreams = min(s.stalledStreams, maxStalledStreams-1)
			s.end(errStreamAvailable)
		})
		return
	}
}

// runBlockingQueries waits for writes to a table. Its failures end nothing: a proxy
// may cut long requests, and the probe still notices every change and every outage.
func (s *session) runBlockingQueries(t *tableSync) {
	var waitPast uint64
	for {
		index, err := t.kind.TableIndex(s.ctx, s.client, s.anyReadableNamespace(), waitPast)
		if err == nil {
			waitPast = max(index, 1)
			s.post(func() { t.serverIndex = max(t.serverIndex, index) })
		}
		if clock.Sleep(s.ctx, minPollInterval) != nil {
			return
		}
	}
}

func (s *session) anyReadableNamespace() string {
	if len(s.access.Namespaces) == 0 {
		return ""
	}
	return s.access.Namespaces[0]
}
