package actions

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"drover/cluster"
	"drover/rules"
)

// OpNudgeDrain completes the drain of a node that is empty.
//
// Nomad's drainer looks at a node when its drain is set or changed, and when an allocation
// of a job that it watches ends. It does not watch a sysbatch job, a purged job, a group
// that the job no longer has, or what was already stopping when the drain began or the
// leader changed.
var OpNudgeDrain = declareOp(operation{name: "nudge-drain", permission: nodeWrite, run: (*stepRun).nudgeDrain})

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
		if work := allocsToDrain(snap, node.ID); len(work) > 0 {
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
	if err := s.sendNudge(ctx, node, func(n *cluster.Node) bool { return !n.Draining }); err != nil {
		return err
	}
	s.setDetail("Nomad has completed the drain")
	return nil
}

// sendNudge sends the metadata too: should the drain complete first, this begins another.
func (s *stepRun) sendNudge(ctx context.Context, node *cluster.Node, tookEffect func(*cluster.Node) bool) error {
	spec := nudgedSpec(node, s.client.ServerTime())
	return s.send(ctx, writeCall{
		method: http.MethodPut, path: "/v1/node/" + node.ID + "/drain",
		body:       drainUpdate{NodeID: node.ID, DrainSpec: &spec, Meta: node.LastDrain.Meta},
		tookEffect: s.nodeProbe(tookEffect),
	})
}

// nudgedSpec has a deadline that differs from the one in force, and never falls sooner.
func nudgedSpec(n *cluster.Node, now time.Time) drainSpec {
	spec := drainSpec{Deadline: rules.DistantDeadline, IgnoreSystemJobs: drainIgnoresSystem(n)}
	if n.Drain != nil && !n.Drain.ForceAt.IsZero() {
		spec.Deadline = max(n.Drain.ForceAt.Sub(now), 0).Truncate(time.Minute) + time.Minute + time.Second
	}
	return spec
}

// isDrainStuck reports whether a node has been empty for a moment, and is still draining.
func (s *stepRun) isDrainStuck(snap *cluster.Snapshot) bool {
	memory := s.nodeMemory()
	if !snap.Node(s.Target.ID).Draining || len(allocsToDrain(snap, s.Target.ID)) > 0 {
		memory.emptySince = time.Time{}
		memory.wasNudged = false
		return false
	}
	if memory.emptySince.IsZero() {
		memory.emptySince = time.Now()
	}
	return time.Since(memory.emptySince) >= s.timing.stopGrace
}

// mayNudge reports whether the operator has agreed to drain the step's node.
func (s *stepRun) mayNudge() bool {
	changesDrain := func(step Step) bool { return step.Target == s.Target && !step.Op.OnlyWaits() }
	isAgreed := s.run.approval.IsUnattended || slices.ContainsFunc(s.run.plan.Steps, changesDrain)
	return isAgreed && s.isPartOfDrain() && !s.run.executor.opts.ReadOnly
}

// nudgeWhileWaiting nudges a drain whose end Nomad has missed in a way that the plan could
// not foresee. The audit log has it under the number of the step that waits.
func (s *stepRun) nudgeWhileWaiting(ctx context.Context, node *cluster.Node) error {
	nudge := *s
	nudge.Step = new(nudgeStep(node, s.client.ServerTime()))
	nudge.Batch = s.Batch
	if s.run.audit == nil {
		if err := s.run.executor.beginAudit(s.run, s.run.approval); err != nil {
			return stepFailed("%v", auditError(err))
		}
	}
	if err := s.run.audit.write(auditStepBegin, auditLine{Number: s.index + 1, Step: nudge.Step}); err != nil {
		return stepFailed("%v", auditError(err))
	}
	s.nodeMemory().wasNudged = true
	s.setDetail("Nomad has missed that %s is empty, so drover sends the deadline again", node.Name)
	// The drain goes on if it waits for work that this token cannot see.
	return nudge.sendNudge(ctx, node, func(n *cluster.Node) bool { return n.ModifyIndex > node.ModifyIndex })
}

func nudgeStep(n *cluster.Node, now time.Time) Step {
	t := Target(n.Subject())
	return Step{
		Op: OpNudgeDrain, Target: t, Args: Args{DrainStarted: drainStartTime(n)},
		Summary: cleanf("send the deadline of %s again", t),
		Command: drainCommand(n, nudgedSpec(n, now)),
	}
}
