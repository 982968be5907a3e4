package nomad

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

const (
	// A refusal may come as a 200 that stays open and says nothing (1.11).
	handshakeTimeout = 4 * time.Second
	// Heartbeats come every 30 seconds.
	silenceTimeout = 45 * time.Second
)

// Update is one event from the stream. At most one of its records is set.
type Update struct {
	Index   uint64
	Removed bool
	Planned bool // written by the scheduler, which may change an allocation's job version
	// NodeEcho is a write to the table of nodes that changed none. Each report of
	// a client on its allocations makes one, and sends the whole node again.
	NodeEcho bool

	Alloc      *cluster.Alloc // without JobType, JobVersion and Spec
	Node       *cluster.Node
	Job        *cluster.Job
	Eval       *cluster.Eval
	Deployment *cluster.Deployment
	Service    *cluster.Service
}

// Stream is a subscription to the event stream.
type Stream struct {
	reply   *reply
	dec     *jsontext.Decoder
	silence *time.Timer
	wire    wireEvent
}

// Subscribe opens the event stream from now on, and returns once Nomad has
// confirmed the subscription. The namespace may be "*" for all that exist at
// this moment, or empty for none. One forbidden namespace or topic refuses the
// whole stream. There is no resuming: Nomad skips lost events without a sign.
func (c *Client) Subscribe(ctx context.Context, namespace string, nodes bool) (*Stream, error) {
	query := url.Values{"index": {strconv.Itoa(1 << 62)}}
	if namespace != "" {
		query["namespace"] = []string{namespace}
		query["topic"] = []string{"Allocation", "Evaluation", "Job", "Deployment", "Service"}
	}
	if nodes {
		query.Add("topic", "Node")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	s := &Stream{silence: time.AfterFunc(handshakeTimeout, func() { cancel(context.DeadlineExceeded) })}
	r, err := c.do(ctx, request{method: http.MethodGet, path: "/v1/event/stream", query: query, patient: true, pinned: true})
	if err != nil {
		s.silence.Stop()
		cancel(err)
		return nil, err
	}
	r.cancel = cancel
	s.reply, s.dec = r, newDecoder(r)
	// A frame that comes before the confirmation is older than any listing made after it.
	if err := s.frame(func(Update) {}); err != nil {
		s.Close()
		return nil, r.explain(err)
	}
	return s, nil
}

// Address is the agent that the stream comes from.
func (s *Stream) Address() string { return s.reply.from.String() }

// Close ends the subscription.
func (s *Stream) Close() {
	s.silence.Stop()
	s.reply.finish()
}

// Follow calls deliver for each event until the stream breaks, and says why it did.
func (s *Stream) Follow(deliver func(Update)) error {
	for {
		s.silence.Reset(silenceTimeout)
		switch err := s.frame(deliver); {
		case errors.Is(err, io.EOF):
			return s.reply.client.failf(Interrupted, err, "%s closed the event stream", s.reply.from)
		case errors.Is(err, context.DeadlineExceeded):
			return s.reply.client.failf(Interrupted, err, "the event stream from %s went silent", s.reply.from)
		case err != nil:
			return s.reply.explain(err)
		}
	}
}

// frame reads one frame, event by event: a large plan puts thousands in one.
func (s *Stream) frame(deliver func(Update)) error {
	s.reply.allow(MaxObjectBytes, "an event")
	if start, err := s.dec.ReadToken(); err != nil {
		return err
	} else if start.Kind() != '{' {
		return errNotNomad
	}
	for s.dec.PeekKind() != '}' {
		name, err := s.dec.ReadToken()
		if err != nil {
			return err
		}
		if name.String() == "Events" {
			err = elements(s.dec, func() error { return s.event(deliver) })
		} else {
			err = s.dec.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	_, err := s.dec.ReadToken()
	return err
}

type wireEvent struct {
	Topic, Type string
	Index       uint64
	Payload     struct {
		Deleted    bool
		Allocation wireAlloc
		Node       jsontext.Value // comes before the Type that says whether it is worth decoding
		Job        *wireJob
		Evaluation *wireEval
		Deployment *wireDeployment
		Service    *wireService
	}
}

func (w *wireEvent) reset() {
	kept := w.Payload
	*w = wireEvent{}
	w.Payload.Allocation, w.Payload.Node = kept.Allocation, kept.Node[:0]
	w.Payload.Allocation.reset()
}

func (s *Stream) event(deliver func(Update)) error {
	s.reply.allow(MaxObjectBytes, "an event")
	s.silence.Reset(silenceTimeout)
	s.wire.reset()
	if err := json.UnmarshalDecode(s.dec, &s.wire); err != nil {
		return err
	}
	u, err := s.wire.update(&s.reply.client.names)
	if err == nil {
		deliver(u)
	}
	return err
}

// update goes by the topic, because an event's type names the write and not the
// object. Topics that drover does not know give an update with no record.
func (w *wireEvent) update(names *interner) (Update, error) {
	p := &w.Payload
	u := Update{Index: w.Index, Removed: p.Deleted, Planned: w.Type == "PlanResult"}
	switch w.Topic {
	case "Allocation":
		if u.Alloc = recordOf(&p.Allocation, names); u.Alloc != nil {
			u.Alloc.TasksKnown = true
		}
	case "Evaluation":
		u.Eval = recordOf(p.Evaluation, names)
	case "Deployment":
		u.Deployment = recordOf(p.Deployment, names)
	case "Node":
		if u.NodeEcho = w.Type == "AllocationUpdated"; u.NodeEcho || len(p.Node) == 0 {
			break
		}
		var node *wireNode
		if err := json.Unmarshal(p.Node, &node, lenient); err != nil {
			return u, err
		}
		u.Node = recordOf(node, names)
		u.Removed = u.Removed || w.Type == "NodeDeregistration"
	case "Job":
		// Before 1.11.3 a purge differs from a stop only in carrying the job as it last was.
		u.Job = recordOf(p.Job, names)
		deregistered := w.Type == "JobDeregistered" || w.Type == "JobBatchDeregistered"
		u.Removed = u.Removed || deregistered && u.Job != nil && u.Job.ModifyIndex < w.Index
	case "Service":
		// A removal may ride on any write, such as the plan that marks an allocation lost.
		u.Service = recordOf(p.Service, names)
		u.Removed = w.Type != "ServiceRegistration"
	}
	return u, nil
}

func recordOf[W, R any, P wire[W, R]](w P, names *interner) *R {
	if w == nil || !w.Valid() {
		return nil
	}
	return w.Record(names)
}
