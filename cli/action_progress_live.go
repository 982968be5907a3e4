package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"drover/actions"
	"drover/human"
)

const (
	maxLiveRows   = 10
	maxDetailRows = 4
)

// liveProgress prints a line for each step that has ended, and below those redraws the
// steps that are running.
//
// Between two draws the cursor waits at the start of the redrawn rows, and not at their end.
// Terminals differ in whether they wrap old rows again when they are made narrower, so from
// the end there would be no telling how far up to go.
type liveProgress struct {
	printer  *actionPrinter
	states   map[int]actions.StepState // by step, as last printed
	commands statuses                  // the command in each step's detail
	drawn    []string
	// isStopping ends the redrawing, since a second signal would leave the rows behind.
	isStopping bool
}

func newLiveProgress(p *actionPrinter) *liveProgress {
	return &liveProgress{printer: p, states: map[int]actions.StepState{}, commands: statuses{}}
}

func (l *liveProgress) stop() {
	l.isStopping = true
	l.draw(nil)
	l.printer.println(stoppingNotice)
}

func (l *liveProgress) show(progress *actions.Progress, now time.Time) {
	for i := range progress.Steps {
		s := &progress.Steps[i]
		if s.State == actions.Running {
			// Cut or wrapped, a command could be pasted without its prefix.
			if l.commands.isNews(statusKey{step: i}, prefixedCommandIn(s.Detail), now, 0) {
				l.printAbove(stepPrefix(progress, i, now), s.Detail)
			}
		} else if hasBegun(s) && s.State != l.states[i] {
			l.states[i] = s.State
			l.printAbove(stepPrefix(progress, i, now), strings.TrimSuffix(s.State.Label()+": "+s.Summary+"; "+s.Detail, "; "))
		}
	}
	if progress.IsFinished() || l.isStopping {
		l.draw(nil)
		return
	}
	width, height := l.printer.size()
	l.draw(runningRows(progress, now, min(width, maxWrapWidth), min(height-1, maxLiveRows)))
}

func (l *liveProgress) printAbove(prefix, text string) {
	l.draw(nil)
	l.printer.printWrapped(prefix, text)
}

// draw replaces the redrawn rows. In the background it leaves the terminal to the shell.
func (l *liveProgress) draw(rows []string) {
	if slices.Equal(rows, l.drawn) {
		return
	}
	if isInBackground(l.printer.terminal) {
		l.drawn = nil
		return
	}
	l.drawn = rows
	frame := "\r" + ansi.EraseScreenBelow
	if len(rows) > 0 {
		// Without wrapping, the rows are as many as counted even if the size has just changed.
		frame += ansi.ResetModeAutoWrap + strings.Join(rows, "\r\n") + ansi.SetModeAutoWrap + "\r"
	}
	if len(rows) > 1 {
		frame += ansi.CursorUp(len(rows) - 1)
	}
	_, _ = io.WriteString(l.printer.out, frame) // a terminal that has gone must not end the run
}

// runningRows describes what is under way, in at most height rows that are narrower than width.
func runningRows(progress *actions.Progress, now time.Time, width, height int) []string {
	height = max(height, 1)
	var rows []string
	if progress.Heading != "" && height > 1 {
		rows = joinRowsPast(wrapAfter("", progress.Heading, width), min(height/2, 2))
	}
	rows = append(rows, runningStepRows(progress, now, width, height-len(rows))...)
	if progress.Detail != "" {
		rows = append(rows, wrapAfter("", progress.Detail, width)...)
	}
	rows = rows[:min(len(rows), height)]
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, max(width-1, 1), "...")
	}
	return rows
}

// runningStepRows shares height among the running steps.
func runningStepRows(progress *actions.Progress, now time.Time, width, height int) []string {
	running := progress.Count(actions.Running)
	// When they do not all fit, the last row counts the rest.
	shown := running
	if running > height {
		shown = max(height-1, 1)
	}
	var rows []string
	for i, listed := 0, 0; listed < shown; i++ {
		if progress.Steps[i].State == actions.Running {
			share := (height - len(rows)) / (min(running, height) - listed)
			rows = append(rows, stepRows(progress, i, now, width, share)...)
			listed++
		}
	}
	if shown < running {
		rows = append(rows, "and "+human.Count(running-shown, "more step"))
	}
	return rows
}

// stepRows describes a running step in at most height rows: what it is, what it waits
// for, and the allocations that are not done.
func stepRows(progress *actions.Progress, i int, now time.Time, width, height int) []string {
	s := &progress.Steps[i]
	prefix := stepNumber(progress, i) + " "
	indent := " "
	if width >= minWrapWidth {
		// How long it has run stands under the times at which the others ended.
		prefix = fmt.Sprintf("%*s %s", len(time.TimeOnly), human.Duration(now.Sub(s.Started)), prefix)
		indent = strings.Repeat(" ", len(time.TimeOnly)+1)
	}
	detail := strings.TrimSuffix(s.Detail, prefixedCommandIn(s.Detail))
	if detail != s.Detail {
		detail += "(see above)"
	}
	if height == 1 {
		return []string{prefix + strings.TrimSuffix(s.Summary+"; "+detail, "; ")}
	}
	rows := []string{prefix + s.Summary}
	if detail != "" {
		rows = append(rows, joinRowsPast(wrapAfter(indent, detail, width), min(height-1, maxDetailRows))...)
	}
	return append(rows, allocRows(s.Allocs, indent, width, height-len(rows))...)
}

// allocRows describes the allocations that are not done, in at most height rows.
func allocRows(allocs []actions.AllocProgress, indent string, width, height int) []string {
	var rows, wrapped []string
	for _, alloc := range allocs {
		if !alloc.Done {
			rows = append(rows, indent+alloc.Target.String()+": "+alloc.StatusText)
		}
	}
	if len(rows) > height {
		if height < 2 {
			return nil
		}
		return append(rows[:height-1], fmt.Sprintf("%sand %d more", indent, len(rows)-height+1))
	}
	for _, row := range rows {
		wrapped = append(wrapped, wrapAfter(indent, strings.TrimPrefix(row, indent), width)...)
	}
	if len(wrapped) > height {
		return rows
	}
	return wrapped
}

// joinRowsPast returns at most n rows. The last takes all the rest, and so is shown as cut.
func joinRowsPast(rows []string, n int) []string {
	if len(rows) <= n {
		return rows
	}
	for _, row := range rows[n:] {
		rows[n-1] += " " + strings.TrimSpace(row)
	}
	return rows[:n]
}
