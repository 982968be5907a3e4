package watch

import (
	"context"
	"errors"
	"time"

	"drover/nomad"
)

const (
	// maxStreams is how many namespaces get a stream each before polling is cheaper
	// in connections.
	maxStreams = 8
	// maxStalls is how many streams in a row may leave events out before drover
	// concludes that something on the way buffers them.
	maxStalls = 2

	retryRefusedStream = 30 * time.Second
	retryStalledStream = 10 * time.Minute
)

// chooseFeed starts what tells the session of changes: the event stream if it
// can be had, and blocking queries otherwise.
func (s *session) chooseFeed() {
	switch {
	case s.once:
		return
	case s.options.Poll:
		s.pollWhy = "asked for with -poll"
	case s.stalls >= maxStalls:
		s.pollWhy = "the event stream stalls; a proxy may be buffering it"
		s.spawn(func() { s.awaitStream(retryStalledStream) })
	default:
		streams, err := s.subscribe()
		if err == nil {
			s.streaming = true
			for _, stream := range streams {
				s.spawn(func() { s.follow(stream) })
			}
			return
		}
		s.client.Log().Info("no event stream", "error", err)
		if s.pollWhy = "the event stream was refused"; errors.Is(err, context.DeadlineExceeded) {
			s.pollWhy = "the event stream does not answer"
		}
		s.spawn(func() { s.awaitStream(retryRefusedStream) })
	}
	for _, t := range s.tables {
		s.spawn(func() { s.block(t) })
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
		stream, err := s.client.Subscribe(s.ctx, namespace, i == 0 && s.access.Nodes)
		if err != nil {
			closeAll(streams)
			return nil, err
		}
		streams = append(streams, stream)
	}
	return streams, nil
}

func closeAll(streams []*nomad.Stream) {
	for _, stream := range streams {
		stream.Close()
	}
}

// follow only decodes and queues, because Nomad drops a subscriber that lags.
func (s *session) follow(stream *nomad.Stream) {
	defer stream.Close()
	s.fail(stream.Follow(func(u nomad.Update) {
		select {
		case s.inbox <- func() { s.heard = max(s.heard, u.Index); s.store.apply(u) }:
		default:
			s.fail(errOverflow)
		}
	}))
}

// awaitStream ends a polling session once a subscription works.
func (s *session) awaitStream(every time.Duration) {
	for s.pause(every) {
		if streams, err := s.subscribe(); err == nil {
			closeAll(streams)
			s.post(func() {
				s.stalls = min(s.stalls, maxStalls-1)
				s.fail(errStreamBack)
			})
			return
		}
	}
}

// block waits for writes to a table. Its failures end nothing: a proxy may cut
// long requests, and the probe still notices every change and every outage.
func (s *session) block(t *progress) {
	var index uint64
	for {
		moved, err := s.client.TableIndex(s.ctx, t.kind, s.anyNamespace(), index)
		if err == nil {
			index = max(moved, 1)
			s.post(func() { t.probed = max(t.probed, moved) })
		}
		if !s.pause(minPollGap) {
			return
		}
	}
}

func (s *session) anyNamespace() string {
	if len(s.access.Namespaces) == 0 {
		return ""
	}
	return s.access.Namespaces[0]
}

// pause waits, and reports whether the session is still on.
func (s *session) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.ctx.Done():
		return false
	}
}
