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

// Problems lists findings.
func Problems() *Listing[*rules.Finding] {
	type field = Field[*rules.Finding]
	return &Listing[*rules.Finding]{
		Noun:     "problem",
		ID:       func(p *rules.Finding) string { return p.ID },
		Subject:  func(p *rules.Finding) cluster.Subject { return p.Subject },
		Describe: describeFinding,
		Detail:   Frame.findingDetail,
		Fields: []field{{
			Column: Column{Title: "PROBLEM", Min: 9, Whole: true}, Searched: search.Text,
			Cell: Frame.findingTitle,
			Key: func(_ *cluster.Snapshot, p *rules.Finding) SortKey {
				return SortKey{-int64(p.Severity), p.Title()}
			},
		}, {
			Column: Column{Title: "WHERE", Min: 12, Max: 32, Name: true}, Searched: search.Name,
			Cell: func(f Frame, p *rules.Finding) Line { return f.named(p.Subject.Name, p.Subject.Namespace) },
			Key:  func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return byText(p.Subject.Name) },
		}, {
			Column: Column{Title: "FOR", Min: 3, Right: true},
			Cell:   func(f Frame, p *rules.Finding) Line { return f.roughAge(p.Since) },
			Key:    func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return byAge(p.Since) },
		}, {
			Column: Column{Title: "WHY", Min: 16}, Searched: search.Text,
			Cell: func(_ Frame, p *rules.Finding) Line {
				if p.HiddenBy != "" {
					return dimmed("(" + p.HiddenBy + ") " + p.Summary)
				}
				return Plain(p.Summary)
			},
			Key: func(_ *cluster.Snapshot, p *rules.Finding) SortKey { return byText(p.Summary) },
		}},
	}
}

func describeFinding(snap *cluster.Snapshot, p *rules.Finding) search.Row {
	// A symptom's name leads to its root cause.
	var related strings.Builder
	related.WriteString(string(p.Rule))
	for _, r := range p.Related {
		related.WriteString(" " + r.Subject.Name + " " + string(r.Rule))
	}
	row := search.Row{
		Name: p.Subject.Name, ID: p.Subject.ID, Job: p.Job.ID, Namespace: p.Subject.Namespace, NodeID: p.NodeID,
		Status: p.Severity.String(), Text: [3]string{p.Title(), p.Summary, related.String()},
		Is: search.Finished.If(p.HiddenBy != ""),
	}
	if node := snap.Node(p.NodeID); node != nil {
		row.Node = node.Name
	}
	return row
}

func (f Frame) severity(s rules.Severity) (glyph string, style theme.Style) {
	switch s {
	case rules.Critical:
		return f.Theme.Critical, theme.Critical
	case rules.Warning:
		return f.Theme.Warning, theme.Warning
	default:
		return f.Theme.Info, theme.Dim
	}
}

func (f Frame) findingTitle(p *rules.Finding) Line {
	glyph, style := f.severity(p.Severity)
	if p.HiddenBy != "" {
		style = theme.Dim
	}
	return Text(style, glyph+" "+p.Title())
}

// brief tells a finding in a sentence.
func (f Frame) brief(p *rules.Finding, withName bool) []Line {
	line := f.findingTitle(p)
	if withName {
		line = line.Add(theme.Plain, " "+p.Name())
	}
	return f.Wrap(line.Add(theme.Plain, ": "+p.Summary), 2)
}

func (f Frame) findingDetail(p *rules.Finding, _ rules.Result) Detail {
	d := Detail{
		Title: f.findingTitle(p).Add(theme.Bold, " "+p.Name()),
		Body:  f.Wrap(Text(theme.Bold, p.Summary), 0),
		Fix:   f.fix(p.Fix),
	}
	d.Body = append(d.Body, listed(p.Causes, func(c rules.Cause) []Line {
		return f.hang(Spaces(2*min(c.Depth, 6)).Add(theme.Dim, f.Theme.Branch+" "), Plain(c.Text))
	})...)
	d.Keep = len(d.Body)
	if node := f.Snap.Node(p.Subject.ID); node != nil && p.Subject.Kind == cluster.KindNode {
		d.Fix = append(f.powerOff(node), d.Fix...)
	}
	if p.Waiting {
		d.More = f.Wrap(dimmed("This may pass by itself. It becomes a warning if it lasts."), 0)
	}
	if len(p.Related) > 0 {
		d.More = append(d.More, dimmed("Same root cause ("+strconv.Itoa(len(p.Related))+")  ").Add(theme.Accent, "r").Add(theme.Dim, " opens them"))
		d.More = append(d.More, listed(p.Related, func(r *rules.Finding) []Line { return f.brief(r, true) })...)
	}
	return d
}

