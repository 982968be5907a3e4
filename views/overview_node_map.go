package views

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"drover/overview"
	"drover/theme"
)

// nodeGroup is the nodes of one datacenter, or all of them without a name.
type nodeGroup struct {
	name  string
	nodes []overview.Node
}

// mapLabelShare keeps the name of a datacenter to a tenth of the width.
const mapLabelShare = 10

// nodeMap draws a cell for each node: its mark, or how much of a ready one is reserved. Where
// that does not fit, a cell stands for several nodes, and shows the worst.
func (f Frame) nodeMap(nodes []overview.Node) []Line {
	const minHeightForNames = 3
	var names []Line
	if worst := f.worstNodesLine(nodes); worst != nil && f.Height >= minHeightForNames {
		names = []Line{worst}
	}
	const legendRow = 1
	area := f.WithSize(f.Width, max(f.Height-len(names)-legendRow, 1))
	groups := byDatacenter(nodes)
	whole := []nodeGroup{{nodes: nodes}}
	// The datacenters' names are not worth a coarser map.
	withNames := area.narrowed(f.Width/mapLabelShare + 1)
	if len(groups) == 1 || len(groups) > area.Height ||
		withNames.chooseMapLayout(groups).nodesPerCell > area.chooseMapLayout(whole).nodesPerCell {
		groups = whole
	}
	var labels []Line
	for _, group := range groups {
		labels = append(labels, dimmed(group.name))
	}
	labelWidth := widest(labels, f.Width/mapLabelShare)
	margin := labelWidth + min(labelWidth, 1)
	layout := area.narrowed(margin).chooseMapLayout(groups)

	var lines []Line
	for i, group := range groups {
		label := PadRight(f.Truncate(labels[i], labelWidth), margin)
		for row := range slices.Chunk(group.nodes, layout.nodesPerRow()) {
			lines = append(lines, Join(label, f.mapRow(row, layout)))
			label = Spaces(margin)
		}
	}
	return firstN(slices.Concat(lines, []Line{f.mapLegend(layout)}, names), f.Height)
}

func byDatacenter(nodes []overview.Node) []nodeGroup {
	inDatacenter := map[string][]overview.Node{}
	for _, n := range nodes {
		inDatacenter[n.Datacenter] = append(inDatacenter[n.Datacenter], n)
	}
	var groups []nodeGroup
	for _, name := range slices.Sorted(maps.Keys(inDatacenter)) {
		groups = append(groups, nodeGroup{name: name, nodes: inDatacenter[name]})
	}
	return groups
}

type mapLayout struct {
	cellsPerRow, nodesPerCell int
	gap                       int // after each cell
}

func (l mapLayout) nodesPerRow() int { return l.cellsPerRow * l.nodesPerCell }

// chooseMapLayout gives the roomiest that fits. The frame has a row for each group.
func (f Frame) chooseMapLayout(groups []nodeGroup) mapLayout {
	layout := mapLayout{cellsPerRow: max((f.Width+1)/2, 1), nodesPerCell: 1, gap: 1}
	for {
		rows := 0
		for _, group := range groups {
			rows += divideRoundingUp(len(group.nodes), layout.nodesPerRow())
		}
		switch {
		case rows <= f.Height:
			return layout
		case layout.gap > 0:
			layout = mapLayout{cellsPerRow: max(f.Width, 1), nodesPerCell: 1}
		default:
			layout.nodesPerCell++
		}
	}
}

func (f Frame) mapRow(nodes []overview.Node, layout mapLayout) Line {
	var row styledRun
	for cell := range slices.Chunk(nodes, layout.nodesPerCell) {
		worst := slices.MaxFunc(cell, func(a, b overview.Node) int {
			return cmp.Or(cmp.Compare(a.State(), b.State()), cmp.Compare(a.Load(), b.Load()))
		})
		glyph, tone := f.mapCell(worst)
		if worst.State() != overview.NodeReady && layout.gap == 0 {
			tone |= theme.Banner
		}
		row.add(tone, glyph+" "[:layout.gap])
	}
	return row.line()
}

func (f Frame) mapCell(n overview.Node) (glyph string, tone theme.Style) {
	switch {
	case n.State() != overview.NodeReady:
		return f.nodeMark(n.State())
	case !n.IsReservationKnown:
		return f.Theme.Dot, theme.Dim
	}
	// The full block is left out, so that the rows stay apart.
	top := len(f.Theme.Levels) - 2
	return f.Theme.Levels[int(n.Load()*float64(top)+0.5)], loadTone(int(n.Load() * 100))
}

func (f Frame) mapLegend(layout mapLayout) Line {
	levels := f.Theme.Levels
	legend := Text(theme.Accent, levels[0]+levels[3]+levels[6]).Add(theme.Dim, " reserved")
	if layout.nodesPerCell > 1 {
		return f.JoinWithDots(legend, dimmed("the worst of each "+strconv.Itoa(layout.nodesPerCell)))
	}
	return f.JoinWithDots(legend, dimmed("a cell for each node"))
}
