package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// ProblemListing lists findings.
func ProblemListing() *Listing[*rules.Finding] {
	return &Listing[*rules.Finding]{
		Noun:      "problem",
		Columns:   findingColumns(),
		ID:        (*rules.Finding).RowKey,
		Subject:   func(p *rules.Finding) cluster.Subject { return p.Subject },
		SearchRow: findingSearchRow,
		Detail:    Frame.findingDetail,
	}
}

func findingColumns() []ListColumn[*rules.Finding] {
	return []ListColumn[*rules.Finding]{{
		Column:      Column{Title: "PROBLEM", MinWidth: 9, Priority: GrowsFirst},
		SearchField: search.Text,
		Cell:        Frame.findingTitle,
		SortKey: func(_ *cluster.Snapshot, p *rules.Finding) SortKey {
			return SortKey{Number: -int64(p.Severity), Text: p.Title()}
		},
	}, {
		Column:      Column{Title: "WHERE", MinWidth: 12, MaxWidth: 32, TruncatesMiddle: true},
		SearchField: search.Name,
		Cell:        func(f Frame, p *rules.Finding) Line { return f.subjectName(p.Subject) },
		SortKey:     func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return byText(p.Subject.ShownName()) },
	}, {
		Column:    Column{Title: "FOR", MinWidth: 3, AlignsRight: true},
		IsMeasure: true,
		Cell:      func(f Frame, p *rules.Finding) Line { return f.ageCell(p.Since) },
		SortKey:   func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return newestFirst(p.Since) },
	}, {
		Column:      Column{Title: "WHY", MinWidth: 16},
		SearchField: search.Text,
		Cell:        Frame.findingSummaryCell,
		SortKey:     func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return byText(p.Summary) },
	}}
}

func findingSearchRow(snap *cluster.Snapshot, finding *rules.Finding) search.Row {
	// A search for one of its symptoms finds it too.
	var keywords strings.Builder
	keywords.WriteString(string(finding.Rule))
	for _, symptom := range finding.Related {
		keywords.WriteString(" " + symptom.Name() + " " + symptom.Subject.Name + " " + string(symptom.Rule))
	}
	return search.Row{
		Name:      finding.Subject.ShownName(),
		FullName:  finding.Subject.Name,
		ID:        finding.Subject.ID,
		Job:       finding.Job.ID,
		Namespace: finding.Subject.Namespace,
		Node:      nodeNameByID(snap, finding.NodeID),
		NodeID:    finding.NodeID,
		Status:    finding.Severity.String(),
		Prose:     [3]string{finding.Title(), findingSummaryText(finding), keywords.String()},
		States:    search.Finished.If(finding.HiddenBy != ""),
	}
}

// severityGlyphAndTone returns how a finding of that severity is marked.
func (f Frame) severityGlyphAndTone(s rules.Severity) (glyph string, tone theme.Style) {
	switch s {
	case rules.Critical:
		return f.Theme.Critical, theme.Critical
	case rules.Warning:
		return f.Theme.Warning, theme.Warning
	default:
		return f.Theme.Info, theme.Dim
	}
}

func (f Frame) findingTitle(finding *rules.Finding) Line {
	glyph, tone := f.severityGlyphAndTone(finding.Severity)
	if finding.HiddenBy != "" {
		tone = theme.Dim
	}
	return Text(tone, glyph+" "+finding.Title())
}

func findingSummaryText(finding *rules.Finding) string {
	if finding.HiddenBy != "" {
		return "(" + finding.HiddenBy + ") " + finding.Summary
	}
	return finding.Summary
}

func (Frame) findingSummaryCell(finding *rules.Finding) Line {
	if finding.HiddenBy != "" {
		return dimmed(findingSummaryText(finding))
	}
	return Plain(finding.Summary)
}

// ClearedFinding draws a line for a finding that has just gone.
func (f Frame) ClearedFinding(change rules.Change) Line {
	finding := change.Finding
	text := "cleared after " + human.Duration(change.Duration) + ": " + finding.Title() + " " + finding.Name()
	line := Text(theme.Good, f.Theme.OK+" ").Add(theme.Dim, text)
	if finding.Subject.Kind == cluster.KindNode && f.safeToPowerOff(finding.Subject.ID).Safe == cluster.Yes {
		line = f.JoinWithDots(line, Text(theme.Good, finding.Name()+" is safe to power off"))
	}
	return Join(Spaces(gutterWidth), line)
}

// NoProblemsMessage is drawn in place of an empty list of problems. It says that all is well
// only if unread, which names what could not be read, is empty.
func (f Frame) NoProblemsMessage(counts Counts, hiddenCount int, unread []string) []Line {
	box := f.Theme.Boxes.Message
	if len(unread) > 0 {
		return Boxed(box, f.Inside(box).cannotTellMessage(unread))
	}
	return Boxed(box, f.Inside(box).allClearMessage(counts, hiddenCount))
}

func (f Frame) cannotTellMessage(unread []string) []Line {
	lines := []Line{
		Text(theme.Warning|theme.Bold, f.Theme.Waiting+f.byTense(" Cannot tell whether all is well.", " Cannot tell whether all was well.")),
		nil,
		Plain(f.byTense("drover has not seen:", "drover had not seen:")),
	}
	for _, what := range unread {
		lines = append(lines, f.wrapAfterPrefix(dimmed("  "+f.Theme.Dot+" "), Plain(what))...)
	}
	return lines
}

// uncheckedLines says what the all-clear does not cover, and how to cover it.
func (f Frame) uncheckedLines() []Line {
	var lines []Line
	for _, unchecked := range f.Snap.Unchecked {
		label := Text(theme.Warning, "Not checked: ")
		text := Plain(unchecked.String())
		if unchecked.IsOffByDefault {
			label = dimmed("Not checked: ")
			text = dimmed(unchecked.String())
		}
		lines = append(lines, f.wrapAfterPrefix(label, text)...)
	}
	return lines
}

func (f Frame) allClearMessage(counts Counts, hiddenCount int) []Line {
	verdict := Text(theme.Good|theme.Bold, f.Theme.OK+f.byTense(" No problems found.", " No problems at "+f.Moment(f.Now)+", in the past."))
	if hiddenCount > 0 {
		verdict = Join(Text(theme.Bold, "No problems but "+strconv.Itoa(hiddenCount)+" hidden"), StateAndKey("", "a"))
	}
	scope := "every namespace"
	if f.Snap.Scope != "" {
		scope = "namespace " + f.Snap.Scope
	}
	checked := fmt.Sprintf("Checked %s, and %s and %s in %s.",
		human.Count(counts.Nodes, "node"), human.Count(counts.Jobs, "job"), human.Count(counts.Allocs, "allocation"), scope)
	return slices.Concat([]Line{verdict}, f.Wrap(dimmed(checked), 0), f.uncheckedLines())
}
