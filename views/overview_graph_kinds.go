package views

import (
	"strconv"

	"drover/history"
	"drover/overview"
	"drover/theme"
)

// A graph is one figure over time. Higher is always worse.
type graph struct {
	name string
	// value is what a column's height stands for, and top the value of a full column.
	value func(overview.Totals) int
	top   int
	tone  func(overview.Totals) theme.Style
	label func(overview.Totals) string
}

// countGraph is scaled to its highest sample.
func countGraph(name string, samples []history.Sample, count func(overview.Totals) int) graph {
	const minTop = 4
	g := graph{name: name, value: count, top: minTop}
	for _, s := range samples {
		g.top = max(g.top, count(s.Totals))
	}
	g.label = func(t overview.Totals) string { return strconv.Itoa(count(t)) }
	g.tone = func(t overview.Totals) theme.Style {
		if count(t) > 0 {
			return theme.Warning
		}
		return theme.Good
	}
	return g
}

func problemsGraph(samples []history.Sample) graph {
	g := countGraph("warn or crit", samples, func(t overview.Totals) int { return t.Critical + t.Warnings })
	toneByCount := g.tone
	g.tone = func(t overview.Totals) theme.Style {
		if t.Critical > 0 {
			return theme.Critical
		}
		return toneByCount(t)
	}
	return g
}

// notServingGraph counts the copies that are known not to serve. It is green only if all others are known to.
func notServingGraph(samples []history.Sample) graph {
	missing := func(t overview.Totals) int { return t.Wanted - t.Serving - t.Unknown }
	g := countGraph("not serving", samples, missing)
	toneByCount := g.tone
	g.tone = func(t overview.Totals) theme.Style {
		if missing(t) == 0 && t.Unknown > 0 {
			return theme.Dim
		}
		return toneByCount(t)
	}
	g.label = func(t overview.Totals) string {
		if t.Unknown > 0 {
			return strconv.Itoa(missing(t)) + "+"
		}
		return strconv.Itoa(missing(t))
	}
	return g
}

func reservedGraph(name string, percent func(overview.Totals) int) graph {
	return graph{
		name: name, value: percent, top: 100,
		label: func(t overview.Totals) string { return strconv.Itoa(percent(t)) + "%" },
		tone:  func(t overview.Totals) theme.Style { return loadTone(percent(t)) },
	}
}

// graphsOf lists the graphs, the most telling first.
func (f Frame) graphsOf(samples []history.Sample) []graph {
	graphs := []graph{problemsGraph(samples), notServingGraph(samples)}
	if !f.Snap.Access.CanReadNodes {
		return graphs
	}
	return append(graphs,
		countGraph("nodes out", samples, func(t overview.Totals) int { return t.Nodes - t.OpenNodes }),
		reservedGraph("mem reserved", func(t overview.Totals) int { return percentOf(t.ReservedMemoryMB, t.MemoryMB) }),
		reservedGraph("CPU reserved", func(t overview.Totals) int { return percentOf(t.ReservedCPU, t.CPU) }),
	)
}
