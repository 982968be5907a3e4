package views

import (
	"fmt"
	"slices"

	"drover/human"
	"drover/overview"
	"drover/theme"
)

func (f Frame) headroomPanel(o Overview) panel {
	p := panel{title: "Headroom", caption: []Line{dimmed("reserved"), dimmed("on nodes that take work")}, draw: func(f Frame) []Line { return f.headroomLines(o) }}
	if !f.Snap.Access.AllNamespaces {
		p.caption = []Line{Text(theme.Warning, "of visible work only")}
	}
	return p
}

// whyNoNodes is empty if the nodes can be drawn.
func (f Frame) whyNoNodes(o Overview) string {
	switch {
	case !f.Snap.Access.CanReadNodes:
		return "The token lacks node:read."
	case len(o.Nodes) == 0:
		return "No client has joined."
	}
	return ""
}

func (f Frame) headroomLines(o Overview) []Line {
	if why := f.whyNoNodes(o); why != "" {
		return f.sentence(dimmed(why))
	}
	if !o.IsReservationKnown {
		return f.sentence(dimmed("Loading" + f.Theme.Ellipsis))
	}
	losses := f.sentence(f.lossesLine(o.Losses))
	// The verdict gives up its later lines before the bars do.
	const minBarLines = 2
	losses = firstN(losses, max(f.Height-minBarLines, 1))
	bars := f.poolBars(o.Pools)
	return slices.Concat(f.WithSize(f.Width, f.Height-len(losses)).fitLines(bars, len(bars)), losses)
}

// poolBars draws memory and CPU for a single pool, and for each of several the one that is scarcer.
func (f Frame) poolBars(pools []overview.Pool) []Line {
	type resource struct {
		label          Line
		capacity, free int
		amountInWords  func(int) string
	}
	var resources []resource
	for _, pool := range pools {
		memory := resource{Plain("memory"), pool.Capacity.MemoryMB, pool.Free.MemoryMB, memoryInWords}
		cpu := resource{Plain("CPU"), pool.Capacity.CPU, pool.Free.CPU, cpuInWords}
		if len(pools) == 1 {
			resources = append(resources, memory, cpu)
			break
		}
		scarcer := memory
		if percentOf(cpu.free, cpu.capacity) < percentOf(memory.free, memory.capacity) {
			scarcer = cpu
		}
		scarcer.label = Plain(pool.Name)
		resources = append(resources, scarcer)
	}
	var labels []Line
	for _, r := range resources {
		labels = append(labels, r.label)
	}
	labelWidth := widest(labels, f.Width/4)
	const freeWidth = len(" 99.9 GHz free")
	barWidth := f.Width - labelWidth - 1 - shareLabelWidth - freeWidth
	var lines []Line
	for _, r := range resources {
		amount := Text(theme.Warning, "no node takes work")
		if r.capacity > 0 {
			amount = f.shareBar(r.capacity-r.free, r.capacity, barWidth).Add(theme.Dim, fmt.Sprintf("%*s", freeWidth, r.amountInWords(r.free)+" free"))
		}
		lines = append(lines, Join(f.nameCell(r.label, labelWidth), Spaces(1), amount))
	}
	return lines
}

func memoryInWords(mb int) string { return scaledAmount(mb, 1024, "MB", "GB", "TB") }

func cpuInWords(mhz int) string { return scaledAmount(mhz, 1000, "MHz", "GHz", "THz") }

// scaledAmount gives an amount in the largest unit that leaves at least 1, each being step times the last.
func scaledAmount(amount int, step float64, units ...string) string {
	value := float64(amount)
	unit := 0
	for value >= step && unit+1 < len(units) {
		value /= step
		unit++
	}
	if unit == 0 || value >= 100 {
		return fmt.Sprintf("%.0f %s", value, units[unit])
	}
	return fmt.Sprintf("%.1f %s", value, units[unit])
}

func (f Frame) lossesLine(losses *overview.Losses) Line {
	const maxNamed = 2
	named := func(names []string) string {
		var short []string
		for _, name := range firstN(names, maxNamed) {
			short = append(short, shortNodeName(name).String())
		}
		return human.Alternatives(short, len(names))
	}
	switch {
	case losses == nil:
		return dimmed("Trying the loss of a node" + f.Theme.Ellipsis)
	case losses.Ready == 0:
		return Text(theme.Warning, f.Theme.Warning+" No node is ready")
	case len(losses.NotAbsorbed) > 0 && losses.Tried < losses.Ready:
		return Text(theme.Warning, fmt.Sprintf("%s Cannot lose %d of the %d fullest nodes", f.Theme.Warning, len(losses.NotAbsorbed), losses.Tried))
	case len(losses.NotAbsorbed) > 0:
		return Text(theme.Warning, f.Theme.Warning+" Cannot lose "+named(losses.NotAbsorbed))
	case len(losses.Unsure) > 0:
		return dimmed("? Cannot tell if " + named(losses.Unsure) + " can be lost")
	case losses.Tried < losses.Ready:
		return Plain(fmt.Sprintf("Can lose any one of the %d fullest", losses.Tried)).Add(theme.Dim, "; drover capacity tries all")
	}
	return Text(theme.Good, f.Theme.OK+" ").Add(theme.Plain, "Can lose any one node")
}
