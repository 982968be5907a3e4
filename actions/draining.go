package actions

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"drover/cluster"
)

// The keys that drover writes into a drain's metadata. Nomad's own command
// uses the first two.
const (
	metaMessage       = "message"
	metaCancelMessage = "cancel_message"
	metaUser          = "user"
	metaRun           = "drover_run"
)

type drainSpec struct {
	Deadline         time.Duration
	IgnoreSystemJobs bool
}

type drainBody struct {
	NodeID       string
	DrainSpec    *drainSpec
	MarkEligible bool
	Meta         cluster.Labels
}

// sendDrain signs a drain update with the run's ID, by which it can be
// recognised when no answer comes: sending it again would move the deadline.
func (s *step) sendDrain(ctx context.Context, n *cluster.Node, body drainBody, took func(*cluster.Node) bool) error {
	id := s.run.id
	body.NodeID, body.Meta = n.ID, cluster.Labels{}
	if n.Draining {
		maps.Copy(body.Meta, n.LastDrain.Meta) // Nomad would drop what the first operator wrote
	}
	body.Meta[metaRun] = id
	userKey, messageKey := metaUser, metaMessage
	if body.DrainSpec == nil {
		userKey, messageKey = "cancel_"+metaUser, metaCancelMessage
	}
	if s.Op != OpNudgeDrain {
		body.Meta[userKey] = operator()
	}
	if message := s.run.plan.Message; message != "" {
		body.Meta[messageKey] = s.client.Redact(message)
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: "/v1/node/" + n.ID + "/drain", body: body,
		took: s.nodeIs(func(n *cluster.Node) bool { return n.LastDrain.Meta[metaRun] == id && took(n) }),
	})
}

// sameDrain holds a node to the drain, or the lack of one, that was planned for.
func (s *step) sameDrain(n *cluster.Node) error {
	switch was, is := s.Args.DrainStarted, drainStarted(n); {
	case was.Equal(is):
		return nil
	case is.IsZero():
		return changed("its drain is %s", n.LastDrain.Status)
	default:
		return changed("somebody has started another drain")
	}
}

func (s *step) drain(ctx context.Context) error {
	var node *cluster.Node
	err := s.check(ctx, func(ctx context.Context) error {
		snap, err := s.readNode(ctx)
		if err != nil {
			return err
		}
		node = snap.Node(s.Target.ID)
		if node.Status != cluster.NodeReady && !s.accepted(node.Name+" is "+string(node.Status)) {
			return changed("it is %s", node.Status)
		}
		return s.sameDrain(node)
	})
	if err != nil {
		return err
	}
	// Minutes may have passed, and earlier nodes' work has taken room.
	if snap := s.run.exec.latest(); snap != nil && snap.Link.Current() && !node.Draining && !s.accepted(noFit) {
		if misfits := localMisfits(snap, []string{node.ID}); len(misfits) > 0 {
			return changed("%s: %s", noFit, strings.Join(misfits, "; "))
		}
	}
	spec := &drainSpec{time.Duration(s.Args.Deadline), s.Args.IgnoreSystem}
	if err := s.sendDrain(ctx, node, drainBody{DrainSpec: spec}, func(*cluster.Node) bool { return true }); err != nil {
		return err
	}
	s.say("Nomad has taken the drain on")
	return nil
}

// accepted reports whether the operator overrode a refusal that held some words.
func (s *step) accepted(words string) bool {
	refusal := s.run.plan.Refusal
	return refusal != nil && strings.Contains(refusal.Reason, cluster.Clean(words))
}

func (s *step) cancelDrain(ctx context.Context) error {
	var node *cluster.Node
	err := s.checkNode(ctx, func(n *cluster.Node) error {
		node = n
		return s.sameDrain(n)
	})
	if err != nil {
		return err
	}
	return s.sendDrain(ctx, node, drainBody{MarkEligible: s.Args.Eligible}, func(n *cluster.Node) bool {
		return !n.Draining && n.Eligible == s.Args.Eligible
	})
}

// nudgeDrain completes a drain whose last allocation was already stopping when
// it began: Nomad never notices that one end.
func (s *step) nudgeDrain(ctx context.Context) error {
	var node *cluster.Node
	err := s.until(ctx, s.timing.linger, func(ctx context.Context) (bool, error) {
		snap, err := s.readNode(ctx)
		if err != nil {
			return false, err
		}
		node = snap.Node(s.Target.ID)
		if !node.Draining && node.LastDrain.Status == cluster.DrainComplete {
			return false, skipped("Nomad completed the drain by itself")
		}
		if work := movable(snap.NodeAllocs(node.ID)); len(work) > 0 {
			return false, changed("the drain waits for %s", allocNames(work))
		}
		if !s.Args.DrainStarted.IsZero() {
			return true, s.sameDrain(node)
		}
		// Within a drain, Nomad first gets a moment to notice.
		return false, stillDraining(node)
	})
	if err != nil && !errors.Is(err, errOverdue) {
		return err
	}
	spec := &drainSpec{nudgedDeadline(node, s.client.Now()), sparesSystem(node)}
	if err := s.sendDrain(ctx, node, drainBody{DrainSpec: spec}, func(n *cluster.Node) bool { return !n.Draining }); err != nil {
		return err
	}
	s.say("Nomad has completed the drain")
	return nil
}
