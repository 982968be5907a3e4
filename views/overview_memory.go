package views

import (
	"fmt"

	"drover/overview"
	"drover/theme"
)

func (f Frame) memoryPanel(o Overview) panel {
	use := o.MemoryUse
	p := panel{title: "Most memory used", draw: func(f Frame) []Line { return f.memoryLines(use) }}
	switch {
	case use == nil || use.Read == 0:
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
	case use == nil:
		return nil
	case use.Running == 0:
		return f.sentence(dimmed("Nothing runs."))
	case use.Read == 0:
		return f.sentence(dimmed("Unknown: " + use.WhyUnknown + "."))
	}
	const (
		amountWidth = len(" 1023 MB ")
		maxMeter    = 30
	)
	users := firstN(use.Top, f.Height)
	var names []Line
	for _, user := range users {
		names = append(names, f.subjectName(user.Alloc.Subject()))
	}
	nameWidth := widest(names, f.Width*2/5)
	meterWidth := min(f.Width-nameWidth-amountWidth-shareLabelWidth, maxMeter)
	lines := make([]Line, len(users))
	for i, user := range users {
		share := dimmed("no limit")
		if task := user.FullestTask; task.Limit > 0 {
			share = f.shareBar(task.Used, task.Limit, meterWidth)
		}
		amount := Plain(fmt.Sprintf("%*s ", amountWidth-1, memoryInWords(user.MemoryMB)))
		lines[i] = Join(f.nameCell(names[i], nameWidth), amount, share)
	}
	return lines
}
