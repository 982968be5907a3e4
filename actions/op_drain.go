package actions

import (
	"context"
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
func allocsToDrain(snap *cluster.Snapshot, nodeID string) []*cluster.Alloc {
	return filter(snap.NodeAllocs(nodeID), func(a *cluster.Alloc) bool { return !a.IsTerminal() && !snap.StopsLastInDrain(a) })
}

// deadlineInForce is the deadline that leaves that of a drain under way as it is.
func deadlineInForce(n *cluster.Node, now time.Time) time.Duration {
	switch {
	case n.Drain == nil:
		return DefaultDeadline
	case n.Drain.Deadline <= 0:
		return n.Drain.Deadline
	}
	return max(n.Drain.ForceAt.Sub(now), 0).Truncate(time.Second) + time.Second
}

// drainMeta is the metadata for a drain update, with the run's ID and message.
func (s *stepRun) drainMeta(n *cluster.Node, messageKey string) cluster.Labels {
	meta := cluster.Labels{}
	if n.Draining {
		maps.Copy(meta, n.LastDrain.Meta) // Nomad would drop what the first operator wrote
		if meta[cluster.DrainRunKey] == "" {
			meta[cluster.DrainJoinedKey] = "true"
		}
	}
	meta[cluster.DrainRunKey] = s.run.id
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
			return n.LastDrain.Meta[cluster.DrainRunKey] == s.run.id && tookEffect(n)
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
	var allocList string
	err := s.recheck(ctx, func(ctx context.Context) error {
		snap, err := s.readNodeAndAllocs(ctx)
		if err != nil {
			return err
		}
		node = snap.Node(s.Target.ID)
		allocList = s.listDrainAllocs(snap, node)
		if drainIgnoresSystem(node) && !s.Args.IgnoreSystem {
			return targetChanged("its drain now leaves system jobs running")
		}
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
			return planOutgrown(s.timing.mirrorLag, "%s: %s", noFitReason, strings.Join(failures, "; "))
		}
	}
	update := s.drainUpdateFor(node, allocList)
	if err := s.sendDrain(ctx, update, func(*cluster.Node) bool { return true }); err != nil {
		return err
	}
	s.setDetail("Nomad has taken the drain on")
	return nil
}

// listDrainAllocs is the list by which any later run notices what vanishes from the node.
func (s *stepRun) listDrainAllocs(snap *cluster.Snapshot, node *cluster.Node) string {
	now := s.client.ServerTime()
	notes := s.nodeMemory().notes
	if node.Eligible {
		// The earlier drain is over and done with, and so is its list.
		return snap.ListDrainAllocs(node.ID, notes.Vanished, now)
	}
	return snap.ListDrainAllocs(node.ID, s.vanishedAllocs(snap), now)
}

func (s *stepRun) drainUpdateFor(node *cluster.Node, allocList string) drainUpdate {
	spec := drainSpec{Deadline: time.Duration(s.Args.Deadline), IgnoreSystemJobs: s.Args.IgnoreSystem}
	if s.Args.KeepsDeadline {
		spec.Deadline = deadlineInForce(node, s.client.ServerTime())
	}
	meta := s.drainMeta(node, cluster.DrainMessageKey)
	if node.Draining {
		meta[cluster.DrainChangeUserKey] = operatorName()
	} else {
		meta[cluster.DrainUserKey] = operatorName()
	}
	if allocList != "" {
		meta[cluster.DrainAllocsKey] = allocList
	}
	if s.run.roll != nil {
		s.addRollRecord(meta)
	}
	return drainUpdate{NodeID: node.ID, DrainSpec: &spec, Meta: meta}
}

func (s *stepRun) cancelDrain(ctx context.Context) error {
	node, err := s.recheckNode(ctx, s.checkSameDrain)
	if err != nil {
		return err
	}
	update := drainUpdate{NodeID: node.ID, MarkEligible: s.Args.Eligible, Meta: s.drainMeta(node, cluster.DrainCancelMessageKey)}
	update.Meta[cluster.DrainCancelUserKey] = operatorName()
	return s.sendDrain(ctx, update, func(n *cluster.Node) bool { return !n.Draining && n.Eligible == s.Args.Eligible })
}
