package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// Nodes lists nodes.
func Nodes() *Listing[*cluster.Node] {
	type field = Field[*cluster.Node]
	type snapshot = cluster.Snapshot
	label := func(title string, from int, value func(*cluster.Node) string) field {
		return field{
			Column: Column{Title: title, Min: len(title), Max: 16, From: from}, Searched: search.Text,
			Cell: func(_ Frame, n *cluster.Node) Line { return dimmed(value(n)) },
			Key:  func(_ *snapshot, n *cluster.Node) SortKey { return byText(value(n)) },
		}
	}
	gauge := func(title string, amount func(cluster.Resources) int) field {
		return field{
			Column: Column{Title: title, Min: 10},
			Cell: func(f Frame, n *cluster.Node) Line {
				return f.reserved(n, amount, 5)
			},
			Key: func(s *snapshot, n *cluster.Node) SortKey {
				return byMostFirst(percent(amount(s.Reserved(n.ID)), amount(n.Capacity)))
			},
		}
	}
	return &Listing[*cluster.Node]{
		Noun:     "node",
		ID:       func(n *cluster.Node) string { return n.ID },
		Subject:  (*cluster.Node).Subject,
		Describe: describeNode,
		Detail:   Frame.nodeDetail,
		Fields: []field{{
			Column: Column{Title: "ID", Min: 8, From: 100}, Searched: search.ID,
			Cell: func(_ Frame, n *cluster.Node) Line { return shortID(n.ID) },
			Key:  func(_ *snapshot, n *cluster.Node) SortKey { return byID(n.ID) },
		}, {
			Column: Column{Title: "NAME", Min: 6, Max: 40, Name: true}, Searched: search.Name,
			Cell: func(_ Frame, n *cluster.Node) Line { return nodeName(n.Name) },
			Key:  func(_ *snapshot, n *cluster.Node) SortKey { return byText(n.Name) },
		},
			label("DC", 110, func(n *cluster.Node) string { return n.Datacenter }),
			label("POOL", 125, func(n *cluster.Node) string { return n.Pool }),
			label("VERSION", 135, func(n *cluster.Node) string { return n.Version }),
			{
				Column: Column{Title: "STATE", Min: 6, Max: 12, Whole: true}, Searched: search.Status,
				Cell: func(_ Frame, n *cluster.Node) Line { return Text(nodeState(n)) },
				Key: func(_ *snapshot, n *cluster.Node) SortKey {
					_, state := nodeState(n)
					return byText(state)
				},
			}, {
				Column: Column{Title: "ALLOCS", Min: 6, Right: true},
				Cell:   func(f Frame, n *cluster.Node) Line { return Plain(strconv.Itoa(len(held(f.Snap.NodeAllocs(n.ID))))) },
				Key:    func(s *snapshot, n *cluster.Node) SortKey { return byMostFirst(len(held(s.NodeAllocs(n.ID)))) },
			},
			gauge("CPU", cpu), gauge("MEMORY", memory),
			{
				Column: Column{Title: "DRAIN", Min: 5, Max: 30, From: 70},
				Cell:   Frame.drainNote,
			},
		},
	}
}

func cpu(r cluster.Resources) int    { return r.CPU }
func memory(r cluster.Resources) int { return r.MemoryMB }

func percent(part, whole int) int {
	if whole <= 0 {
		return 0
	}
	return max(part*100/whole, min(part, 1))
}

// held is the allocations that still hold resources, those in trouble first.
func held(allocs []*cluster.Alloc) []*cluster.Alloc {
	return troubleFirst(slices.DeleteFunc(slices.Clone(allocs), (*cluster.Alloc).Terminal), (*cluster.Alloc).Mismatch)
}

// troubleFirst moves the rows in trouble to the front, and otherwise keeps their order.
func troubleFirst[T any](rows []T, trouble func(T) bool) []T {
	var first []T
	at := len(rows)
	for _, row := range slices.Backward(rows) {
		if trouble(row) {
			first = append(first, row)
		} else {
			at--
			rows[at] = row
		}
	}
	slices.Reverse(first)
	copy(rows, first)
	return rows
}

