package cli

import (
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

// maxCommands bounds the nomad commands under a plan. -json has them all.
const maxCommands = 10

// actPrinter writes a plan, its progress and its result as lines that only
// ever add up, so that they read the same in a terminal and in a log.
type actPrinter struct {
	out   io.Writer
	width int // to wrap at; 0 for a file or a pipe
	said  map[saying]string
}

// saying is something whose changes are reported: a step, or one of its items.
type saying struct {
	step int
	item string
}

func newActPrinter(to *os.File, silent bool) *actPrinter {
	p := &actPrinter{out: to, said: map[saying]string{}}
	if silent {
		p.out = io.Discard
	} else if width, _, err := term.GetSize(int(to.Fd())); err == nil && width >= 40 {
		p.width = min(width, 120)
	}
	return p
}

func (p *actPrinter) line(text string) { fmt.Fprintln(p.out, text) }

// hang writes text after a lead, with later lines aligned under the first.
func (p *actPrinter) hang(lead, text string) {
	if p.width > 0 {
		indent := ansi.StringWidth(lead)
		var lines []string
		line := ""
		for word := range strings.SplitSeq(text, " ") {
			if line != "" && indent+ansi.StringWidth(line+" "+word) >= p.width {
				lines, line = append(lines, line), ""
			}
			line = strings.TrimPrefix(line+" "+word, " ")
		}
		text = strings.Join(append(lines, line), "\n"+strings.Repeat(" ", indent))
	}
	p.line(lead + text)
}

func (p *actPrinter) list(title, bullet string, entries []string) {
	if len(entries) > 0 {
		p.line("\n" + title)
	}
	for _, entry := range entries {
		p.hang("  "+bullet+" ", entry)
	}
}

func (p *actPrinter) plan(plan *actions.Plan, address string, anyway bool) {
	if len(plan.Steps)+len(plan.LeftOut) == 0 && plan.Refusal != nil {
		return
	}
	p.hang("", plan.Title+", at "+cluster.Clean(address))
	if len(plan.Steps) > 0 {
		p.line("\nSteps")
	}
	digits := len(strconv.Itoa(len(plan.Steps)))
	for i := range plan.Steps {
		p.hang(fmt.Sprintf("  %*d. ", digits, i+1), plan.Steps[i].Summary)
		if proof := plan.Steps[i].Proof; proof != "" {
			p.hang(strings.Repeat(" ", digits+4)+"proof: ", proof)
		}
	}
	if commands := plan.Commands(); len(commands) > 0 {
		p.line("\nNearest nomad commands")
		for _, command := range commands[:min(len(commands), maxCommands)] {
			p.line("  " + command)
		}
		if more := len(commands) - maxCommands; more > 0 {
			p.line(fmt.Sprintf("  and %d more", more))
		}
	}
	p.list("What happens", "-", plan.Consequences)
	var leftOut []string
	for _, left := range plan.LeftOut {
		leftOut = append(leftOut, left.Target.String()+": "+left.Reason)
	}
	p.list("Left out", "-", leftOut)
	p.list("Warnings", "!", plan.Warnings)
	if plan.Refused(anyway) {
		p.line("")
	} else if plan.Refusal != nil {
		p.list("Overridden by -anyway", "!", []string{plan.Refusal.Reason})
	}
}

// follow prints what changes until the run ends.
func (p *actPrinter) follow(ctx context.Context, run *actions.Run) {
	now := run.Latest()
	if len(now.Steps) > 0 && now.Plan.Action != "wait" {
		p.line("")
	}
	for {
		for i := range now.Steps {
			p.step(now, i)
		}
		if now.Finished() {
			return
		}
		if ctx.Err() != nil {
			p.line("\nStopping. Nothing new is begun.")
			ctx = context.WithoutCancel(ctx)
		}
		now = run.Next(ctx, now)
	}
}

// countdown matches the lengths of time that would make a line news every second.
var countdown = regexp.MustCompile(`\b(\d+[smhd])+\b`)

// news reports whether text differs from the last thing said about something.
func (p *actPrinter) news(about saying, text string) bool {
	if p.said[about] == text {
		return false
	}
	was := p.said[about]
	p.said[about] = text
	return countdown.ReplaceAllString(was, "") != countdown.ReplaceAllString(text, "")
}

func (p *actPrinter) step(now *actions.Progress, i int) {
	s := &now.Steps[i]
	if s.State == actions.Waiting || s.Started.IsZero() {
		return
	}
	lead := func() string {
		return fmt.Sprintf("%s %*d/%d ", time.Now().Format(time.TimeOnly), len(strconv.Itoa(len(now.Steps))), i+1, len(now.Steps))
	}
	if p.news(saying{i, "begun"}, "yes") {
		p.hang(lead(), s.Summary)
	}
	for _, item := range s.Items {
		if p.news(saying{i, item.Target.ID}, item.Status) {
			p.hang(lead()+"  ", item.Target.String()+": "+item.Status)
		}
	}
	text := s.Detail
	if s.State != actions.Running {
		text = strings.TrimSuffix(s.State.Words()+": "+s.Detail, ": ")
	}
	if p.news(saying{step: i}, text) && text != "" {
		p.hang(lead()+"  ", text)
	}
}

func (p *actPrinter) result(result *actions.Progress, audit string) {
	if len(result.Order) > 0 {
		p.line("\nWhat the tasks did, by their nodes' clocks")
	}
	for _, m := range result.Order {
		p.line(fmt.Sprintf("  %s  %s  %s %s", m.Time.Local().Format("15:04:05.000"), m.Alloc, m.Task, m.Event))
	}
	if result.Outcome != actions.Verified && len(result.Steps) > 1 {
		p.line("\nWhat was and was not done")
		for i := range result.Steps {
			s := &result.Steps[i]
			p.hang(fmt.Sprintf("  %-16s", s.State.Words()), strings.TrimSuffix(s.Summary+": "+s.Detail, ": "))
		}
	}
	p.list("Warnings", "!", result.Warnings)
	p.line("")
	for _, verdict := range result.Verdicts {
		p.hang("", verdict.String())
	}
	p.hang("", result.Summary)
	if result.Outcome != actions.Verified && result.Plan.Changes() {
		if result.Count(actions.NotDone) < len(result.Steps) {
			p.line("Nothing was undone: what Nomad has begun goes on.")
		}
		p.line("This is run " + result.RunID + " in " + cluster.Clean(audit))
	}
}
