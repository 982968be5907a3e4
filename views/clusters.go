package views

import (
	"cmp"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

// ClusterLabel says which cluster is meant. It is zero where the address alone does.
type ClusterLabel struct {
	Name   string
	Region string // if one was asked for
	Tone   theme.Style
}

// String is "prod", "prod/east" or "region east".
func (l ClusterLabel) String() string {
	switch {
	case l.Region == "":
		return l.Name
	case l.Name == "":
		return "region " + l.Region
	}
	return l.Name + "/" + l.Region
}

// ClusterBadge draws the frame's cluster on its colour, with a space after it. It is empty
// if there is no label.
func (f Frame) ClusterBadge() Line {
	label := f.Cluster.String()
	if label == "" {
		return nil
	}
	text := f.TruncateMiddle(Plain(label), f.Width/3).String()
	if f.Theme.Colours == theme.NoColour {
		text = "[" + text + "]"
	} else {
		text = " " + text + " "
	}
	return Join(Text(f.Cluster.Tone|theme.Banner|theme.Bold, text), Spaces(1))
}

// ClusterID is something that the dashboard can switch to.
type ClusterID struct {
	Name   string // empty for the cluster of the flags and variables
	Region string // empty for the one that the cluster's settings give
}

// ClusterList is what the switcher shows.
type ClusterList struct {
	Rows  []ClusterRow
	Notes []string // why rows may be missing
}

// ClusterRow is a cluster, or another region of the current one.
type ClusterRow struct {
	ID         ClusterID
	Tone       theme.Style
	Address    string
	Region     string // empty if it is not known
	IsReadOnly bool
	IsCurrent  bool
	Health     ClusterHealth
}

// Title is "prod" or "prod/east", with the address for a cluster that has no name.
func (r *ClusterRow) Title() string {
	return ClusterLabel{Name: cmp.Or(r.ID.Name, r.Address), Region: r.ID.Region}.String()
}

// ClusterHealth is a cluster's findings in one line. It has no status while that is being read.
type ClusterHealth struct {
	Status rules.Status
	Text   string // the worst finding, or why the status is unknown
	Region string // as the cluster gives it
	Tally  string // such as "2 critical, 1 warning"
	// IsUnreachable means that a switch would find nothing to show.
	IsUnreachable bool
}

// HealthOf sums up a result. It is never OK while anything is unread.
func HealthOf(snap *cluster.Snapshot, result rules.Result) ClusterHealth {
	health := judgeCluster(snap, result)
	health.Region = snap.Connection.Region
	return health
}

func judgeCluster(snap *cluster.Snapshot, result rules.Result) ClusterHealth {
	link := snap.Connection
	status := result.Status()
	isReading := len(snap.Loading) > 0 || snap.HasPendingReads() || result.At.IsZero()
	switch {
	case !link.IsCurrent() && link.Reason != "":
		return ClusterHealth{Status: rules.StatusUnknown, Text: link.Reason}
	case !link.IsCurrent():
		return ClusterHealth{}
	case status == rules.StatusCritical || status == rules.StatusWarning:
		return ClusterHealth{Status: status, Text: describeInShort(result.Findings[0]), Tally: tallyOf(result)}
	case isReading:
		return ClusterHealth{}
	case status == rules.StatusUnknown:
		return ClusterHealth{Status: status, Text: "cannot read " + cmp.Or(strings.Join(result.Incomplete, "; "), "anything without a leader")}
	}
	health := ClusterHealth{Status: rules.StatusOK, Text: "no problems"}
	if i := slices.IndexFunc(result.Findings, func(f *rules.Finding) bool { return f.IsWithinWait }); i >= 0 {
		health.Text = "too new to rank: " + describeInShort(result.Findings[i])
	}
	if snap.Scope != "" {
		health.Text += " in namespace " + snap.Scope
	}
	if n := len(result.Hidden); n > 0 {
		health.Text += "; " + human.Count(n, "finding") + " hidden"
	}
	var unchecked []string
	for _, u := range result.Unchecked {
		if !u.IsOffByDefault {
			unchecked = append(unchecked, u.What)
		}
	}
	if len(unchecked) > 0 {
		health.Text += "; unchecked: " + strings.Join(unchecked, ", ")
	}
	return health
}

func describeInShort(f *rules.Finding) string { return f.Title() + " " + f.Name() + ": " + f.Summary }

func tallyOf(result rules.Result) string {
	var parts []string
	if n := result.Count(rules.Critical); n > 0 {
		parts = append(parts, human.Count(n, "critical problem"))
	}
	if n := result.Count(rules.Warning); n > 0 {
		parts = append(parts, human.Count(n, "warning"))
	}
	return strings.Join(parts, ", ")
}

var clusterColumns = []Column{
	{Title: "CLUSTER", MinWidth: 8, MaxWidth: 28, Priority: GrowsFirst, TruncatesMiddle: true},
	{Title: "REGION", MinWidth: 6, MaxWidth: 14, MinTableWidth: 100},
	{Title: "STATUS", MinWidth: 10},
	{Title: "WORST FINDING", MinWidth: 20},
}

// Clusters draws the switcher: a row for each cluster, and all of the selected one under them.
func (f Frame) Clusters(list ClusterList, cursor int) []Line {
	box := f.Theme.Boxes.Inset
	below := slices.Concat([]Line{nil}, Boxed(box, f.Inside(box).clusterDetail(&list.Rows[cursor])))
	for _, note := range list.Notes {
		below = append(append(below, nil), f.WrapInBox(box, dimmed(note))...)
	}
	rows := make([]Row, len(list.Rows))
	for i := range list.Rows {
		row := &list.Rows[i]
		rows[i] = Row{IsCurrent: i == cursor, Cells: []Line{
			f.clusterName(row), dimmed(cmp.Or(row.Region, row.Health.Region)), f.clusterStatus(row.Health), Plain(row.Health.Text),
		}}
	}
	widths := f.SizeColumns(clusterColumns, rows, nil)
	room := max(f.Height-1-len(below), f.Height/2)
	first := max(cursor-room+1, 0)
	table := f.Table(clusterColumns, firstN(rows[first:], room), widths)
	return slices.Concat(table, below)
}

func (f Frame) clusterName(row *ClusterRow) Line {
	name := Text(row.Tone|theme.Bold, row.Title())
	if row.ID.Region != "" {
		name = Join(Spaces(2), Text(row.Tone, row.ID.Region))
	}
	if row.IsCurrent {
		return name.Add(theme.Dim, " (here)")
	}
	return name
}

func (f Frame) clusterStatus(health ClusterHealth) Line {
	switch health.Status {
	case rules.StatusCritical:
		return Text(theme.Critical, f.Theme.Critical+" critical")
	case rules.StatusWarning:
		return Text(theme.Warning, f.Theme.Warning+" warning")
	case rules.StatusUnknown:
		return Text(theme.Warning|theme.Bold, "? unknown")
	case rules.StatusOK:
		return Text(theme.Good, f.Theme.Live+" ok")
	}
	return dimmed(f.Theme.Waiting + " reading")
}

func (f Frame) clusterDetail(row *ClusterRow) []Line {
	parts := []Line{Text(row.Tone|theme.Bold, row.Title())}
	if row.ID.Name != "" {
		parts = append(parts, dimmed(row.Address))
	}
	if row.Region != "" && row.ID.Region == "" {
		parts = append(parts, dimmed("region "+row.Region))
	}
	if row.IsReadOnly {
		parts = append(parts, Text(theme.Accent, "read-only"))
	}
	lines := f.Wrap(f.JoinWithDots(append(parts, Plain(row.Health.Tally))...), 0)
	return append(lines, f.Wrap(Plain(row.Health.Text), 0)...)
}