func nodeState(n *cluster.Node) (theme.Style, string) {
	switch {
	case n.Down():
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

func describeNode(_ *cluster.Snapshot, n *cluster.Node) search.Row {
	_, state := nodeState(n)
	return search.Row{
		Name: n.Name, ID: n.ID, Node: n.Name, NodeID: n.ID, Status: state, Desired: string(n.Status),
		Text: [3]string{n.Datacenter, n.Pool + " " + n.Class, n.Version + " " + n.Address},
		Is:   search.Mismatch.If(!n.Schedulable()) | search.Draining.If(n.Draining),
	}
}

// reserved draws the share of a node that allocations hold. It is a lower bound
// where the token cannot see them all.
func (f Frame) reserved(n *cluster.Node, amount func(cluster.Resources) int, width int) Line {
	if slices.ContainsFunc(f.Snap.NodeAllocs(n.ID), func(a *cluster.Alloc) bool { return !a.TasksKnown && !a.Terminal() }) {
		return dimmed("loading")
	}
	part, whole := amount(f.Snap.Reserved(n.ID)), amount(n.Capacity)
	style, figure := theme.Accent, strconv.Itoa(percent(part, whole))+"%"
	if percent(part, whole) >= 90 {
		style = theme.Warning
	}
	if !f.Snap.Access.AllNamespaces && len(figure) < 4 {
		figure += "+"
	}
	return f.Bar(style, part, whole, width).Add(theme.Plain, fmt.Sprintf(" %4s", figure))
}

func (f Frame) drainNote(n *cluster.Node) Line {
	if n.Draining {
		return f.drainBrief(n)
	}
	if n.Eligible || n.Status != cluster.NodeReady {
		return nil
	}
	switch verdict := f.Snap.SafeToPowerOff(n.ID); {
	case verdict.Safe == cluster.Yes:
		return Text(theme.Good, "safe to power off")
	case verdict.Safe == cluster.No && n.LastDrain.Status == cluster.DrainComplete:
		return Text(theme.Warning, fmt.Sprintf("over, %d still running", len(verdict.Remaining)))
	}
	return nil
}

func (f Frame) drainBrief(n *cluster.Node) Line {
	drain := rules.DrainOf(f.Snap, n)
	line := Plain(fmt.Sprintf("%d of %d", drain.Done, drain.Total))
	if drain.ForceAt.After(f.Now) {
		line = line.Add(theme.Dim, ", "+human.Duration(drain.ForceAt.Sub(f.Now))+" left")
	}
	return line
}

func (f Frame) drainProgress(n *cluster.Node) Line {
	drain := rules.DrainOf(f.Snap, n)
	var deadline string
	switch {
	case n.Drain == nil:
	case drain.ForceAt.IsZero():
		deadline = "there is no deadline"
	case drain.ForceAt.After(f.Now):
		deadline = "the deadline stops the rest in " + human.Duration(drain.ForceAt.Sub(f.Now))
	default:
		deadline = "the deadline has passed"
	}
	return Separate(Spaces(1), Plain(fmt.Sprintf("Drained %d of %d", drain.Done, drain.Total)),
		f.Bar(theme.Accent, drain.Done, drain.Total, 10), Plain(deadline))
}

// tenants lists what runs on a node and, during a drain, where each stands.
func (f Frame) tenants(n *cluster.Node) []Line {
	if !n.Draining {
		return listedUpTo(maxAllocsListed, held(f.Snap.NodeAllocs(n.ID)), func(a *cluster.Alloc) []Line { return f.allocLine(a, nil) })
	}
	allocs := troubleFirst(rules.DrainOf(f.Snap, n).Allocs, func(d rules.DrainAlloc) bool { return d.Step != rules.DrainMoved })
	return listed(allocs, func(d rules.DrainAlloc) []Line {
		step := Plain(d.Step.String())
		if r := d.Replacement; r != nil {
			step = step.Add(theme.Plain, " "+f.Theme.Arrow+" "+r.NodeName).Add(allocStyle(r), " "+string(r.Client))
		} else if d.Step == rules.DrainMoved {
			step = Plain("ended here")
		}
		return f.allocLine(d.Alloc, step)
	})
}

// powerOff says whether a node may be switched off. It is empty for one in
// ordinary service.
func (f Frame) powerOff(n *cluster.Node) []Line {
	if n.Schedulable() {
		return nil
	}
	verdict := f.Snap.SafeToPowerOff(n.ID)
	lead := Text(theme.Warning, "Cannot tell if it may be powered off: ")
	switch verdict.Safe {
	case cluster.Yes:
		lead = Text(theme.Good|theme.Bold, "Safe to power off: ")
	case cluster.No:
		lead = Text(theme.Warning, "Not safe to power off: ")
	case cluster.CannotTell:
	}
	return f.Wrap(lead.Add(theme.Plain, verdict.Reason+"."), 2)
}

func (f Frame) nodeDetail(n *cluster.Node, result rules.Result) Detail {
	d := Detail{Title: Join(Text(theme.Bold, n.Name), Spaces(2), shortID(n.ID))}
	d.Body, d.Fix = f.problems(result, n.Subject())
	gauge := func(label, unit string, amount func(cluster.Resources) int) []Line {
		figures := fmt.Sprintf("  %d of %d %s reserved", amount(f.Snap.Reserved(n.ID)), amount(n.Capacity), unit)
		return f.field(label, f.reserved(n, amount, 16).Add(theme.Dim, figures))
	}
	var drivers []string
	var sick Line
	for _, driver := range n.Drivers {
		if driver.Detected && driver.Healthy {
			drivers = append(drivers, driver.Name)
		} else if driver.Detected {
			sick = f.Dotted(sick, Text(theme.Warning, driver.Name+" is unhealthy"))
		}
	}
	if n.Draining {
		d.Body = append(d.Body, f.Wrap(f.drainProgress(n), 0)...)
	}
	d.Body = append(d.Body, f.powerOff(n)...)
	d.More = paragraphs(slices.Concat(
		gauge("CPU", "MHz", cpu), gauge("Memory", "MB", memory),
		f.field("Where", f.Dotted(Plain(n.Address), Plain(n.Datacenter), labelled("pool", n.Pool), labelled("class", n.Class), labelled("Nomad", n.Version))),
		f.field("Drivers", f.Dotted(Plain(strings.Join(drivers, ", ")), sick)),
		f.field("ID", dimmed(n.ID)),
	), f.tenants(n))
	return d
}
