package actions

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// forced is the deadline by which Nomad knows a forced drain.
const forced = -time.Second

func (d Drain) deadline() time.Duration {
	switch {
	case d.Force:
		return forced
	case d.NoDeadline:
		return 0
	}
	return cmp.Or(d.Deadline, DefaultDeadline)
}

// sets reports whether the request sends a drain to a node, or only watches one.
func (d Drain) sets(n *cluster.Node) bool {
	return !n.Draining || d.Force || d.NoDeadline || d.Deadline > 0 || d.IgnoreSystem && !sparesSystem(n)
}

func sparesSystem(n *cluster.Node) bool { return n.Drain != nil && n.Drain.IgnoreSystemJobs }

func drainStarted(n *cluster.Node) time.Time {
	if !n.Draining {
		return time.Time{}
	}
	return n.LastDrain.StartedAt
}

func (d Drain) draft(p *planner) {
	nodes := p.nodes(d.Nodes...)
	d.name(p, nodes)
	switch {
	case d.Deadline < 0:
		p.refuse("a deadline cannot be negative")
	case d.Force && (d.NoDeadline || d.Deadline > 0) || d.NoDeadline && d.Deadline > 0:
		p.refuse("a drain is forced, has a deadline or has none; choose one")
	case d.Detach && len(nodes) > 1:
		p.refuse("several nodes drain one after another, which takes waiting for each; detach from one node at a time")
	}
	for _, n := range nodes {
		if n.Status != cluster.NodeReady {
			p.object("%s is %s, so it cannot stop its work or report on it", n.Name, n.Status)
		}
		d.planNode(p, n)
		d.describe(p, n)
		p.nextBatch()
	}
	if len(nodes) > 1 {
		p.expect("The nodes drain one after another, and a stall leaves the rest untouched. Work may move to a later one, and then move again.")
	}
	if !p.snap.Access.AllNamespaces {
		p.warn("This token cannot read every namespace. Work that it cannot see is drained too, and drover cannot say that a node is safe to power off.")
	}
	if len(nodes) > 0 {
		checkFit(p, nodes, slices.ContainsFunc(nodes, func(n *cluster.Node) bool { return d.hastens(n, p.now) }))
	}
	p.expect("A drained node stays ineligible.")
	if d.Force && len(nodes) == 1 {
		p.mustType(nodes[0].Name, "A forced drain stops everything on %s at once.", nodes[0].Name)
	} else if d.Force {
		p.mustType(strconv.Itoa(len(nodes)), "A forced drain stops everything on these %d nodes, one node at a time.", len(nodes))
	}
}

// hastens reports whether the request makes a node lose its work sooner.
// Extending a drain that does not fit is the cure, and must not be refused.
func (d Drain) hastens(n *cluster.Node, now time.Time) bool {
	switch {
	case !n.Draining || d.Force:
		return true
	case !d.sets(n) || d.NoDeadline:
		return false
	}
	return n.Drain == nil || n.Drain.ForceAt.IsZero() || now.Add(d.deadline()).Before(n.Drain.ForceAt)
}

func (d Drain) name(p *planner, nodes []*cluster.Node) {
	names := nameNodes(nodes)
	switch {
	case d.Force:
		p.title("drain", "Force the drain of %s", names)
	case len(nodes) != 1 || !nodes[0].Draining:
		p.title("drain", "Drain %s", names)
	case !d.sets(nodes[0]):
		p.title("drain", "Follow the drain of %s", names)
	case d.hastens(nodes[0], p.now):
		p.title("drain", "Shorten the drain of %s", names)
	default:
		p.title("drain", "Extend the drain of %s", names)
	}
}

func (d Drain) planNode(p *planner, n *cluster.Node) {
	t := p.target(Target(n.Subject()))
	// Nomad replaces a drain's spec whole, so what was spared must be named again.
	args := Args{Deadline: Duration(d.deadline()), IgnoreSystem: d.IgnoreSystem || sparesSystem(n), DrainStarted: drainStarted(n)}
	if d.sets(n) {
		what := "drain " + t.String()
		if n.Draining {
			what = "change the drain of " + t.String()
		}
		p.add(Step{Op: OpDrain, Target: t, Args: args, Summary: sentence("%s, %s", what, deadlineWords(d.deadline())), Command: drainCommand(n, args)})
	} else {
		p.expect("%s is draining already. Its deadline stays as it is.", n.Name)
	}
	if d.Detach {
		p.warn("drover does not wait. Before you power %s off, run: drover wait %s", n.Name, cluster.ShortID(n.ID))
		return
	}
	args = Args{IgnoreSystem: args.IgnoreSystem}
	work := movable(p.snap.NodeAllocs(n.ID))
	if !d.Force && (slices.ContainsFunc(work, (*cluster.Alloc).Stopping) || n.Draining && len(work) == 0) {
		p.add(Step{Op: OpAwaitEmpty, Target: t, Args: args, Summary: sentence("wait for the work to leave %s", n.Name)})
		p.add(Step{Op: OpNudgeDrain, Target: t, Summary: sentence("send the deadline again, should Nomad miss that %s is empty", n.Name)})
	}
	p.add(Step{Op: OpAwaitPowerOff, Target: t, Args: args, Summary: sentence("wait until %s is safe to power off", n.Name)})
	for _, a := range work {
		args.Limit = max(args.Limit, Duration(healthyDeadline(p.snap.Job(a.Job()).Group(a.Group))))
	}
	args.Limit += Duration(slack)
	p.add(Step{Op: OpAwaitMoved, Target: t, Args: args, Summary: "wait until all its work runs elsewhere"})
}

