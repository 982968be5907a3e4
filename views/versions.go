package views

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

// Versions is the state of the screen that lists a job's versions.
type Versions struct {
	Job      cluster.JobKey
	All      []cluster.ComparedVersion // newest first, and at least one
	Selected int
	Diff     []PagerLine // of the selected one
}

var versionColumns = []Column{
	{Title: "VERSION", MinWidth: 7},
	{Title: "AGE", MinWidth: 3, AlignsRight: true},
	{Title: "STATE", MinWidth: 5, Priority: GrowsFirst},
	{Title: "COPIES", MinWidth: 6, AlignsRight: true},
	{Title: "BY", MinWidth: 2, MaxWidth: 12, MinTableWidth: 70},
	{Title: "CHANGE", MinWidth: 12},
}

// Versions draws a job's versions, and under them as much of the selected one's diff as fits.
func (f Frame) Versions(v Versions) []Line {
	const minRows = 3
	shown := min(len(v.All), max(f.Height/3, minRows))
	first := max(v.Selected-shown+1, 0)
	copies := f.copiesByVersion(v.Job)
	var rows []Row
	for i := range v.All {
		rows = append(rows, Row{Cells: f.versionCells(v.All, i, copies), IsCurrent: i == v.Selected})
	}
	lines := f.Table(versionColumns, rows[first:first+shown], f.SizeColumns(versionColumns, rows, nil))
	lines = append(lines, f.HorizontalLine(Text(theme.Bold, VersionDiffTitle(v.All, v.Selected)), nil))
	lines = append(lines, f.VersionSummary(v.All, v.Selected)...)

	box := f.Theme.Boxes.Inset
	room := max(f.Height-len(lines), 1)
	diff := f.Inside(box).wrapPagerLines(v.Diff, room)
	if len(diff) > room {
		diff = append(diff[:room-1], Join(Text(theme.Accent, f.Theme.Down+" "), StateAndKey("more lines", "enter")))
	}
	return append(lines, Boxed(box, diff)...)
}

// copiesByVersion counts the allocations that run.
func (f Frame) copiesByVersion(job cluster.JobKey) map[uint64]int {
	copies := map[uint64]int{}
	for _, a := range f.Snap.JobAllocs(job) {
		if a.ClientStatus == cluster.ClientRunning {
			copies[a.JobVersion]++
		}
	}
	return copies
}

func (f Frame) versionCells(all []cluster.ComparedVersion, i int, copies map[uint64]int) []Line {
	v := &all[i]
	age := dimmed("?")
	if hasOwnTime(all, i) {
		age = f.ageCell(v.Submitted)
	}
	var current, stable Line
	if i == 0 {
		current = Text(theme.Accent|theme.Bold, "current")
	}
	if v.Stable {
		stable = Text(theme.Good, "stable")
	}
	running := dimmed("-")
	if n := copies[v.Version]; n > 0 {
		running = Plain(strconv.Itoa(n))
	}
	return []Line{
		Plain(versionLabel(v.Version)), age, JoinNonEmpty(Spaces(1), current, stable), running,
		dimmed(cmp.Or(v.TokenName, cluster.ShortID(v.Accessor), "-")), Plain(f.kindOfChange(all, i)),
	}
}

// hasOwnTime is false for a scaling or a stop on Nomad 1.4, which copies the time of the version before.
func hasOwnTime(all []cluster.ComparedVersion, i int) bool {
	isCopied := i+1 < len(all) && all[i].Submitted.Equal(all[i+1].Submitted)
	return !isCopied && !all[i].Submitted.IsZero()
}

func (f Frame) kindOfChange(all []cluster.ComparedVersion, i int) string {
	v := &all[i]
	var parts []string
	for _, c := range rules.MostTellingFirst(v.Changes) {
		part := cmp.Or(c.ShortField, c.Field)
		if v.IsScaling() {
			part = strings.TrimSuffix(c.Field, ".Count") + " " + c.Old + " " + f.Theme.Arrow + " " + c.New
		}
		if !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
		if len(parts) == maxListedItems {
			break
		}
	}
	fields := strings.Join(parts, ", ")
	switch {
	case v.Stop:
		return "stopped"
	case v.IsStart && (fields == "" || len(v.Diff.Masked) == 0):
		return "started"
	case v.IsScaling():
		return "scaled " + fields
	case v.SameAs != nil:
		return "back to " + versionLabel(*v.SameAs)
	case fields != "":
		return "changed " + fields
	case v.Version == 0:
		return "first version"
	case i == len(all)-1:
		return "oldest that is kept"
	}
	return "submitted again"
}

// VersionDiffTitle names the two versions that the diff of the i-th compares.
func VersionDiffTitle(all []cluster.ComparedVersion, i int) string {
	if i == len(all)-1 {
		return versionLabel(all[i].Version)
	}
	return "from " + versionLabel(all[i+1].Version) + " to " + versionLabel(all[i].Version)
}

// VersionSummary says when and by whom the i-th version was submitted, and what its diff lacks.
func (f Frame) VersionSummary(all []cluster.ComparedVersion, i int) []Line {
	v := &all[i]
	text := "Nomad did not record when this was submitted"
	if hasOwnTime(all, i) {
		text = "Submitted at " + f.Moment(v.Submitted)
	}
	switch {
	case v.TokenName != "":
		text += ", with token " + strconv.Quote(v.TokenName) + "."
	case v.Accessor != "":
		text += ", with token " + cluster.ShortID(v.Accessor) + "."
	case f.Snap.Access.ACLsEnabled:
		text += "; by whom is not known."
	default:
		text += "."
	}
	switch {
	case v.Version == 0:
		text += " It is the first, so it has no diff."
	case i == len(all)-1:
		text += " Nomad keeps none before it, so it has no diff."
	case len(v.Diff.Masked) == 0:
		text += " No field changed."
	case v.Version > all[i+1].Version+1:
		text += " Nomad has dropped " + human.Count(int(v.Version-all[i+1].Version-1), "version") + " between the two."
	}
	lines := f.Notice(theme.Dim, text)
	if f.IsPast {
		const onlyNames = "History has no values but counts, resources and images: only the fields' names."
		lines = append(lines, f.Notice(theme.Warning, onlyNames)...)
	}
	return lines
}
