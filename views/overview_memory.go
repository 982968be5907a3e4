package views

import (
	"fmt"

	"drover/cluster"
	"drover/overview"
	"drover/theme"
)

func (f Frame) memoryPanel(o Overview) panel {
	use := o.MemoryUse
	p := panel{title: "Most memory used", draw: func(f Frame) []Line { return f.memoryLines(use) }}
	switch {
	case use == nil || use.Read == 0 || f.Snap.Connection.State == cluster.Stale:
	case use.Read < use.Running:
		p.caption = []Line{Text(theme.Warning, fmt.Sprintf("%d of %d read", use.Read, use.Running))}
	default:
		p.caption = []Line{dimmed("against its limit")}
	}
	return p
}

func (f Frame) memoryLines(use *overview.MemoryUse) []Line {
	switch {
	case f.IsPast:
		return f.sentence(dimmed("Usage is not recorded."))
	case f.Snap.Connection.State == cluster.Stale:
		return f.sentence(dimmed("Unknown: the data is stale."))
	case use == nil:
		return nil
	case use.Running == 0:
		return f.sentence(dimmed("Nothing runs."))
	case use.Read == 0:
		return f.sentence(dimmed("Unknown: " + use.WhyUnknown + "."))
	}
	const (
		amountWidth = len(" 1023 MB ")
		minMeter    = 8
		maxMeter    = 30
	)
	users := firstN(use.Top, f.Height)
	var names, nodes []Line
	for _, user := range users {
		names = append(names, f.subjectName(user.Alloc.Subject()))
		nodes = append(nodes, Join(Spaces(2), shortNodeName(user.Alloc.NodeName).WithTone(theme.Dim)))
	}
	nameWidth := widest(names, f.Width*2/5)
	room := f.Width - nameWidth - amountWidth - shareLabelWidth
	// Only its node tells the copies of a system job apart.
	nodeWidth := widest(nodes, f.Width)
	if room-nodeWidth < minMeter {
		nodeWidth = 0
	}
	meterWidth := min(room-nodeWidth, maxMeter)
	lines := make([]Line, len(users))
	for i, user := range users {
		share := dimmed("no limit")
		if task := user.FullestTask; task.Limit > 0 {
			share = f.shareBar(task.Used, task.Limit, meterWidth)
		}
		amount := Plain(fmt.Sprintf("%*s ", amountWidth-1, memoryInWords(user.MemoryMB)))
		lines[i] = f.nameCell(names[i], nameWidth)
		if nodeWidth > 0 {
			lines[i] = Join(lines[i], PadRight(nodes[i], nodeWidth))
		}
		lines[i] = Join(lines[i], amount, share)
	}
	return lines
}
