package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

// nodeMemory is what a run has seen on a node. Garbage collection and job purges
// remove allocations whose processes still run, so a list alone proves nothing.
type nodeMemory struct {
	access *cluster.Access
	seen   map[string]*cluster.Alloc // each that was seen before its end, as last seen
	order  []string
	left   []*cluster.Alloc // moved off by the latest drain before the run began

	diagnosed time.Time
	holdUp    *rules.Finding
}

// remember notes a node's allocations, and returns those that vanished alive.
func (m *nodeMemory) remember(allocs []*cluster.Alloc) (vanished []*cluster.Alloc) {
	if m.seen == nil {
		m.seen = map[string]*cluster.Alloc{}
	}
	present := map[string]bool{}
	for _, a := range allocs {
		present[a.ID] = true
		if m.seen[a.ID] == nil && a.Gone() {
			continue
		}
		if m.seen[a.ID] == nil {
			m.order = append(m.order, a.ID)
		}
		m.seen[a.ID] = a
	}
	return where(m.allocs(), func(a *cluster.Alloc) bool { return !present[a.ID] && !a.Gone() })
}

func (m *nodeMemory) allocs() []*cluster.Alloc {
	allocs := make([]*cluster.Alloc, len(m.order))
	for i, id := range m.order {
		allocs[i] = m.seen[id]
	}
	return allocs
}

// stillDraining fails the wait for a drain that somebody has ended.
func stillDraining(n *cluster.Node) error {
	switch {
	case !n.Draining && n.LastDrain.Status == cluster.DrainCanceled:
		return failed("somebody cancelled the drain")
	case n.Eligible:
		return failed("somebody made the node eligible again")
	}
	return nil
}

// readNode reads the step's node and then its allocations. In that order, a
// node that takes no work cannot have received any that the list lacks.
func (s *step) readNode(ctx context.Context) (*cluster.Snapshot, error) {
	memory, id := &s.lane.node, s.Target.ID
	if memory.access == nil {
		access, err := s.client.Access(ctx)
		if err != nil {
			return nil, err
		}
		memory.access = &access
	}
	fresh := newReading(s.client)
	fresh.Access = *memory.access
	if err := fresh.node(ctx, id); err != nil {
		return nil, err
	}
	if err := fresh.nodeAllocs(ctx, id); err != nil {
		return nil, err
	}
	allocs := fresh.Snapshot().NodeAllocs(id)
	if memory.seen == nil {
		memory.left = leftEarlier(fresh.Node(id), allocs)
	}
	for _, a := range memory.remember(allocs) {
		fresh.AddGhost(cluster.Ghost{Alloc: a})
	}
	if mirror := s.run.exec.latest(); mirror != nil {
		each(where(mirror.Ghosts(), func(g cluster.Ghost) bool { return g.Alloc.NodeID == id }), fresh.AddGhost)
	}
	for _, a := range where(allocs, s.spares) {
		fresh.RemoveAlloc(a.ID)
	}
	return fresh.Snapshot(), nil
}

// spares reports whether an allocation was left running on purpose.
func (s *step) spares(a *cluster.Alloc) bool {
	return s.Args.IgnoreSystem && a.JobType == cluster.SystemJob && a.Client == cluster.ClientRunning && !a.MeantToStop() && !a.Migrate
}

// watchNode reads the node, and reports on it. It ends the step where more
// waiting cannot bring a yes.
func (s *step) watchNode(ctx context.Context) (*cluster.Snapshot, cluster.PowerOff, error) {
	snap, err := s.readNode(ctx)
	if err == nil && snap.SafeToPowerOff(s.Target.ID).Safe == cluster.Yes {
		// A token that lost a namespace meanwhile would see an empty node too.
		s.lane.node.access = nil
		snap, err = s.readNode(ctx)
	}
	if err != nil {
		if ctx.Err() == nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			s.judge(SafeToPowerOff, cluster.CannotTell, unreadable(err))
		}
		return nil, cluster.PowerOff{}, err
	}
	node, verdict := snap.Node(s.Target.ID), snap.SafeToPowerOff(s.Target.ID)
	draining := s.run.plan.Action == "drain"
	if ghosts := snap.Ghosts(); len(ghosts) > 0 && verdict.Safe != cluster.No {
		verdict.Safe = cluster.CannotTell
		verdict.Reason = Target(ghosts[0].Alloc.Subject()).String() + " vanished from Nomad without being seen to end; look for its processes on the node"
	}
	if !draining && !snap.Access.AllNamespaces {
		verdict.Safe, verdict.Reason = cluster.CannotTell, "this token cannot read every namespace"
	}
	if spared := where(s.lane.node.allocs(), s.spares); len(spared) > 0 && verdict.Safe == cluster.Yes {
		verdict.Reason = "nothing runs here but the system jobs that were left out: " + allocNames(spared)
	}
	s.judge(SafeToPowerOff, verdict.Safe, verdict.Reason)
	stall := s.showDrain(snap, verdict)
	if !draining {
		return snap, verdict, giveUpOn(verdict)
	}
	if left := where(movable(snap.NodeAllocs(node.ID)), func(a *cluster.Alloc) bool { return !a.MeantToStop() }); len(left) > 0 {
		s.judge(RunsElsewhere, cluster.No, "not moved: "+allocNames(left))
	} else {
		s.judge(RunsElsewhere, cluster.CannotTell, "not checked before the node is safe to power off")
	}
	if err := stillDraining(node); err != nil {
		return nil, verdict, err
	}
	// On the last node nothing is at stake in waiting on, and the cause is shown.
	if last := s.run.plan.Steps[len(s.run.plan.Steps)-1]; stall != "" && last.Target != s.Target {
		return nil, verdict, failed("the drain has stalled, and goes on without drover: %s", stall)
	}
	return snap, verdict, giveUpOn(verdict)
}