func (f Frame) fix(fix rules.Fix) []Line {
	if fix.Summary == "" {
		return nil
	}
	lead := Text(theme.Bold, "Next: ")
	if fix.Remedy.Kind != rules.NoRemedy {
		lead = Text(theme.Good|theme.Bold, "Fix: ")
	}
	summary := Plain(fix.Summary)
	if fix.LosesWork {
		summary = summary.Add(theme.Warning, " (loses work)")
	}
	lines := f.hang(lead, summary)
	if fix.Command != "" {
		lines = append(lines, f.command(fix.Command)...)
	}
	return lines
}

func (f Frame) command(command string) []Line {
	line := Text(theme.Accent, command)
	if line.Width()+2 <= f.Width || strings.Contains(command, "'") {
		return f.hang(dimmed("$ "), line)
	}
	// Pasted as it stands, the first line must not run by itself.
	lines := f.Sized(f.Width-2, 0).hang(dimmed("$ "), line)
	for i := range lines[:len(lines)-1] {
		lines[i] = lines[i].Add(theme.Dim, ` \`)
	}
	return lines
}

// Cleared draws a line for a finding that has just gone.
func (f Frame) Cleared(c rules.Change) Line {
	p := c.Finding
	line := Text(theme.Good, f.Theme.OK+" ").
		Add(theme.Dim, "cleared after "+human.Duration(c.Lasted)+": "+string(p.Rule)+" "+p.Name())
	if p.Subject.Kind == cluster.KindNode && f.Snap.SafeToPowerOff(p.Subject.ID).Safe == cluster.Yes {
		line = f.Dotted(line, Text(theme.Good, p.Name()+" is safe to power off"))
	}
	return Join(Spaces(gutter), line)
}

// Calm stands in for an empty list of problems. It says that all is well only
// if gaps, which names what could not be read, is empty.
func (f Frame) Calm(counts Counts, hidden int, gaps []string) []Line {
	f = f.Sized(f.Width-4, f.Height)
	if len(gaps) > 0 {
		lines := []Line{nil, Text(theme.Warning|theme.Bold, f.Theme.Waiting+" Cannot tell whether all is well."), nil, Plain("drover has not seen:")}
		for _, gap := range gaps {
			lines = append(lines, f.hang(dimmed("  "+f.Theme.Dot+" "), Plain(gap))...)
		}
		return Indent(2, lines)
	}
	verdict, where := Text(theme.Good|theme.Bold, f.Theme.OK+" No problems found."), "every namespace"
	if hidden > 0 {
		verdict = Text(theme.Bold, "No problems but "+strconv.Itoa(hidden)+" hidden.  ").Add(theme.Accent, "a").Add(theme.Dim, " shows them")
	}
	if f.Snap.Scope != "" {
		where = "namespace " + f.Snap.Scope
	}
	var titles []string
	for _, rule := range rules.Catalogue() {
		titles = append(titles, rule.Title)
	}
	checked := fmt.Sprintf("Checked %s, and %s and %s in %s.",
		human.Count(counts.Nodes, "node"), human.Count(counts.Jobs, "job"), human.Count(counts.Allocs, "allocation"), where)
	return Indent(2, slices.Concat([]Line{nil, verdict, nil}, f.Wrap(Plain(checked), 0),
		f.Sized(min(f.Width, 96), 0).Wrap(dimmed("Looked for: "+strings.Join(titles, ", ")+"."), 0)))
}
