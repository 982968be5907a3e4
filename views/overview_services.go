package views

import (
	"fmt"
	"strings"

	"drover/overview"
	"drover/theme"
)

func (f Frame) servicesPanel(o Overview) panel {
	counts := map[overview.ServiceState]int{}
	for _, s := range o.Services {
		counts[s.State()]++
	}
	caption := []Line{
		countedAs(counts[overview.ServiceDown], theme.Critical, "down"),
		countedAs(counts[overview.ServiceShort], theme.Warning, "short"),
		countedAs(counts[overview.ServiceTroubled], theme.Warning, "troubled"),
		countedAs(counts[overview.ServiceUnknown], theme.Dim, "unsure"),
		countedAs(counts[overview.ServiceServing], theme.Dim, "serving"),
	}
	return panel{title: "Services", caption: caption, draw: func(f Frame) []Line { return f.serviceLines(o.Services) }}
}

func (f Frame) serviceLines(services []overview.Service) []Line {
	if len(services) == 0 {
		return f.sentence(dimmed("No service or system job to show."))
	}
	if len(services) <= f.Height {
		return f.withVersions(f.serviceEntries(services), services)
	}
	// Each further column may bring a longer name, and so widen them all.
	entries := f.serviceEntries(services[:f.Height])
	for columns := 2; len(entries) < len(services); columns++ {
		more := f.serviceEntries(firstN(services, columns*f.Height))
		if f.gridColumns(widest(more, f.Width)) < columns {
			break
		}
		entries = more
	}
	return f.grid(entries, len(services))
}

// withVersions adds the latest version of each service, if there is room.
func (f Frame) withVersions(entries []Line, services []overview.Service) []Line {
	const versionWidth = len("   v100 submitted 02:04:05")
	entryWidth := widest(entries, f.Width)
	if entryWidth+versionWidth > f.Width {
		return entries
	}
	for i, s := range services {
		if job := f.Snap.Job(s.Job); job != nil && job.Spec != nil && !job.Submitted.IsZero() {
			version := fmt.Sprintf("   %-4s submitted %s", versionLabel(job.Spec.Version), f.changeTime(job.Submitted))
			entries[i] = PadRight(entries[i], entryWidth).Add(theme.Dim, version)
		}
	}
	return entries
}

func (f Frame) serviceEntries(services []overview.Service) []Line {
	var names, fractions []Line
	mostCopies := 0
	for _, s := range services {
		names = append(names, f.qualifiedName(s.Job.ID, s.Job.Namespace))
		fractions = append(fractions, serviceFraction(s))
		mostCopies = max(mostCopies, s.Wanted)
	}
	const (
		separators   = 6
		maxDots      = 10
		maxNameWidth = 28
	)
	fractionWidth := widest(fractions, f.Width)
	dotsWidth := min(mostCopies, maxDots, f.Width/5)
	nameWidth := widest(names, min(f.Width-separators-fractionWidth-dotsWidth, maxNameWidth))
	entries := make([]Line, len(services))
	for i, s := range services {
		glyph, tone := f.serviceMark(s.State())
		fraction := Join(Spaces(fractionWidth-fractions[i].Width()), fractions[i].WithTone(tone))
		entries[i] = Join(Text(tone, glyph+" "), f.nameCell(names[i], nameWidth), Spaces(2), fraction, Spaces(2), f.copyDots(s.Copies, dotsWidth))
	}
	return entries
}

func (f Frame) serviceMark(state overview.ServiceState) (glyph string, tone theme.Style) {
	switch state {
	case overview.ServiceDown:
		return f.Theme.Critical, theme.Critical
	case overview.ServiceShort, overview.ServiceTroubled:
		return f.Theme.Warning, theme.Warning
	case overview.ServiceUnknown:
		return "?", theme.Dim
	case overview.ServiceIdle:
		return f.Theme.Info, theme.Dim
	default:
		return f.Theme.OK, theme.Good
	}
}

func serviceFraction(s overview.Service) Line {
	switch {
	case s.IsUnread:
		return Plain("unread")
	case s.Unknown > 0:
		return Plain(fmt.Sprintf("%d-%d/%d", s.Serving, s.Serving+s.Unknown, s.Wanted))
	}
	return Plain(fmt.Sprintf("%d/%d", s.Serving, s.Wanted))
}

// copyDots draws a dot for each copy. Where they are too many, a dot stands for several, and
// a single missing copy still shows.
func (f Frame) copyDots(c overview.Copies, width int) Line {
	width = min(width, c.Wanted)
	missing := filledCells(c.Missing(), c.Wanted, width)
	unknown := min(filledCells(c.Unknown, c.Wanted, width), width-missing)
	return Text(theme.Good, strings.Repeat(f.Theme.Live, width-missing-unknown)).
		Add(theme.Dim, strings.Repeat("?", unknown)).
		Add(theme.Critical, strings.Repeat(f.Theme.Waiting, missing))
}
