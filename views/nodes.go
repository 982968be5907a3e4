package views

import (
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// NodeListing lists nodes.
func NodeListing() *Listing[*cluster.Node] {
	return &Listing[*cluster.Node]{
		Noun:      "node",
		Columns:   nodeColumns(),
		ID:        func(n *cluster.Node) string { return n.ID },
		Subject:   (*cluster.Node).Subject,
		SearchRow: nodeSearchRow,
		Detail:    Frame.nodeDetail,
		Usage:     nodeListUsage(),
	}
}

func nodeColumns() []ListColumn[*cluster.Node] {
	return []ListColumn[*cluster.Node]{
		{
			Column:      Column{Title: "ID", MinWidth: 8, MinTableWidth: 100},
			SearchField: search.ID,
			Cell:        func(_ Frame, n *cluster.Node) Line { return shortID(n.ID) },
			SortKey:     func(_ *cluster.Snapshot, n *cluster.Node) SortKey { return byID(n.ID) },
		},
		{
			Column:      Column{Title: "NAME", MinWidth: 6, MaxWidth: 40, TruncatesMiddle: true},
			SearchField: search.Name,
			Cell:        func(_ Frame, n *cluster.Node) Line { return shortNodeName(n.Name) },
			SortKey:     func(_ *cluster.Snapshot, n *cluster.Node) SortKey { return byText(n.Name) },
		},
		nodeTextColumn("DC", 110, func(n *cluster.Node) string { return n.Datacenter }),
		nodeTextColumn("POOL", 125, func(n *cluster.Node) string { return n.Pool }),
		nodeTextColumn("VERSION", 135, func(n *cluster.Node) string { return n.Version }),
		{
			Column:      Column{Title: "STATE", MinWidth: 6, MaxWidth: 12, Priority: GrowsFirst},
			SearchField: search.Status,
			Cell:        func(_ Frame, n *cluster.Node) Line { return Text(nodeState(n)) },
			SortKey: func(_ *cluster.Snapshot, n *cluster.Node) SortKey {
				_, state := nodeState(n)
				return byText(state)
			},
		},
		{
			Column:  Column{Title: "ALLOCS", MinWidth: 6, AlignsRight: true},
			Cell:    func(f Frame, n *cluster.Node) Line { return Plain(strconv.Itoa(nodeAllocCount(f.Snap, n))) },
			SortKey: func(snap *cluster.Snapshot, n *cluster.Node) SortKey { return largestFirst(nodeAllocCount(snap, n)) },
		},
		nodeResourceColumn("CPU RSVD", "cpu reserved", cpuMHz),
		nodeUsageColumn(cpuUsedTitle, "cpu used", 90, nodeCPUPercent),
		nodeResourceColumn("MEM RSVD", "memory reserved", memoryMB),
		nodeUsageColumn(memoryUsedTitle, "memory used", 80, nodeMemoryPercent),
		{
			Column: Column{Title: "DRAIN", MinWidth: 5, MaxWidth: 64, MinTableWidth: 70},
			Cell:   Frame.drainCell,
		},
	}
}

func nodeTextColumn(title string, minTableWidth int, value func(*cluster.Node) string) ListColumn[*cluster.Node] {
	return ListColumn[*cluster.Node]{
		Column:      Column{Title: title, MinWidth: len(title), MaxWidth: 16, MinTableWidth: minTableWidth},
		SearchField: search.Text,
		Cell:        func(_ Frame, n *cluster.Node) Line { return dimmed(value(n)) },
		SortKey:     func(_ *cluster.Snapshot, n *cluster.Node) SortKey { return byText(value(n)) },
	}
}

func nodeResourceColumn(title, sortName string, amount resourceAmount) ListColumn[*cluster.Node] {
	return ListColumn[*cluster.Node]{
		Column:    Column{Title: title, MinWidth: len(title), Priority: GrowsFirst},
		SortName:  sortName,
		IsMeasure: true,
		Cell:      func(f Frame, n *cluster.Node) Line { return f.reservedBar(n, amount, f.nodeBarWidth()) },
		SortKey: func(snap *cluster.Snapshot, n *cluster.Node) SortKey {
			return largestFirst(percentOf(amount(snap.ReservedOnNode(n.ID)), amount(n.Capacity)))
		},
	}
}

// resourceAmount picks one resource.
type resourceAmount func(cluster.Resources) int

func cpuMHz(r cluster.Resources) int   { return r.CPU }
func memoryMB(r cluster.Resources) int { return r.MemoryMB }

// percentOf rounds down, but gives at least 1 for a part above zero.
func percentOf(part, whole int) int {
	if whole <= 0 {
		return 0
	}
	return max(part*100/whole, min(part, 1))
}

// nodeAllocCount counts the allocations that still hold resources on a node.
func nodeAllocCount(snap *cluster.Snapshot, n *cluster.Node) int {
	count := 0
	for _, a := range snap.NodeAllocs(n.ID) {
		if !a.IsTerminal() {
			count++
		}
	}
	return count
}

// nodeState sums up a node's status, drain and eligibility in one word.
func nodeState(n *cluster.Node) (style theme.Style, state string) {
	switch {
	case n.IsDown():
		return theme.Critical | theme.Bold, string(n.Status)
	case n.Draining:
		return theme.Warning | theme.Bold, "draining"
	case n.Status != cluster.NodeReady:
		return theme.Warning, string(n.Status)
	case !n.Eligible:
		return theme.Warning, "ineligible"
	}
	return theme.Good, string(n.Status)
}

func nodeSearchRow(_ *cluster.Snapshot, n *cluster.Node) search.Row {
	_, state := nodeState(n)
	return search.Row{
		Name:         n.Name,
		ID:           n.ID,
		Node:         n.Name,
		NodeID:       n.ID,
		Status:       state,
		SecondStatus: string(n.Status),
		Prose:        [3]string{n.Datacenter, n.Pool + " " + n.Class, n.Version + " " + n.Address},
		States:       search.Mismatch.If(!n.IsSchedulable()) | search.Draining.If(n.Draining),
	}
}

// nearlyFullPercent is the level from which a bar of resources changes colour.
const nearlyFullPercent = 90

// reservedBar draws the share of a node that allocations hold. A "+" marks it as
// a lower bound, where the token cannot see them all.
func (f Frame) reservedBar(n *cluster.Node, amount resourceAmount, width int) Line {
	isLoading := func(a *cluster.Alloc) bool { return !a.TasksKnown && !a.IsTerminal() }
	if slices.ContainsFunc(f.Snap.NodeAllocs(n.ID), isLoading) {
		return dimmed("loading")
	}
	reserved := amount(f.Snap.ReservedOnNode(n.ID))
	capacity := amount(n.Capacity)
	percent := percentOf(reserved, capacity)
	tone := theme.Accent
	if percent >= nearlyFullPercent {
		tone = theme.Warning
	}
	label := strconv.Itoa(percent) + "%"
	if !f.Snap.Access.AllNamespaces && percent < 100 {
		label += "+"
	}
	return f.bar(tone, reserved, capacity, width).Add(theme.Plain, fmt.Sprintf(" %4s", label))
}

// drainCell says how a drain stands, and then whose it is.
func (f Frame) drainCell(n *cluster.Node) Line {
	record, _ := rules.DrainRecordOf(n, "")
	if !record.KeepsClosed {
		return f.drainState(n)
	}
	return f.JoinWithDots(f.drainState(n), dimmed(record.Note()))
}

func (f Frame) drainState(n *cluster.Node) Line {
	if n.Draining {
		drain := rules.DrainOf(f.Snap, n)
		line := Plain(fmt.Sprintf("%d of %d", drain.Done, drain.Total))
		if drain.ForceAt.After(f.Now) {
			line = line.Add(theme.Dim, ", "+f.timeUntil(drain.ForceAt)+" left")
		}
		return line
	}
	if n.IsHeldByRoll() && n.Roll.Stage == cluster.RollCommand {
		return Text(theme.Accent, "roll: "+rollStageName(n))
	}
	if n.Eligible || n.Status != cluster.NodeReady {
		return nil
	}
	verdict := f.safeToPowerOff(n.ID)
	switch {
	case verdict.Safe == cluster.Yes:
		return Text(theme.Good, f.byTense("safe to power off", "was safe to power off"))
	case verdict.Blocker == cluster.BlockedByDisk:
		return Text(theme.Warning, "disk not copied yet")
	case verdict.Blocker == cluster.BlockedByClaim:
		return Text(theme.Warning, "volume still claimed")
	case verdict.Blocker == cluster.BlockedByMount:
		return Text(theme.Warning, "may still be mounted")
	case verdict.Blocker == cluster.BlockedByVanished:
		return Text(theme.Warning, "work vanished alive")
	case verdict.Blocker == cluster.BlockedByDriver:
		return Text(theme.Warning, "driver in doubt")
	case verdict.Blocker == cluster.BlockedByNoAnswer || verdict.Blocker == cluster.BlockedByReport:
		return Text(theme.Warning, "cannot tell if safe")
	case verdict.Safe == cluster.No && n.LastDrain.Status == cluster.DrainComplete:
		return Text(theme.Warning, fmt.Sprintf("over, %d still running", len(verdict.Remaining)))
	}
	return nil
}
