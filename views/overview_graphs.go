package views

import (
	"fmt"
	"slices"
	"time"

	"drover/history"
	"drover/theme"
)

// GraphSpan is the most that the graphs cover.
const GraphSpan = time.Hour

// Graphs is what history has of the hour up to some time.
type Graphs struct {
	Samples []history.Sample // in order
	Until   time.Time
	WhyNone string // said in place of the graphs
}

// span is the shortest of a few that holds every sample, so that a new recording fills the graphs soon.
func (g Graphs) span() (span time.Duration, title string) {
	for _, minutes := range []int{5, 15} {
		span = time.Duration(minutes) * time.Minute
		if len(g.Samples) > 0 && g.Until.Sub(g.Samples[0].At) < span {
			return span, fmt.Sprintf("Last %d minutes", minutes)
		}
	}
	return GraphSpan, "Last hour"
}

func (f Frame) graphsPanel(o Overview) panel {
	_, title := o.Graphs.span()
	p := panel{title: title, draw: func(f Frame) []Line { return f.graphLines(o.Graphs) }}
	switch {
	case f.Snap.Scope != "":
		p.caption = []Line{dimmed("all namespaces")}
	case len(o.Graphs.Samples) > 0:
		p.caption = []Line{KeyHint("<", "rewind")}
	}
	return p
}

func (f Frame) graphLines(g Graphs) []Line {
	if len(g.Samples) == 0 {
		return f.sentence(dimmed(g.WhyNone))
	}
	graphs := firstN(f.graphsOf(g.Samples), f.Height)
	latest := g.Samples[len(g.Samples)-1]
	var names, labels []Line
	for _, gr := range graphs {
		names = append(names, dimmed(gr.name))
		label := Text(gr.tone(latest.Totals), gr.label(latest.Totals))
		if g.Until.Sub(latest.At) > sampleLifetime {
			label = dimmed("?")
		}
		labels = append(labels, label)
	}
	nameWidth := widest(names, f.Width) + 1
	width := max(f.Width-nameWidth-widest(labels, f.Width)-1, 1)
	span, _ := g.span()
	columns := g.columns(span, width)
	var lines []Line
	for i, height := range f.graphHeights(graphs) {
		rows := f.graphRows(graphs[i], columns, height)
		lines = append(lines, Indent(nameWidth, rows[:height-1])...)
		lines = append(lines, Join(PadRight(names[i], nameWidth), rows[height-1], Spaces(1), labels[i]))
	}
	from := dimmed(f.formatTime(g.Until.Add(-span), "15:04"))
	until := dimmed(f.formatTime(g.Until, "15:04"))
	return firstN(append(lines, Join(Spaces(nameWidth), f.WithSize(width, 1).AlignLeftAndRight(from, until))), f.Height)
}

// graphHeights shares out the rows above the axis, the last graph first.
func (f Frame) graphHeights(graphs []graph) []int {
	const (
		axisRow        = 1
		maxGraphHeight = 6
	)
	heights := slices.Repeat([]int{1}, len(graphs))
	free := min(f.Height-axisRow, maxGraphHeight*len(graphs)) - len(graphs)
	for i := range max(free, 0) {
		heights[len(graphs)-1-i%len(graphs)]++
	}
	return heights
}

// sampleLifetime is how long a sample speaks for the cluster, unless another follows.
const sampleLifetime = history.SampleInterval * 3 / 2

// columns gives each column the samples that held during its time, and none in a gap. Columns
// begin at fixed times, so that a graph changes only when it moves by a whole column.
func (g Graphs) columns(span time.Duration, count int) [][]history.Sample {
	step := span / time.Duration(count)
	end := g.Until.Truncate(step).Add(step)
	indexAt := func(t time.Time) int {
		i, _ := slices.BinarySearchFunc(g.Samples, t, func(s history.Sample, t time.Time) int { return s.At.Compare(t) })
		return i
	}
	columns := make([][]history.Sample, count)
	for i := range columns {
		from := end.Add(-step * time.Duration(count-i))
		first := indexAt(from)
		after := indexAt(from.Add(step))
		if first == after && first > 0 && from.Add(step/2).Sub(g.Samples[first-1].At) < sampleLifetime {
			first--
		}
		columns[i] = g.Samples[first:after]
	}
	return columns
}

// graphRows draws the top row first. A time that nobody recorded is dotted.
func (f Frame) graphRows(g graph, columns [][]history.Sample, height int) []Line {
	levels := f.Theme.Levels
	// The top stays one level short of full, so that graphs stay apart.
	steps := height*len(levels) - 1
	rows := make([]styledRun, height)
	for _, samples := range columns {
		level, tone := g.column(samples, steps)
		for y := range rows {
			inRow := level - (height-1-y)*len(levels)
			switch {
			case inRow > 0:
				rows[y].add(tone, levels[min(inRow, len(levels))-1])
			case y == height-1:
				rows[y].add(theme.Border, f.Theme.Dot)
			default:
				rows[y].add(rows[y].style, " ")
			}
		}
	}
	lines := make([]Line, height)
	for y := range rows {
		lines[y] = rows[y].line()
	}
	return lines
}

// column is 0 without a sample, 1 only for a value of zero, and steps only for the top.
func (g graph) column(samples []history.Sample, steps int) (level int, tone theme.Style) {
	if len(samples) == 0 {
		return 0, theme.Border
	}
	worst := slices.MaxFunc(samples, func(a, b history.Sample) int { return g.value(a.Totals) - g.value(b.Totals) })
	return 1 + filledCells(g.value(worst.Totals), g.top, steps-1), g.tone(worst.Totals)
}
