package views

import (
	"fmt"
	"slices"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/theme"
)

func (f Frame) outcomeGlyph(p *actions.Progress) (glyph string, style theme.Style) {
	switch p.Outcome {
	case actions.InProgress:
		return f.Theme.Live, theme.Accent
	case actions.Verified:
		return f.Theme.OK, theme.Good
	case actions.Stopped:
		return f.Theme.Warning, theme.Warning
	default:
		return f.Theme.Critical, theme.Critical
	}
}

// runStatus says how far a run has come, or how it ended.
func runStatus(p *actions.Progress) string {
	if p.IsFinished() {
		return p.Summary
	}
	status := fmt.Sprintf("%d of %d done", p.Count(actions.Done)+p.Count(actions.Skipped), len(p.Steps))
	if p.Stopping {
		return "stopping, " + status
	}
	if p.Detail != "" {
		return status + ", " + p.Detail
	}
	return status
}

// firstRunningStep is an index of p.Steps, or -1.
func firstRunningStep(p *actions.Progress) int {
	return slices.IndexFunc(p.Steps, func(s actions.StepStatus) bool { return s.State == actions.Running })
}

// RunStatusLine tells in one line how a run stands.
func (f Frame) RunStatusLine(p *actions.Progress) Line {
	glyph, style := f.outcomeGlyph(p)
	line := f.JoinWithDots(Text(style, glyph+" "+p.Plan.Title), Plain(runStatus(p)))
	if i := firstRunningStep(p); i >= 0 {
		line = f.JoinWithDots(line, dimmed(p.Steps[i].Summary))
	}
	return line
}

// ProgressView is a run as drawn.
type ProgressView struct {
	Header []Line // stays in view
	Body   []Line // scrolls
	// RunningLine is about where in Body the first running step begins. It is 0 if
	// that is the run's first step, or none runs.
	RunningLine int
}

// Progress draws a run, step by step.
func (f Frame) Progress(p *actions.Progress) ProgressView {
	box := f.Theme.Boxes.Inset
	f = f.Inside(box)
	glyph, style := f.outcomeGlyph(p)
	header := slices.Concat(
		f.bullet(style, glyph, Text(theme.Bold, p.Plan.Title)),
		f.wrapAfterPrefix(Spaces(2), Text(style, runStatus(p))),
		[]Line{nil},
	)
	verdicts := f.verdictsAndWarnings(p)
	runningStep := firstRunningStep(p)
	runningLine := 0
	var steps []Line
	for i := range p.Steps {
		if i == runningStep && i > 0 {
			runningLine = len(joinParagraphs(verdicts, steps))
		}
		steps = append(steps, f.stepStatus(&p.Steps[i])...)
	}
	body := joinParagraphs(
		verdicts,
		withHeading("Steps", steps),
		withHeading("The order that really happened", f.lifecycleEvents(p.Order)),
	)
	return ProgressView{Header: Boxed(box, header), Body: Boxed(box, body), RunningLine: runningLine}
}

func (f Frame) verdictsAndWarnings(p *actions.Progress) []Line {
	var lines []Line
	for _, v := range p.DatedVerdicts() {
		if v.Answer == cluster.Yes {
			lines = append(lines, f.bullet(theme.Good, f.Theme.OK, Plain(v.String()))...)
		} else {
			lines = append(lines, f.warningBullet(v.String())...)
		}
	}
	for _, warning := range p.Warnings {
		lines = append(lines, f.warningBullet(warning)...)
	}
	return lines
}

func (f Frame) lifecycleEvents(events []actions.LifecycleEvent) []Line {
	var lines []Line
	for _, e := range events {
		when := dimmed(f.formatTime(e.Time, time.TimeOnly+".000") + "  ")
		text := Plain(e.Task).Add(theme.Dim, " ("+e.Role+") ").Add(theme.Plain, e.Event)
		lines = append(lines, f.wrapAfterPrefix(when, text.Add(theme.Dim, " in "+e.Alloc.String()))...)
	}
	return lines
}

func (f Frame) stepSummary(s *actions.StepStatus) []Line {
	switch s.State {
	case actions.Waiting:
		return f.bullet(theme.Dim, f.Theme.Waiting, dimmed(s.Summary))
	case actions.Running:
		return f.bullet(theme.Accent, f.Theme.Live, Text(theme.Bold, s.Summary))
	case actions.Done:
		return f.bullet(theme.Good, f.Theme.OK, Plain(s.Summary))
	case actions.Skipped, actions.NotDone:
		return f.bullet(theme.Dim, f.Theme.Info, dimmed(s.State.Label()+": "+s.Summary))
	default:
		text := Text(theme.Critical, s.State.Label()+": ").Add(theme.Plain, s.Summary)
		return f.bullet(theme.Critical, f.Theme.Critical, text)
	}
}

func (f Frame) stepStatus(s *actions.StepStatus) []Line {
	lines := f.stepSummary(s)
	if s.Detail != "" {
		lines = append(lines, f.wrapAfterPrefix(Spaces(2), dimmed(s.Detail))...)
	}
	for _, alloc := range s.Allocs {
		glyph := dimmed("  " + f.Theme.Waiting + " ")
		if alloc.Done {
			glyph = Text(theme.Good, "  "+f.Theme.OK+" ")
		}
		lines = append(lines, f.wrapAfterPrefix(glyph, Plain(alloc.Target.String()).Add(theme.Dim, " "+alloc.StatusText))...)
	}
	return lines
}
