package views

import (
	"fmt"
	"slices"

	"drover/cluster"
	"drover/overview"
	"drover/theme"
)

// maxNodeRows is the most nodes that get a row each. More are drawn as a grid or a map.
const maxNodeRows = 16

func (f Frame) nodesPanel(o Overview) panel {
	counts := map[overview.NodeState]int{}
	for _, n := range o.Nodes {
		counts[n.State()]++
	}
	caption := []Line{
		countedAs(counts[overview.NodeDown], theme.Critical, "down"),
		countedAs(counts[overview.NodeTroubled], theme.Warning, "troubled"),
		countedAs(counts[overview.NodeDraining], theme.Warning, "draining"),
		countedAs(counts[overview.NodeClosed], theme.Warning, "ineligible"),
		countedAs(counts[overview.NodeReady], theme.Dim, "ready"),
	}
	return panel{title: "Nodes", caption: caption, draw: func(f Frame) []Line { return f.nodeLines(o) }}
}

func (f Frame) nodeLines(o Overview) []Line {
	if why := f.whyNoNodes(o); why != "" {
		return f.sentence(dimmed(why))
	}
	const titleRow = 1
	if len(o.Nodes) <= min(maxNodeRows, f.Height-titleRow) {
		return f.nodeRows(o.Nodes)
	}
	if lines := f.nodeGrid(o.Nodes); lines != nil {
		return lines
	}
	return f.nodeMap(o.Nodes)
}

// nodeGrid gives each node its mark, its name and a short meter. It is nil if they do not fit.
func (f Frame) nodeGrid(nodes []overview.Node) []Line {
	const (
		maxNodes   = 60
		meterWidth = 5
		legendRow  = 1
	)
	if len(nodes) > maxNodes {
		return nil
	}
	var names []Line
	for _, n := range nodes {
		names = append(names, shortNodeName(n.Name))
	}
	nameWidth := widest(names, f.Width/2)
	var entries []Line
	for i, n := range nodes {
		glyph, tone := f.nodeMark(n.State())
		percent := int(100 * n.Load())
		load := f.meter(loadTone(percent), percent, 100, meterWidth)
		if !n.IsReservationKnown {
			load = PadRight(dimmed("?"), meterWidth)
		}
		entries = append(entries, Join(Text(tone, glyph+" "), f.nameCell(names[i], nameWidth), Spaces(1), load))
	}
	area := f.WithSize(f.Width, f.Height-legendRow)
	if len(nodes) > area.Height*area.gridColumns(entries[0].Width()) {
		return nil
	}
	return append(area.grid(entries, len(entries)), Join(f.meter(theme.Accent, 1, 2, 2), dimmed(" reserved, of CPU or memory")))
}

// nodeMark is how a node that is not simply ready stands out, also without colour.
func (f Frame) nodeMark(state overview.NodeState) (glyph string, tone theme.Style) {
	switch state {
	case overview.NodeDown:
		return f.Theme.Critical, theme.Critical
	case overview.NodeTroubled:
		return f.Theme.Warning, theme.Warning
	case overview.NodeDraining:
		return f.Theme.Down, theme.Warning
	case overview.NodeClosed:
		return f.Theme.Waiting, theme.Warning
	default:
		return f.Theme.Live, theme.Good
	}
}

func (f Frame) markedNodeName(n overview.Node) Line {
	glyph, tone := f.nodeMark(n.State())
	return Join(Text(tone, glyph+" "), shortNodeName(n.Name))
}

// nodeLabel is a node's mark and name, and its state unless it is ready.
func (f Frame) nodeLabel(n overview.Node) Line {
	_, tone := f.nodeMark(n.State())
	label := f.markedNodeName(n)
	if _, state := nodeState(n.Node); state != string(cluster.NodeReady) {
		return label.Add(tone, " "+state)
	}
	return label
}

func (f Frame) nodeRows(nodes []overview.Node) []Line {
	const (
		gap            = 2
		maxBarWidth    = 30
		minAllocsWidth = 50 // of a panel that has the column
	)
	maxLabelWidth := f.Width * 2 / 5
	var labels []Line
	for _, n := range nodes {
		label := f.nodeLabel(n)
		// Cut short, "ineligible" would read "eligible".
		if label.Width() > maxLabelWidth {
			label = f.markedNodeName(n)
		}
		labels = append(labels, label)
	}
	labelWidth := widest(labels, maxLabelWidth)
	allocsTitle := ""
	if f.Width >= minAllocsWidth {
		allocsTitle = "  ALLOCS"
	}
	cellWidth := min((f.Width-labelWidth-len(allocsTitle))/2-gap, maxBarWidth+shareLabelWidth)
	title := func(resource string) Line {
		if long := resource + " RESERVED"; len("MEMORY RESERVED") <= cellWidth {
			return PadRight(dimmed(long), cellWidth)
		}
		return PadRight(dimmed(resource[:3]+" RSVD"), cellWidth)
	}
	lines := []Line{Join(Spaces(labelWidth+gap), title("CPU"), Spaces(gap), title("MEMORY"), dimmed(allocsTitle))}
	for i, n := range nodes {
		line := Join(f.nameCell(labels[i], labelWidth), Spaces(gap))
		if n.IsReservationKnown {
			barWidth := cellWidth - shareLabelWidth
			cpu := f.shareBar(n.Reserved.CPU, n.Capacity.CPU, barWidth)
			line = Join(line, cpu, Spaces(gap), f.shareBar(n.Reserved.MemoryMB, n.Capacity.MemoryMB, barWidth))
		} else {
			line = Join(line, PadRight(dimmed("loading"), 2*cellWidth+gap))
		}
		if allocsTitle != "" {
			line = line.Add(theme.Plain, fmt.Sprintf("%*d", len(allocsTitle), n.Allocs))
		}
		lines = append(lines, line)
	}
	return lines
}

// worstNodesLine names the nodes that are not simply ready, the worst first.
func (f Frame) worstNodesLine(nodes []overview.Node) Line {
	var worst []overview.Node
	for _, n := range nodes {
		if n.State() != overview.NodeReady {
			worst = append(worst, n)
		}
	}
	slices.SortStableFunc(worst, func(a, b overview.Node) int { return int(b.State() - a.State()) })
	var line Line
	for i, n := range worst {
		longer := JoinNonEmpty(Spaces(2), line, f.nodeLabel(n))
		var rest Line
		if left := len(worst) - i - 1; left > 0 {
			rest = andMore(left)
		}
		if i > 0 && JoinNonEmpty(Spaces(2), longer, rest).Width() > f.Width {
			return Join(line, Spaces(2), andMore(len(worst)-i))
		}
		line = longer
	}
	return line
}
