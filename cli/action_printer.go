package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"drover/actions"
	"drover/cluster"
	"drover/theme"
	"drover/views"
)

// Text is wrapped only on a terminal of at least minWrapWidth columns.
const (
	minWrapWidth = 40
	maxWrapWidth = 120
)

// actionPrinter writes a plan, its progress and its result.
type actionPrinter struct {
	out      io.Writer
	terminal *os.File // nil unless out is one
	writeErr error    // the first
}

func newActionPrinter(to *os.File, isSilent bool) *actionPrinter {
	switch {
	case isSilent:
		return &actionPrinter{out: io.Discard}
	case isTerminal(to):
		return &actionPrinter{out: to, terminal: to}
	}
	return &actionPrinter{out: to}
}

// size is the terminal's size now. It is zero for a file or a pipe, and where nobody has set it.
func (p *actionPrinter) size() (width, height int) {
	if p.terminal == nil {
		return 0, 0
	}
	width, height, err := term.GetSize(int(p.terminal.Fd()))
	if err != nil {
		return 0, 0
	}
	return width, height
}

func (p *actionPrinter) println(text string) {
	_, err := fmt.Fprintln(p.out, text)
	p.writeErr = cmp.Or(p.writeErr, err)
}

// printWrapped prints text after a prefix, with later lines aligned under the first.
func (p *actionPrinter) printWrapped(prefix, text string) {
	width, _ := p.size()
	if width < minWrapWidth {
		p.println(prefix + text)
		return
	}
	p.println(strings.Join(wrapAfter(prefix, text, min(width, maxWrapWidth)), "\n"))
}

// wrapAfter breaks text between words into rows narrower than width. The first begins with
// the prefix, and the rest with as many spaces. A word or a command that is too long stays whole.
func wrapAfter(prefix, text string, width int) []string {
	indent := strings.Repeat(" ", ansi.StringWidth(prefix))
	words := splitOutsideCommand(text)
	rows := []string{prefix + words[0]}
	for _, word := range words[1:] {
		longer := rows[len(rows)-1] + " " + word
		if ansi.StringWidth(longer) < width {
			rows[len(rows)-1] = longer
		} else {
			rows = append(rows, indent+word)
		}
	}
	return rows
}

func (p *actionPrinter) printList(title, bullet string, entries []string) {
	if len(entries) > 0 {
		p.println("\n" + title)
	}
	for _, entry := range entries {
		p.printWrapped("  "+bullet+" ", entry)
	}
}

// onCluster paints the name in its colour on a terminal.
func (p *actionPrinter) onCluster(label views.ClusterLabel) string {
	terminal := theme.Detect(os.Getenv)
	if label.Name == "" || p.terminal == nil || terminal.Colours == theme.NoColour || os.Getenv("TERM") == "dumb" {
		return onCluster(label)
	}
	var painted strings.Builder
	name := cluster.Clean(label.String())
	theme.New(terminal).Paint(&painted, name, label.Tone|theme.Banner|theme.Bold)
	return strings.TrimSuffix(onCluster(label), name) + painted.String()
}

func (p *actionPrinter) printTitle(plan *actions.Plan, c *connection) {
	p.printWrapped("", plan.Title+", at "+cluster.Clean(c.client.Address())+p.onCluster(c.label()))
}

func (p *actionPrinter) printPlan(plan *actions.Plan, c *connection, anyway bool) {
	if len(plan.Steps)+len(plan.LeftOut) == 0 && plan.Refusal != nil {
		return
	}
	p.printTitle(plan, c)
	p.printSteps(plan.Steps)
	p.printCommands(plan)
	changes := plan.Changes
	if p.terminal != nil {
		changes = plan.ChangesWithValues
	}
	p.printList("What changes", "-", changes)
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
		p.printStepStates(result.Steps)
	}
	p.printList("Warnings", "!", result.Warnings)
	p.println("")
	p.printVerdicts(result.Verdicts)
	p.printWrapped("", result.Summary)
	if result.Outcome != actions.Verified && result.Plan.HasChanges() {
		if result.Count(actions.NotDone) < len(result.Steps) {
			p.println("Nothing was undone: what Nomad has begun goes on.")
		}
		p.println("This is run " + result.RunID + " in " + cluster.Clean(auditPath))
	}
}
