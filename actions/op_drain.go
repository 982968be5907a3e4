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

// The operations that set a node's drain.
var (
	OpDrain       = declareOp(operation{name: "drain", permission: nodeWrite, run: (*stepRun).drain, stops: drainStops})
	OpCancelDrain = declareOp(operation{name: "cancel-drain", permission: nodeWrite, run: (*stepRun).cancelDrain})
	OpNudgeDrain  = declareOp(operation{name: "nudge-drain", permission: nodeWrite, run: (*stepRun).nudgeDrain})
)

// The keys that drover writes into a drain's metadata. Nomad's own command
// uses the first two.
const (
	metaMessage       = "message"
	metaCancelMessage = "cancel_message"
	metaUser          = "user"
	metaCancelUser    = "cancel_user"
	metaRun           = "drover_run"
)

// drainSpec is Nomad's DrainSpec.
type drainSpec struct {
	Deadline         time.Duration // 0 for none, negative to force
	IgnoreSystemJobs bool
}

// drainUpdate is the body of a call that starts, changes or cancels a drain.
type drainUpdate struct {
	NodeID       string
	DrainSpec    *drainSpec // nil to cancel
	MarkEligible bool
	Meta         cluster.Labels
}

func drainIgnoresSystem(n *cluster.Node) bool { return n.Drain != nil && n.Drain.IgnoreSystemJobs }

// drainStartTime is zero for a node that is not draining.
func drainStartTime(n *cluster.Node) time.Time {
	if !n.Draining {
		return time.Time{}
	}
	return n.LastDrain.StartedAt
}

// allocsToDrain keeps the allocations that a drain waits for.
func allocsToDrain(allocs []*cluster.Alloc) []*cluster.Alloc {
	return filter(allocs, func(a *cluster.Alloc) bool { return !a.IsTerminal() && a.JobType != cluster.SystemJob })
}

// drainMeta is the metadata for a drain update, with the run's ID and message.
func (s *stepRun) drainMeta(n *cluster.Node, messageKey string) cluster.Labels {
	meta := cluster.Labels{}
	if n.Draining {
		maps.Copy(meta, n.LastDrain.Meta) // Nomad would drop what the first operator wrote
	}
	meta[metaRun] = s.run.id
	if message := s.run.plan.Message; message != "" {
		meta[messageKey] = s.client.Redact(message)
	}
	return meta
}

// sendDrain recognises its update by the run's ID in the metadata when no answer
// comes: sending it again would move the deadline.
func (s *stepRun) sendDrain(ctx context.Context, update drainUpdate, tookEffect func(*cluster.Node) bool) error {
	return s.send(ctx, writeCall{
		method: http.MethodPut, path: "/v1/node/" + update.NodeID + "/drain", body: update,
		tookEffect: s.nodeProbe(func(n *cluster.Node) bool {
			return n.LastDrain.Meta[metaRun] == s.run.id && tookEffect(n)
		}),
	})
}

// checkSameDrain ends the step unless the node has the drain, or the lack of
// one, that was planned for.
func (s *stepRun) checkSameDrain(n *cluster.Node) error {
	started := drainStartTime(n)
	switch {
	case started.Equal(s.Args.DrainStarted):
		return nil
	case started.IsZero():
		return targetChanged("its drain is %s", n.LastDrain.Status)
	}
	return targetChanged("somebody has started another drain")
}

// checkDrainNotUndone fails the wait for a drain that somebody has ended.
func checkDrainNotUndone(n *cluster.Node) error {
	switch {
	case !n.Draining && n.LastDrain.Status == cluster.DrainCanceled:
		return stepFailed("somebody cancelled the drain")
	case n.Eligible:
		return stepFailed("somebody made the node eligible again")
	}
	return nil
}

