package views

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/rules"
	"drover/theme"
)

func (f Frame) nodeDetail(n *cluster.Node, result rules.Result) Detail {
	problems, fix := f.problemsAndFix(result, n.Subject())
	var drain []Line
	if n.Draining {
		drain = f.Wrap(f.drainProgress(n), 0)
	}
	var earlierDrain []Line
	if record, wasDrained := rules.DrainRecordOf(n, ""); record.KeepsClosed {
		drain = append(drain, f.property("Drain", Plain(record.Describe(f.Now)))...)
	} else if wasDrained {
		earlierDrain = f.property("Drain", dimmed(record.Describe(f.Now)))
	}
	properties := slices.Concat(
		f.property("CPU", f.nodeReservation(n, cpuMHz, "MHz")),
		f.property("Memory", f.nodeReservation(n, memoryMB, "MB")),
		f.nodeUsageLines(n),
		f.property("Where", f.nodeLocation(n)),
		f.property("Drivers", f.nodeDrivers(n)),
		earlierDrain,
		f.property("ID", dimmed(n.ID)),
	)
	return Detail{
		Title: titleWithID(Plain(n.Name), n.ID),
		Body:  slices.Concat(problems, drain, f.powerOffVerdict(n)),
		Fix:   fix,
		Extra: joinParagraphs(properties, f.nodeAllocLines(n)),
	}
}

func (f Frame) drainProgress(n *cluster.Node) Line {
	const barWidth = 10
	drain := rules.DrainOf(f.Snap, n)
	var deadline string
	switch {
	case n.Drain == nil:
		// The drain's options have not been read yet.
	case drain.ForceAt.IsZero():
		deadline = "there is no deadline"
	case drain.ForceAt.After(f.Now):
		deadline = "the deadline stops the rest in " + f.timeUntil(drain.ForceAt)
	default:
		deadline = "the deadline has passed"
	}
	count := Plain(fmt.Sprintf("Drained %d of %d", drain.Done, drain.Total))
	return JoinNonEmpty(Spaces(1), count, f.bar(theme.Accent, drain.Done, drain.Total, barWidth), Plain(deadline))
}

func (f Frame) safeToPowerOff(nodeID string) cluster.PowerOffVerdict {
	return f.Snap.SafeToPowerOff(nodeID, f.Now, cluster.NodeNotes{})
}

// powerOffVerdict says whether a node may be switched off. It is empty for one
// that takes new work.
func (f Frame) powerOffVerdict(n *cluster.Node) []Line {
	if n.IsSchedulable() {
		return nil
	}
	verdict := f.safeToPowerOff(n.ID)
	var answer Line
	switch verdict.Safe {
	case cluster.Yes:
		answer = Text(theme.Good|theme.Bold, f.byTense("Safe to power off: ", "It was safe to power off then: "))
	case cluster.No:
		answer = Text(theme.Warning, f.byTense("Not safe to power off: ", "It was not safe to power off then: "))
	default:
		answer = Text(theme.Warning, "Cannot tell if it may be powered off: ")
	}
	return f.Wrap(answer.Add(theme.Plain, verdict.Reason+"."), 2)
}

func (f Frame) nodeReservation(n *cluster.Node, amount resourceAmount, unit string) Line {
	const barWidth = 16
	text := fmt.Sprintf("  %d of %d %s reserved", amount(f.Snap.ReservedOnNode(n.ID)), amount(n.Capacity), unit)
	return f.reservedBar(n, amount, barWidth).Add(theme.Dim, text)
}

func (f Frame) nodeLocation(n *cluster.Node) Line {
	return f.JoinWithDots(
		Plain(n.Address),
		Plain(n.Datacenter),
		withLabel("pool", n.Pool),
		withLabel("class", n.Class),
		withLabel("Nomad", n.Version),
	)
}

func (f Frame) nodeDrivers(n *cluster.Node) Line {
	var healthy []string
	var unhealthy Line
	for _, driver := range n.Drivers {
		if !driver.Detected {
			continue
		}
		if driver.Healthy {
			healthy = append(healthy, driver.Name)
		} else {
			unhealthy = f.JoinWithDots(unhealthy, Text(theme.Warning, driver.Name+" is unhealthy"))
		}
	}
	return f.JoinWithDots(Plain(strings.Join(healthy, ", ")), unhealthy)
}

// nodeAllocLines lists what runs on a node and, during a drain, how far each has got.
func (f Frame) nodeAllocLines(n *cluster.Node) []Line {
	if !n.Draining {
		allocs := nonTerminalAllocs(f.Snap.NodeAllocs(n.ID))
		return listUpTo(f.listLimit(maxAllocsListed), allocs, func(a *cluster.Alloc) []Line { return f.allocListItem(a, nil) })
	}
	isStillHere := func(d rules.DrainAlloc) bool { return d.Step != rules.DrainMoved }
	allocs := moveToFront(rules.DrainOf(f.Snap, n).Allocs, isStillHere)
	return listUpTo(f.listLimit(maxListedItems), allocs, func(d rules.DrainAlloc) []Line {
		return f.allocListItem(d.Alloc, f.drainStep(d))
	})
}

func (f Frame) drainStep(d rules.DrainAlloc) Line {
	if next := d.Replacement; next != nil {
		return Plain(d.Step.String()).
			Add(theme.Plain, " "+f.Theme.Arrow+" "+next.NodeName).
			Add(f.allocTone(next), " "+string(next.ClientStatus))
	}
	if d.Step == rules.DrainMoved {
		return Plain("ended here")
	}
	return Plain(d.Step.String())
}
