package views

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"drover/actions"
	"drover/human"
	"drover/theme"
)

// Plan draws what an action would do, with what may hurt first.
func (f Frame) Plan(p *actions.Plan, revealsSecrets bool) []Line {
	box := f.Theme.Boxes.Inset
	f = f.Inside(box)
	summary := f.wrapAfterPrefix(f.ClusterBadge(), Text(theme.Bold, p.Title))
	if len(p.Targets) > 1 {
		summary = append(summary, f.planTargets(p.Targets)...)
	}
	if p.Refusal != nil {
		refusal := Text(theme.Critical, "Refused: "+p.Refusal.Reason)
		summary = append(summary, f.bullet(theme.Critical, f.Theme.Critical, refusal)...)
	}
	for _, warning := range p.Warnings {
		summary = append(summary, f.warningBullet(warning)...)
	}
	for _, consequence := range p.Consequences {
		summary = append(summary, f.bullet(theme.Dim, f.Theme.Dot, Plain(consequence))...)
	}
	changes := f.wrapPagerLines(Diff(p.Diff, revealsSecrets), math.MaxInt)
	var leftOut, commands []Line
	for _, left := range p.LeftOut {
		text := Plain(left.Target.String()).Add(theme.Dim, ": "+left.Reason)
		leftOut = append(leftOut, f.bullet(theme.Dim, f.Theme.Dot, text)...)
	}
	for _, command := range p.Commands() {
		commands = append(commands, f.shellCommand(command)...)
	}
	return Boxed(box, joinParagraphs(
		summary,
		withHeading("What changes", changes),
		withHeading("Steps", f.planSteps(p.Steps)),
		withHeading("Left alone", leftOut),
		withHeading("With the nomad command", commands),
	))
}

func (f Frame) planTargets(targets []actions.Target) []Line {
	var names []string
	for _, t := range firstN(targets, maxListedItems) {
		names = append(names, t.String())
	}
	if len(targets) > maxListedItems {
		names = append(names, "and more, as in the steps")
	}
	return f.wrapAfterPrefix(dimmed(human.Count(len(targets), "target")+": "), Plain(strings.Join(names, ", ")))
}

func (f Frame) planSteps(steps []actions.Step) []Line {
	var lines []Line
	digits := len(strconv.Itoa(len(steps)))
	for i := range steps {
		text := Plain(steps[i].Summary)
		if proof := steps[i].Proof; proof != "" {
			text = text.Add(theme.Dim, ": "+proof)
		}
		lines = append(lines, f.wrapAfterPrefix(dimmed(fmt.Sprintf("%*d. ", digits, i+1)), text)...)
	}
	return lines
}

func (f Frame) bullet(style theme.Style, glyph string, text Line) []Line {
	return f.wrapAfterPrefix(Text(style, glyph+" "), text)
}

func (f Frame) warningBullet(text string) []Line {
	return f.bullet(theme.Warning, f.Theme.Warning, Text(theme.Warning, text))
}

// withHeading is empty if there are no lines.
func withHeading(heading string, lines []Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]Line{dimmed(heading)}, lines...)
}

// Setting is one option of a plan, and its value.
type Setting struct {
	Key   string
	Label string
	actions.SettingValue
}

// Settings draws a plan's options, on as many lines as they need.
func (f Frame) Settings(settings []Setting) []Line {
	const maxValueWidth = 30
	const gap = 3
	box := f.Theme.Boxes.Inset
	f = f.Inside(box)
	var lines []Line
	var line Line
	for _, s := range settings {
		style := theme.Plain
		if s.IsChanged {
			style = theme.Warning | theme.Bold
		}
		item := Join(KeyHint(s.Key, s.Label+": "), f.Truncate(Text(style, s.Text), maxValueWidth))
		if len(line) > 0 && line.Width()+gap+item.Width() > f.Width {
			lines = append(lines, line)
			line = nil
		}
		line = JoinNonEmpty(Spaces(gap), line, item)
	}
	return Boxed(box, append(lines, line))
}
