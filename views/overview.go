package views

import (
	"fmt"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/overview"
	"drover/theme"
)

// Overview is what the panels are drawn from.
type Overview struct {
	*overview.Summary                     // without it, no panel is drawn
	Losses            *overview.Losses    // nil until they are worked out
	MemoryUse         *overview.MemoryUse // likewise
	Graphs            Graphs
	// OwnEvents are those of findings and of drover's actions, the oldest first.
	OwnEvents []*cluster.Event
}

const (
	// threePanelWidth is the width from which three panels stand side by side.
	threePanelWidth = 150
	// graphsRowHeight is the height from which the graphs have a row to themselves.
	graphsRowHeight = 30
)

// Overview draws the cluster at a glance, in as many panels as fit.
func (f Frame) Overview(o Overview) []Line {
	if o.Summary == nil {
		return nil
	}
	graphs := f.graphsPanel(o)
	memory := f.memoryPanel(o)
	changes := f.changesPanel(o)
	switch {
	case f.Height >= graphsRowHeight:
		return f.drawOverview(o, []panel{memory, changes}, []panel{graphs})
	case f.Width >= threePanelWidth:
		return f.drawOverview(o, []panel{graphs, memory, changes})
	}
	return f.drawOverview(o, []panel{graphs, changes})
}

// drawOverview draws the state of the cluster, and then the last rows.
func (f Frame) drawOverview(o Overview, lastRows ...[]panel) []Line {
	serversAndHeadroom := []panel{f.serversPanel(), f.headroomPanel(o)}
	underWay := f.underWayPanel(o)
	var rows []panelRow
	switch {
	case f.Width >= threePanelWidth:
		rows = []panelRow{{panels: append(serversAndHeadroom, underWay)}}
	case f.countUnderWay(o) > 0:
		rows = []panelRow{{panels: []panel{underWay}}, {panels: serversAndHeadroom}}
	default:
		rows = []panelRow{{panels: serversAndHeadroom}}
	}
	rows = append(rows, panelRow{panels: []panel{f.nodesPanel(o), f.servicesPanel(o)}, fitsFirst: true})
	for _, panels := range lastRows {
		rows = append(rows, panelRow{panels: panels})
	}
	return f.drawPanelRows(rows)
}

func andMore(n int) Line { return dimmed("and " + strconv.Itoa(n) + " more") }

// countedAs draws "2 down", or nothing for 0.
func countedAs(n int, tone theme.Style, what string) Line {
	if n == 0 {
		return nil
	}
	return Text(tone, strconv.Itoa(n)+" "+what)
}

// meter draws part out of whole, width cells wide.
func (f Frame) meter(tone theme.Style, part, whole, width int) Line {
	filled := filledCells(part, whole, width)
	return Text(tone, strings.Repeat(f.Theme.MeterFull, filled)).Add(theme.Border, strings.Repeat(f.Theme.MeterEmpty, max(width-filled, 0)))
}

// shareBar draws a meter with its percentage.
func (f Frame) shareBar(part, whole, width int) Line {
	percent := percentOf(part, whole)
	return f.meter(loadTone(percent), part, whole, width).Add(theme.Plain, fmt.Sprintf(" %3d%%", percent))
}

// shareLabelWidth is what shareBar adds to its bar.
const shareLabelWidth = 5

func loadTone(percent int) theme.Style {
	if percent >= nearlyFullPercent {
		return theme.Warning
	}
	return theme.Accent
}

// widest is the width of the widest line, within a limit.
func widest(lines []Line, limit int) int {
	width := 0
	for _, line := range lines {
		width = max(width, line.Width())
	}
	return min(width, limit)
}

// nameCell pads a name to a width, or shortens it in the middle.
func (f Frame) nameCell(name Line, width int) Line {
	return PadRight(f.TruncateMiddle(name, width), width)
}