func unreadable(err error) string {
	if nomad.IsNotFound(err) {
		return "Nomad no longer knows the node"
	}
	return "drover cannot read the node: " + err.Error()
}

func giveUpOn(verdict cluster.PowerOff) error {
	if verdict.Safe != cluster.CannotTell {
		return nil
	}
	return &ending{state: Failed, detail: sentence("cannot tell: %s", verdict.Reason), blind: true}
}

func (s *step) awaitEmpty(ctx context.Context) error {
	return s.until(ctx, 0, func(ctx context.Context) (bool, error) {
		snap, _, err := s.watchNode(ctx)
		if err != nil || snap.Node(s.Target.ID).Draining && len(movable(snap.NodeAllocs(s.Target.ID))) > 0 {
			return false, err
		}
		s.set(func(st *StepStatus) { st.Detail, st.Items = "", nil })
		return true, nil
	})
}

func (s *step) awaitPowerOff(ctx context.Context) error {
	return s.until(ctx, 0, func(ctx context.Context) (bool, error) {
		_, verdict, err := s.watchNode(ctx)
		return verdict.Safe == cluster.Yes, err
	})
}

func (s *step) showItems(items []Item) {
	if !slices.Equal(items, s.status().Items) {
		s.set(func(st *StepStatus) { st.Items = items })
	}
}

// showDrain reports each allocation's progress, and returns the cause of a stall.
func (s *step) showDrain(snap *cluster.Snapshot, verdict cluster.PowerOff) (stall string) {
	node := snap.Node(s.Target.ID)
	steps := map[string]rules.DrainStep{}
	for _, a := range rules.DrainOf(snap, node).Allocs {
		steps[a.Alloc.ID] = a.Step
	}
	var items []Item
	for _, a := range s.lane.node.allocs() {
		status := "running"
		switch step := steps[a.ID]; {
		case a.Gone():
			status = "ended"
		case s.spares(a):
			status = "left running"
		case snap.Alloc(a.ID) == nil:
			status = "vanished from Nomad without being seen to end"
		case winding(a) || step == rules.DrainMoving:
			status = s.stopWords(a)
		case a.Client != cluster.ClientRunning:
			status = string(a.Client)
		case step == rules.DrainHeld:
			status = "waiting its turn to move"
		case step == rules.DrainAwaited:
			status = "batch work, waited for"
		case step == rules.DrainStopsLast:
			status = "stops last"
		}
		items = append(items, Item{Target: Target(a.Subject()), Done: a.Gone() || s.spares(a), Status: cluster.Clean(status)})
	}
	s.showItems(items)

	detail := verdict.Reason
	if !node.Draining && node.LastDrain.Status == cluster.DrainComplete && !node.Eligible && verdict.Safe == cluster.No {
		detail = "Nomad calls the drain complete, but " + detail
	}
	// An empty node that still drains is the next step's business.
	empty := len(movable(snap.NodeAllocs(node.ID))) == 0
	nudgeFollows := s.Op == OpAwaitEmpty && empty
	if f := s.holdUp(); f != nil && node.Draining && !nudgeFollows {
		if detail += "; " + f.Summary; empty {
			detail += "; to complete it, run: drover drain " + cluster.ShortID(node.ID)
		}
		if f.Severity > rules.Info && !f.Waiting {
			stall = f.Summary
		}
	}
	s.say("%s", detail)
	return stall
}

// holdUp is the finding that says what the node's drain waits for, or nil.
func (s *step) holdUp() *rules.Finding {
	const every = 2 * time.Second // a diagnosis reads the whole cluster
	memory, mirror := &s.lane.node, s.run.exec.latest()
	if mirror == nil || !mirror.Link.Current() {
		return nil
	}
	if time.Since(memory.diagnosed) >= every {
		memory.diagnosed, memory.holdUp = time.Now(), nil
		for _, f := range openFindings(mirror, s.client.Now(), s.run.exec.opts.Grace) {
			if f.Rule == rules.DrainStalled && f.Subject.ID == s.Target.ID {
				memory.holdUp = f
			}
		}
	}
	return memory.holdUp
}

// openFindings lists every finding, those that are hidden or folded included.
func openFindings(snap *cluster.Snapshot, now time.Time, grace rules.Grace) []*rules.Finding {
	whole := *snap
	whole.Scope = ""
	result := rules.Evaluate(&whole, now, rules.Options{Grace: grace})
	var all []*rules.Finding
	for _, f := range slices.Concat(result.Findings, result.Hidden) {
		all = slices.AppendSeq(all, f.All())
	}
	return all
}
