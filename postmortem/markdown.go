package postmortem

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// markdownWriter writes a report. Every string that it is given as an argument is escaped.
type markdownWriter struct {
	strings.Builder
	zone *time.Location
	// layout has the date only where a report spans several.
	layout string
}

// Markdown gives the times in a zone.
func (r *Report) Markdown(zone *time.Location) string {
	w := &markdownWriter{zone: zone, layout: time.TimeOnly}
	first := r.Since
	if len(r.Incidents) > 0 {
		first = earliest(first, r.Incidents[0].Start.Add(-changesBefore))
	}
	if first.In(zone).Format(time.DateOnly) != r.Until.In(zone).Format(time.DateOnly) {
		w.layout = time.DateTime
	}
	w.linef("# Incidents on %s\n", cmp.Or(r.Cluster, "an unknown cluster"))
	w.linef("From %s to %s.\n", r.Since.In(zone).Format(time.DateTime), r.Until.In(zone).Format(time.DateTime+" MST"))
	w.writeSummary(r)
	for n, incident := range r.Incidents {
		w.writeIncident(n+1, incident)
	}
	w.writeActions(r.Actions)
	w.writeStillOpen(r)
	w.writeGaps(r)
	return w.String()
}

var (
	// markup is each character that can begin some, in a line or in a table's cell.
	markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#$]|:/|www\\.|^[-+=]")
	// listNumber would begin a list within a list item.
	listNumber = regexp.MustCompile(`^(\d+)([.)] )`)
	// mentionStart is an @ that begins a word, unlike that of web@prod.
	mentionStart = regexp.MustCompile(`\B@`)
)

func escape(text string) string {
	const zeroWidthSpace = "\u200b"
	text = markup.ReplaceAllStringFunc(strings.TrimSpace(cluster.Clean(text)), func(found string) string {
		last := len(found) - 1
		return found[:last] + `\` + found[last:]
	})
	text = listNumber.ReplaceAllString(text, `$1\$2`)
	return mentionStart.ReplaceAllString(text, "@"+zeroWidthSpace)
}

func (w *markdownWriter) linef(format string, args ...any) {
	for i, arg := range args {
		switch value := arg.(type) {
		case string:
			args[i] = escape(value)
		case time.Time:
			args[i] = w.clock(value)
		}
	}
	fmt.Fprintf(w, format+"\n", args...)
}

func (w *markdownWriter) clock(t time.Time) string { return t.In(w.zone).Format(w.layout) }

func (i *Incident) name() string { return i.Subject.QualifiedName() }

func (w *markdownWriter) start(i *Incident) string {
	if i.IsStartUnknown {
		return w.clock(i.Start) + " or earlier"
	}
	return w.clock(i.Start)
}

func (w *markdownWriter) end(i *Incident) string {
	switch {
	case i.End == nil:
		return "still open at " + w.clock(i.LastSeen)
	case i.IsEndUnknown:
		return "in a gap, between " + w.clock(i.LastSeen) + " and " + w.clock(*i.End)
	}
	return w.clock(*i.End)
}

func (i *Incident) lasted() string {
	switch {
	case i.End == nil || i.IsEndUnknown:
		return "at least " + human.Duration(i.LastSeen.Sub(i.Start))
	case i.IsStartUnknown:
		return "at least " + human.Duration(i.End.Sub(i.Start))
	}
	return human.Duration(i.End.Sub(i.Start))
}

func (w *markdownWriter) writeSummary(r *Report) {
	switch {
	case len(r.Incidents) > 0:
		w.linef("| # | Severity | What | Start | End | Lasted |\n|---|---|---|---|---|---|")
	case len(r.Gaps)+len(r.Incomplete)+len(r.Damage) > 0:
		w.linef("No incident was seen, but not everything was recorded: see the gaps.")
	default:
		w.linef("There was no incident.")
	}
	for n, i := range r.Incidents {
		w.linef("| %d | %s | %s: %s | %s | %s | %s |", n+1, i.Severity, i.name(), i.Summary, w.start(i), w.end(i), i.lasted())
	}
}

func (w *markdownWriter) writeIncident(number int, i *Incident) {
	w.linef("\n## %d. %s: %s\n", number, i.name(), i.Rule.Title())
	w.linef("- **Start:** %s\n- **End:** %s", w.start(i), w.end(i))
	for _, s := range i.Serving {
		text := fmt.Sprintf("%d of %d", s.Fewest, s.Wanted)
		if s.Unknown > 0 {
			text = fmt.Sprintf("between %d and %d of %d", s.Fewest, s.Fewest+s.Unknown, s.Wanted)
		}
		w.linef("- **Fewest serving:** %s for %s, at %s", text, s.Job, s.At)
	}
	if i.Owner != "" {
		w.linef("- **Owner:** %s", i.Owner)
	}
	w.linef("- **Cause:** %s", i.Summary)
	for _, cause := range i.Causes {
		w.linef("  - %s", cause)
	}
	entries := slices.Clone(i.Changes)
	for _, s := range i.Stages {
		entries = append(entries, Change{Time: s.Time, Subject: s.Severity.String(), Text: s.Rule.Title() + ": " + s.Summary})
	}
	if i.End != nil {
		entries = append(entries, Change{Time: *i.End, Subject: "over", Text: "no longer a warning or critical"})
	}
	slices.SortStableFunc(entries, func(x, y Change) int { return x.Time.Compare(y.Time) })
	w.linef("\n| Time | What | Happened |\n|---|---|---|")
	for _, e := range entries {
		w.linef("| %s | %s | %s |", e.Time, e.Subject, e.Text)
	}
}

func (w *markdownWriter) writeActions(actions []Action) {
	w.linef("\n## Done through drover\n")
	if len(actions) == 0 {
		w.linef("Nothing, as far as this machine's audit log and the nodes' drains show.")
		return
	}
	w.linef("| Time | Who | What | Why | Outcome |\n|---|---|---|---|---|")
	for _, a := range actions {
		if a.Outcome == "" {
			a.Outcome = "not in this audit log"
		}
		w.linef("| %s | %s | %s | %s | %s |", a.Time, a.User, a.Title, a.Message, a.Outcome)
	}
}

func (w *markdownWriter) writeStillOpen(r *Report) {
	w.linef("\n## Still open\n")
	var open []Latest
	for _, i := range r.Incidents {
		if i.End == nil && !slices.Contains(open, i.Latest) {
			open = append(open, i.Latest)
		}
	}
	switch {
	case len(open) > 0:
	case r.LastInSight == nil:
		w.linef("Cannot tell: the cluster was never in sight in this time.")
	default:
		w.linef("Nothing at %s, the last moment in sight.", *r.LastInSight)
	}
	for _, l := range open {
		w.linef("- %s: %s. Fix: %s", l.Subject.QualifiedName(), l.Summary, l.Fix)
	}
}

func (w *markdownWriter) writeGaps(r *Report) {
	w.linef("\n## Gaps\n")
	if len(r.Gaps)+len(r.Incomplete)+len(r.Damage) == 0 {
		w.linef("None.")
	}
	for _, gap := range r.Gaps {
		w.linef("- %s to %s: %s", gap.From, gap.To, gap.Why)
	}
	for _, hidden := range r.Incomplete {
		w.linef("- The recorder could not read %s", hidden)
	}
	for _, damage := range r.Damage {
		w.linef("- %s", damage)
	}
}
