package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/monitor"
	"drover/rules"
	"drover/watch"
)

// The events of check -watch that say how much can be read, and are not about a finding.
const (
	eventIncomplete = "incomplete"
	eventComplete   = "complete"
)

// watchLine is one line of check -watch -json.
type watchLine struct {
	Time  time.Time `json:"time"`
	Event string    `json:"event"`
	*rules.Finding
	// Updated holds the finding of an updated line. Its severity is not at the top
	// level, where a pager's filter would take the line for a new alert.
	Updated       *rules.Finding `json:"finding,omitempty"`
	Was           rules.Severity `json:"was,omitempty"`
	LastedSeconds *int64         `json:"lasted_seconds,omitempty"`
	Incomplete    []string       `json:"incomplete,omitempty"`
}

// watchFindings prints changes until it is told to stop. It outlasts any loss of
// the connection but the first.
func watchFindings(ctx context.Context, in *invocation, options checkOptions) (int, error) {
	client, err := in.connectWithin(ctx, options.timeout)
	if err != nil {
		return checkUnknown, err
	}
	mirror := watch.Start(ctx, client, options.past.liveOptions(&in.connection, options.poll))
	defer mirror.Close()
	snap, err := firstRead(ctx, options.timeout, mirror.Checked)
	if err != nil {
		return checkUnknown, err
	}
	announceWatching(in, snap)

	reports := monitor.New(mirror, time.Now, in.withIgnores(options.rules), monitor.Alerting)
	for {
		report, err := reports.Next(ctx)
		if ctx.Err() != nil {
			return exitOK, nil // a signal is the usual way to end
		}
		if err != nil {
			return checkUnknown, err
		}
		for _, line := range reportLines(report) {
			if err := line.write(in.stdout, options.json); err != nil {
				return checkUnknown, err
			}
		}
	}
}

func announceWatching(in *invocation, snap *cluster.Snapshot) {
	fmt.Fprintln(in.stderr, "drover: watching", describeChecked(snap, in.label())+offByDefaultNote(snap.Unchecked))
	if line := uncheckedLine(snap.Unchecked); line != "" {
		fmt.Fprintln(in.stderr, "drover:", line)
	}
}

// reportLines has a line for each thing that is new in a report.
func reportLines(report monitor.Report) []watchLine {
	var lines []watchLine
	if report.IncompleteChanged {
		lines = append(lines, incompleteLine(report.Now, report.Result.Incomplete))
	}
	for _, change := range report.Changes {
		lines = append(lines, changeLine(change))
	}
	return lines
}

func incompleteLine(now time.Time, gaps []string) watchLine {
	if len(gaps) == 0 {
		return watchLine{Time: lineTime(now), Event: eventComplete}
	}
	return watchLine{Time: lineTime(now), Event: eventIncomplete, Incomplete: cleanAll(gaps)}
}

func changeLine(change rules.Change) watchLine {
	if change.Kind == rules.Updated {
		return watchLine{Time: lineTime(change.Time), Event: string(change.Kind), Updated: change.Finding}
	}
	line := watchLine{Time: lineTime(change.Time), Event: string(change.Kind), Finding: change.Finding, Was: change.PreviousSeverity}
	if change.Kind == rules.Cleared {
		line.LastedSeconds = new(int64(change.Duration.Seconds()))
	}
	return line
}

func lineTime(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func (l watchLine) write(w io.Writer, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprintln(w, l.text())
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(l)
}

func (l watchLine) text() string {
	start := l.Time.Format(time.RFC3339) + " " + l.Event
	switch l.Event {
	case eventIncomplete:
		return start + " could not read: " + strings.Join(l.Incomplete, "; ")
	case eventComplete:
		return start + " the whole cluster can be read again"
	case string(rules.Updated):
		f := l.Updated
		return fmt.Sprintf("%s %s %s: %s; fix: %s", start, f.Rule, f.Name(), f.Summary, f.Fix.Summary)
	case string(rules.Cleared):
		lasted := time.Duration(*l.LastedSeconds) * time.Second
		return fmt.Sprintf("%s %s %s %s: lasted %s", start, l.Was, l.Rule, l.Name(), human.Duration(lasted))
	}
	text := fmt.Sprintf("%s %s %s %s: %s", start, l.Severity, l.Rule, l.Name(), l.Summary)
	if l.Event == string(rules.Changed) {
		text += "; was " + l.Was.String()
	}
	if related := relatedRules(l.Finding); len(related) > 0 {
		text += "; related: " + strings.Join(related, ", ")
	}
	return text + "; fix: " + l.Fix.Summary
}

// relatedRules names, once each, the rules of the findings folded under root.
func relatedRules(root *rules.Finding) []string {
	var names []string
	for _, related := range root.Related {
		name := string(related.Rule)
		if related.Rule == root.Rule {
			name = "more " + name
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
