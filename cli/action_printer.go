package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"drover/actions"
	"drover/cluster"
)

// maxCommandsShown bounds the nomad commands under a plan. -json has them all.
const maxCommandsShown = 10

// Text is wrapped only on a terminal of at least minWrapWidth columns.
const (
	minWrapWidth = 40
	maxWrapWidth = 120
)

// actionPrinter writes a plan, its progress and its result. It only ever adds
// lines, so that they read the same in a terminal and in a log.
type actionPrinter struct {
	out      io.Writer
	width    int          // to wrap at; 0 for a file or a pipe
	hasBegun map[int]bool // by step, once its summary is printed
	lastText map[statusKey]string
	writeErr error // the first
}

// statusKey names a status whose changes are printed: a step's own, or that of
// one allocation that it waits for.
type statusKey struct {
	step    int
	allocID string
}

func newActionPrinter(to *os.File, isSilent bool) *actionPrinter {
	p := &actionPrinter{out: to, hasBegun: map[int]bool{}, lastText: map[statusKey]string{}}
	if isSilent {
		p.out = io.Discard
	} else if width, _, err := term.GetSize(int(to.Fd())); err == nil && width >= minWrapWidth {
		p.width = min(width, maxWrapWidth)
	}
	return p
}

func (p *actionPrinter) println(text string) {
	_, err := fmt.Fprintln(p.out, text)
	p.writeErr = cmp.Or(p.writeErr, err)
}

// printWrapped prints text after a prefix, with later lines aligned under the first.
func (p *actionPrinter) printWrapped(prefix, text string) {
	if p.width > 0 {
		indent := ansi.StringWidth(prefix)
		var lines []string
		line := ""
		for _, word := range splitOutsideCommand(text) {
			if line != "" && indent+ansi.StringWidth(line+" "+word) >= p.width {
				lines = append(lines, line)
				line = ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		text = strings.Join(append(lines, line), "\n"+strings.Repeat(" ", indent))
	}
	p.println(prefix + text)
}

func (p *actionPrinter) printList(title, bullet string, entries []string) {
	if len(entries) > 0 {
		p.println("\n" + title)
	}
	for _, entry := range entries {
		p.printWrapped("  "+bullet+" ", entry)
	}
}

func (p *actionPrinter) printPlan(plan *actions.Plan, address string, anyway bool) {
	if len(plan.Steps)+len(plan.LeftOut) == 0 && plan.Refusal != nil {
		return
	}
	p.printWrapped("", plan.Title+", at "+cluster.Clean(address))
	if len(plan.Steps) > 0 {
		p.println("\nSteps")
	}
	digits := len(strconv.Itoa(len(plan.Steps)))
	for i := range plan.Steps {
		p.printWrapped(fmt.Sprintf("  %*d. ", digits, i+1), plan.Steps[i].Summary)
		if proof := plan.Steps[i].Proof; proof != "" {
			p.printWrapped(strings.Repeat(" ", digits+4)+"proof: ", proof)
		}
	}
	if commands := plan.Commands(); len(commands) > 0 {
		p.println("\nNearest nomad commands")
		for _, command := range commands[:min(len(commands), maxCommandsShown)] {
			p.println("  " + command)
		}
		if more := len(commands) - maxCommandsShown; more > 0 {
			p.println(fmt.Sprintf("  and %d more", more))
		}
	}
	p.printList("What happens", "-", plan.Consequences)
	var leftOut []string
	for _, left := range plan.LeftOut {
		leftOut = append(leftOut, left.Target.String()+": "+left.Reason)
	}
	p.printList("Left out", "-", leftOut)
	p.printList("Warnings", "!", plan.Warnings)
	if plan.IsRefused(anyway) {
		p.println("")
	} else if plan.Refusal != nil {
		p.printList("Overridden by -anyway", "!", []string{plan.Refusal.Reason})
	}
}

// printProgress prints what changes until the run ends.
func (p *actionPrinter) printProgress(ctx context.Context, run *actions.Run) {
	for progress := run.Latest(); ; progress = run.Next(ctx, progress) {
		for i := range progress.Steps {
			p.printStepChanges(progress, i)
		}
		hasChanged := p.updateStatus(statusKey{step: len(progress.Steps)}, progress.Detail)
		if hasChanged && progress.Detail != "" {
			p.printWrapped(time.Now().Format(time.TimeOnly)+" ", progress.Detail)
		}
		if progress.IsFinished() {
			return
		}
		if ctx.Err() != nil {
			p.println("\nStopping. Nothing new is begun.")
			ctx = context.WithoutCancel(ctx)
		}
	}
}

// countdown matches the lengths of time that would make a status differ every second.
var countdown = regexp.MustCompile(`\b(\d+[smhd])+\b`)

// updateStatus stores a status, and reports whether more than its countdown has changed.
func (p *actionPrinter) updateStatus(key statusKey, text string) (hasChanged bool) {
	previous := p.lastText[key]
	if previous == text {
		return false
	}
	p.lastText[key] = text
	return countdown.ReplaceAllString(previous, "") != countdown.ReplaceAllString(text, "")
}

func (p *actionPrinter) printStepChanges(progress *actions.Progress, i int) {
	s := &progress.Steps[i]
	if s.State == actions.Waiting || s.Started.IsZero() {
		return
	}
	prefix := func() string {
		total := strconv.Itoa(len(progress.Steps))
		return fmt.Sprintf("%s %*d/%s ", time.Now().Format(time.TimeOnly), len(total), i+1, total)
	}
	if !p.hasBegun[i] {
		p.hasBegun[i] = true
		p.printWrapped(prefix(), s.Summary)
	}
	for _, alloc := range s.Allocs {
		if p.updateStatus(statusKey{step: i, allocID: alloc.Target.ID}, alloc.StatusText) {
			p.printWrapped(prefix()+"  ", alloc.Target.String()+": "+alloc.StatusText)
		}
	}
	text := s.Detail
	if s.State != actions.Running {
		text = strings.TrimSuffix(s.State.Label()+": "+s.Detail, ": ")
	}
	hasChanged := p.updateStatus(statusKey{step: i}, text)
	if hasChanged && text != "" {
		p.printWrapped(prefix()+"  ", text)
	}
}

// printResult prints how a run ended.
func (p *actionPrinter) printResult(result *actions.Progress, auditPath string) {
	if len(result.Order) > 0 {
		p.println("\nWhat the tasks did, by their nodes' clocks")
	}
	for _, e := range result.Order {
		p.println(fmt.Sprintf("  %s  %s  %s %s", e.Time.Local().Format("15:04:05.000"), e.Alloc, e.Task, e.Event))
	}
	if result.Outcome != actions.Verified && len(result.Steps) > 1 {
		p.println("\nWhat was and was not done")
		for i := range result.Steps {
			s := &result.Steps[i]
			p.printWrapped(fmt.Sprintf("  %-16s", s.State.Label()), strings.TrimSuffix(s.Summary+": "+s.Detail, ": "))
		}
	}
	p.printList("Warnings", "!", result.Warnings)
	p.println("")
	for _, verdict := range result.Verdicts {
		p.printWrapped("", verdict.String())
	}
	p.printWrapped("", result.Summary)
	if result.Outcome != actions.Verified && result.Plan.HasChanges() {
		if result.Count(actions.NotDone) < len(result.Steps) {
			p.println("Nothing was undone: what Nomad has begun goes on.")
		}
		p.println("This is run " + result.RunID + " in " + cluster.Clean(auditPath))
	}
}
