package nomad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// A refusal may come as a 200 that stays open and says nothing (1.11).
	streamHandshakeTimeout = 4 * time.Second
	// Heartbeats come every 30 seconds.
	streamIdleTimeout = 45 * time.Second
	// futureIndex is above any real one, so that Nomad replays nothing.
	futureIndex = 1 << 62
)

// Stream is a subscription to the event stream.
type Stream struct {
	reply     *reply
	dec       *jsontext.Decoder
	events    *eventDecoder
	idleTimer *time.Timer
}

// Subscribe opens the event stream from now on for some kinds, and returns once
// Nomad has confirmed the subscription. The namespace may be "*" for all that
// exist at this moment, or empty if no kind has one. One forbidden namespace or
// topic refuses the whole stream. There is no resuming: Nomad skips lost events
// without a sign.
func (c *Client) Subscribe(ctx context.Context, namespace string, kinds []*KindSpec) (*Stream, error) {
	s, err := c.openStream(ctx, namespace, kinds, futureIndex)
	if err != nil {
		return nil, err
	}
	// A frame that comes before the confirmation is older than any listing made after it.
	if err := s.readFrame(func(Event) {}); err != nil {
		s.Close()
		return nil, s.reply.explain(err)
	}
	return s, nil
}

func (c *Client) openStream(ctx context.Context, namespace string, kinds []*KindSpec, fromIndex int) (*Stream, error) {
	query := url.Values{"index": {strconv.Itoa(fromIndex)}}
	if namespace != "" {
		query.Set("namespace", namespace)
	}
	for _, kind := range kinds {
		if kind.topic == "" {
			return nil, fmt.Errorf("the event stream has no topic for %s", kind.Plural)
		}
		query.Add("topic", kind.topic)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	idleTimer := time.AfterFunc(streamHandshakeTimeout, func() { cancel(context.DeadlineExceeded) })
	r, err := c.do(ctx, request{
		method:        http.MethodGet,
		path:          "/v1/event/stream",
		query:         query,
		noIdleTimeout: true,
		noFailover:    true,
	})
	if err != nil {
		idleTimer.Stop()
		cancel(err)
		return nil, err
	}
	r.cancel = cancel
	return &Stream{reply: r, dec: newJSONDecoder(r), events: newEventDecoder(kinds, &c.interner), idleTimer: idleTimer}, nil
}

// Close ends the subscription.
func (s *Stream) Close() {
	s.idleTimer.Stop()
	s.reply.close()
}

// Follow calls deliver for each event until the stream breaks, and says why it did.
func (s *Stream) Follow(deliver func(Event)) error {
	for {
		s.idleTimer.Reset(streamIdleTimeout)
		err := s.readFrame(deliver)
		switch {
		case errors.Is(err, io.EOF):
			return s.reply.client.errorf(Interrupted, err, "%s closed the event stream", s.reply.from)
		case errors.Is(err, context.DeadlineExceeded):
			return s.reply.client.errorf(Interrupted, err, "the event stream from %s went silent", s.reply.from)
		case err != nil:
			return s.reply.explain(err)
		}
	}
}

// readFrame reads one frame, event by event: a large plan puts thousands in one.
func (s *Stream) readFrame(deliver func(Event)) error {
	s.reply.limitNext("an event")
	start, err := s.dec.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != jsontext.KindBeginObject {
		return errUnexpectedJSON
	}
	for s.dec.PeekKind() != jsontext.KindEndObject {
		name, err := s.dec.ReadToken()
		if err != nil {
			return err
		}
		if name.String() == "Events" {
			err = forEachElement(s.dec, func() error { return s.readEvent(deliver) })
		} else {
			err = s.dec.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	_, err = s.dec.ReadToken()
	return err
}

func (s *Stream) readEvent(deliver func(Event)) error {
	s.reply.limitNext("an event")
	s.idleTimer.Reset(streamIdleTimeout)
	event, err := s.events.decode(s.dec)
	if err != nil {
		return err
	}
	deliver(event)
	return nil
}