func (s *stepRun) drain(ctx context.Context) error {
	var node *cluster.Node
	err := s.recheck(ctx, func(ctx context.Context) error {
		snap, err := s.readNodeAndAllocs(ctx)
		if err != nil {
			return err
		}
		node = snap.Node(s.Target.ID)
		if node.Status != cluster.NodeReady && !s.wasOverridden(node.Name+" is "+string(node.Status)) {
			return targetChanged("it is %s", node.Status)
		}
		return s.checkSameDrain(node)
	})
	if err != nil {
		return err
	}
	// Minutes may have passed, and earlier nodes' work has taken room.
	snap := s.run.executor.latestSnapshot()
	if snap != nil && snap.Connection.IsCurrent() && !node.Draining && !s.wasOverridden(noFitReason) {
		if failures := simulateDrain(snap, []string{node.ID}); len(failures) > 0 {
			return targetChanged("%s: %s", noFitReason, strings.Join(failures, "; "))
		}
	}
	update := drainUpdate{
		NodeID:    node.ID,
		DrainSpec: &drainSpec{Deadline: time.Duration(s.Args.Deadline), IgnoreSystemJobs: s.Args.IgnoreSystem},
		Meta:      s.drainMeta(node, metaMessage),
	}
	update.Meta[metaUser] = operatorName()
	if err := s.sendDrain(ctx, update, func(*cluster.Node) bool { return true }); err != nil {
		return err
	}
	s.setDetail("Nomad has taken the drain on")
	return nil
}

func (s *stepRun) cancelDrain(ctx context.Context) error {
	node, err := s.recheckNode(ctx, s.checkSameDrain)
	if err != nil {
		return err
	}
	update := drainUpdate{NodeID: node.ID, MarkEligible: s.Args.Eligible, Meta: s.drainMeta(node, metaCancelMessage)}
	update.Meta[metaCancelUser] = operatorName()
	return s.sendDrain(ctx, update, func(n *cluster.Node) bool { return !n.Draining && n.Eligible == s.Args.Eligible })
}

// nudgeDrain completes a drain whose last allocation was already stopping when
// it began: Nomad never notices that one end.
func (s *stepRun) nudgeDrain(ctx context.Context) error {
	var node *cluster.Node
	err := s.pollUntil(ctx, s.timing.stopGrace, func(ctx context.Context) (bool, error) {
		snap, err := s.readNodeAndAllocs(ctx)
		if err != nil {
			return false, err
		}
		node = snap.Node(s.Target.ID)
		if !node.Draining && node.LastDrain.Status == cluster.DrainComplete {
			return false, stepSkipped("Nomad completed the drain by itself")
		}
		if work := allocsToDrain(snap.NodeAllocs(node.ID)); len(work) > 0 {
			return false, targetChanged("the drain waits for %s", listAllocs(work))
		}
		if !s.Args.DrainStarted.IsZero() {
			return true, s.checkSameDrain(node)
		}
		// As a step of a drain, it polls until the timeout, so that Nomad may notice first.
		return false, checkDrainNotUndone(node)
	})
	if err != nil && !errors.Is(err, errPollTimeout) {
		return err
	}
	spec := nudgedSpec(node, s.client.ServerTime())
	update := drainUpdate{NodeID: node.ID, DrainSpec: &spec, Meta: s.drainMeta(node, metaMessage)}
	if err := s.sendDrain(ctx, update, func(n *cluster.Node) bool { return !n.Draining }); err != nil {
		return err
	}
	s.setDetail("Nomad has completed the drain")
	return nil
}

// nudgedSpec has a deadline that differs from the one in force, and never falls sooner.
func nudgedSpec(n *cluster.Node, now time.Time) drainSpec {
	spec := drainSpec{Deadline: DefaultDeadline, IgnoreSystemJobs: drainIgnoresSystem(n)}
	if n.Drain != nil && !n.Drain.ForceAt.IsZero() {
		spec.Deadline = max(n.Drain.ForceAt.Sub(now), 0).Truncate(time.Minute) + time.Minute + time.Second
	}
	return spec
}