// movable are the allocations that a drain waits for.
func movable(allocs []*cluster.Alloc) []*cluster.Alloc {
	return where(allocs, func(a *cluster.Alloc) bool { return !a.Terminal() && a.JobType != cluster.SystemJob })
}

func deadlineWords(d time.Duration) string {
	switch {
	case d < 0:
		return "stopping everything now"
	case d == 0:
		return "with no deadline"
	}
	return "with a deadline of " + exactly(d) + " from now"
}

// exactly writes a duration without rounding, as a flag takes it.
func exactly(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

func drainCommand(n *cluster.Node, args Args) string {
	flags := "-deadline " + exactly(time.Duration(args.Deadline))
	if args.Deadline < 0 {
		flags = "-force"
	} else if args.Deadline == 0 {
		flags = "-no-deadline"
	}
	if args.IgnoreSystem {
		flags += " -ignore-system"
	}
	return rules.Command("node drain -enable "+flags, "", cluster.ShortID(n.ID))
}

// describe says what a drain does to each kind of work on a node.
func (d Drain) describe(p *planner, n *cluster.Node) {
	var moves, batch, last, stopping []*cluster.Alloc
	var slowest *cluster.Alloc
	var longest time.Duration
	spared := d.IgnoreSystem || sparesSystem(n)
	for _, a := range where(p.snap.NodeAllocs(n.ID), func(a *cluster.Alloc) bool { return !a.Terminal() }) {
		group := p.snap.Job(a.Job()).Group(a.Group)
		switch {
		case a.MeantToStop():
			stopping = append(stopping, a)
		case a.JobType == cluster.SystemJob:
			if last = append(last, a); spared {
				continue
			}
		case a.JobType.Finite():
			batch = append(batch, a)
		default:
			if moves = append(moves, a); group != nil && group.Count == 1 {
				p.warn("%s has only one copy, so there is a gap: it is down until its replacement has started.", groupName(a))
			}
		}
		if spec := p.spec(a); spec != nil && rules.LongestStop(spec) > longest {
			slowest, longest = a, rules.LongestStop(spec)
		}
	}
	list := func(allocs []*cluster.Alloc, format string) {
		if len(allocs) > 0 {
			p.expect(format, n.Name, allocNames(allocs))
		}
	}
	if d.Force {
		list(moves, "Stops at once on %s, whatever its migrate block says, and moves: %s.")
		if len(batch) > 0 {
			p.warn("Batch work on %s is stopped unfinished, and may not run again: %s.", n.Name, allocNames(batch))
		}
	} else {
		list(moves, "Moves off %s: %s.")
		list(batch, "Waited for on %s, and stopped unfinished at any deadline: %s.")
	}
	list(stopping, "Already stopping on %s: %s.")
	if spared {
		list(last, "Left running on %s: %s.")
	} else {
		list(last, "Stops last on %s: %s.")
	}
	if len(moves)+len(batch)+len(last)+len(stopping) == 0 {
		p.expect("Nothing runs on %s.", n.Name)
	}
	if slowest != nil {
		p.expect("The slowest stop on %s may take %s (%s).", n.Name, human.Duration(longest), cluster.Qualify(slowest.Name, slowest.Namespace))
		if deadline := d.deadline(); d.Force {
			p.expect("Forcing kills nothing sooner: shutdown_delay and kill_timeout still apply.")
		} else if d.sets(n) && deadline > 0 && deadline < longest {
			p.warn("That stop may outlast the deadline, so Nomad may call the drain of %s complete while it still runs.", n.Name)
		}
	}
	if d.NoDeadline {
		p.warn("Without a deadline, a drain that stalls lasts for ever.")
	}
}

func (w Wait) draft(p *planner) {
	nodes := p.nodes(w.Node)
	p.title("wait", "Wait for %s", nameNodes(nodes))
	for _, n := range nodes {
		p.add(Step{
			Op: OpAwaitPowerOff, Target: p.target(Target(n.Subject())), Args: Args{IgnoreSystem: w.IgnoreSystem},
			Summary: sentence("wait until %s is safe to power off", n.Name),
		})
	}
}
