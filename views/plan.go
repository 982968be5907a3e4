package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// Plan draws what an action would do, with what may hurt first.
func (f Frame) Plan(p *actions.Plan) []Line {
	f = f.Sized(f.Width-2, f.Height)
	head := f.Wrap(Text(theme.Bold, p.Title), 0)
	if len(p.Targets) > 1 {
		names := make([]string, len(p.Targets))
		for i, t := range p.Targets[:min(len(p.Targets), maxListed)] {
			names[i] = t.String()
		}
		if len(names) > maxListed {
			names = append(names[:maxListed], "and more, as in the steps")
		}
		head = append(head, f.hang(dimmed(human.Count(len(p.Targets), "target")+": "), Plain(strings.Join(names, ", ")))...)
	}
	if p.Refusal != nil {
		head = append(head, f.bullet(theme.Critical, f.Theme.Critical, Text(theme.Critical, "Refused: "+p.Refusal.Reason))...)
	}
	for _, warning := range p.Warnings {
		head = append(head, f.bullet(theme.Warning, f.Theme.Warning, Text(theme.Warning, warning))...)
	}
	for _, consequence := range p.Consequences {
		head = append(head, f.bullet(theme.Dim, f.Theme.Dot, Plain(consequence))...)
	}
	var leftOut, commands []Line
	for _, l := range p.LeftOut {
		leftOut = append(leftOut, f.bullet(theme.Dim, f.Theme.Dot, Plain(l.Target.String()).Add(theme.Dim, ": "+l.Reason))...)
	}
	for _, command := range p.Commands() {
		commands = append(commands, f.command(command)...)
	}
	return Indent(1, paragraphs(head, headed("Steps", f.steps(p.Steps)), headed("Left alone", leftOut), headed("With the nomad command", commands)))
}

func (f Frame) bullet(style theme.Style, glyph string, text Line) []Line {
	return f.hang(Text(style, glyph+" "), text)
}

func headed(heading string, lines []Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	return append([]Line{dimmed(heading)}, lines...)
}

func (f Frame) steps(steps []actions.Step) (lines []Line) {
	digits := len(strconv.Itoa(len(steps)))
	for i := range steps {
		text := Plain(steps[i].Summary)
		if proof := steps[i].Proof; proof != "" {
			text = text.Add(theme.Dim, ": "+proof)
		}
		lines = append(lines, f.hang(dimmed(fmt.Sprintf("%*d. ", digits, i+1)), text)...)
	}
	return lines
}

// Setting is one option of a plan, and its value.
type Setting struct {
	Key, Name, Value string
	Changed          bool
}

// Settings draws a plan's options, on as many lines as they need.
func (f Frame) Settings(settings []Setting) (lines []Line) {
	var line Line
	for _, s := range settings {
		style := theme.Plain
		if s.Changed {
			style = theme.Warning | theme.Bold
		}
		item := Join(Hint(s.Key, s.Name+": "), f.Cut(Text(style, s.Value), 30))
		if len(line) > 0 && line.Width()+item.Width()+5 > f.Width {
			lines, line = append(lines, line), nil
		}
		line = Separate(Spaces(3), line, item)
	}
	return Indent(1, append(lines, line))
}

func (f Frame) outcome(p *actions.Progress) (glyph string, style theme.Style) {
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

func standing(p *actions.Progress) string {
	tally := fmt.Sprintf("%d of %d done", p.Count(actions.Done)+p.Count(actions.Skipped), len(p.Steps))
	switch {
	case p.Finished():
		return p.Summary
	case p.Stopping:
		return "stopping, " + tally
	}
	return tally
}

// Activity tells in one line how a run stands.
func (f Frame) Activity(p *actions.Progress) Line {
	glyph, style := f.outcome(p)
	line := f.Dotted(Text(style, glyph+" "+p.Plan.Title), Plain(standing(p)))
	if i := slices.IndexFunc(p.Steps, func(s actions.StepStatus) bool { return s.State == actions.Running }); i >= 0 {
		line = f.Dotted(line, dimmed(p.Steps[i].Summary))
	}
	return line
}

// Progress draws a run: a head that stays in view, and its steps. Active is the
// line of the first step that is not done.
func (f Frame) Progress(p *actions.Progress) (head, lines []Line, active int) {
	f = f.Sized(f.Width-2, f.Height)
	glyph, style := f.outcome(p)
	head = slices.Concat(f.bullet(style, glyph, Text(theme.Bold, p.Plan.Title)), f.hang(Spaces(2), Text(style, standing(p))))
	var verdicts, steps, order []Line
	for _, v := range p.Verdicts {
		if v.Answer == cluster.Yes {
			verdicts = append(verdicts, f.bullet(theme.Good, f.Theme.OK, Plain(v.String()))...)
		} else {
			verdicts = append(verdicts, f.bullet(theme.Warning, f.Theme.Warning, Text(theme.Warning, v.String()))...)
		}
	}
	for _, warning := range p.Warnings {
		verdicts = append(verdicts, f.bullet(theme.Warning, f.Theme.Warning, Text(theme.Warning, warning))...)
	}
	for i := len(p.Steps) - 1; i >= 0; i-- {
		if p.Steps[i].State == actions.Running {
			active = i
		}
	}
	at := 0
	for i := range p.Steps {
		if i == active && i > 0 {
			at = len(paragraphs(verdicts, steps))
		}
		steps = append(steps, f.stepStatus(&p.Steps[i])...)
	}
	for _, m := range p.Order {
		when := dimmed(m.Time.In(f.Now.Location()).Format(time.TimeOnly+".000") + "  ")
		order = append(order, f.hang(when, Plain(m.Task).Add(theme.Dim, " ("+m.Role+") ").Add(theme.Plain, m.Event).Add(theme.Dim, " in "+m.Alloc.String()))...)
	}
	return Indent(1, append(head, nil)), Indent(1, paragraphs(verdicts, headed("Steps", steps), headed("The order that really happened", order))), at
}

func (f Frame) stepStatus(s *actions.StepStatus) []Line {
	glyph, style, text := f.Theme.Critical, theme.Critical, Plain(s.Summary)
	switch s.State {
	case actions.Waiting:
		glyph, style, text = f.Theme.Waiting, theme.Dim, dimmed(s.Summary)
	case actions.Running:
		glyph, style, text = f.Theme.Live, theme.Accent, Text(theme.Bold, s.Summary)
	case actions.Done:
		glyph, style = f.Theme.OK, theme.Good
	case actions.Skipped, actions.NotDone:
		glyph, style = f.Theme.Info, theme.Dim
		text = dimmed(s.State.Words() + ": " + s.Summary)
	default:
		text = Text(style, s.State.Words()+": ").Add(theme.Plain, s.Summary)
	}
	lines := f.bullet(style, glyph, text)
	if s.Detail != "" {
		lines = append(lines, f.hang(Spaces(2), dimmed(s.Detail))...)
	}
	for _, item := range s.Items {
		lead := dimmed("  " + f.Theme.Waiting + " ")
		if item.Done {
			lead = Text(theme.Good, "  "+f.Theme.OK+" ")
		}
		lines = append(lines, f.hang(lead, Plain(item.Target.String()).Add(theme.Dim, " "+item.Status))...)
	}
	return lines
}
