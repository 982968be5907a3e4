package views

import (
	"math"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

// Detail explains one row. Where room is short its parts give way in this
// order: More, Body down to its first Keep lines, Fetched, Body, and Fix.
type Detail struct {
	Title   Line
	Body    []Line
	Keep    int
	Fetched []Line // from the node: evidence of a failure, and usage
	Fix     []Line
	More    []Line
}

// All is the whole of a detail, for a frame that scrolls.
func (d Detail) All() []Line {
	lines, _ := d.Within(math.MaxInt)
	return lines
}

// paragraphs puts an empty line between the parts that have any lines.
func paragraphs(parts ...[]Line) (lines []Line) {
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, nil)
		}
		lines = append(lines, part...)
	}
	return lines
}

// Within fits a detail into height lines, and counts those that it leaves out.
func (d Detail) Within(height int) (lines []Line, left int) {
	room := max(height, 0)
	take := func(lines []Line, most int) []Line {
		lines = lines[:max(min(len(lines), most, room), 0)]
		room -= len(lines)
		return lines
	}
	fix := take(d.Fix, room-2)
	kept := take(d.Body, max(d.Keep, 1))
	fetched := take(d.Fetched, room)
	body := slices.Concat(kept, take(d.Body[len(kept):], room), fetched)
	// An empty line that sets off the fix is worth more than a line of More.
	if len(body) > 0 && len(fix) > 0 && room > 0 {
		body, room, left = append(body, nil), room-1, 1
	}
	more := take(d.More, room)
	left += len(d.Body) + len(d.Fetched) + len(d.Fix) + len(d.More) - len(body) - len(fix) - len(more)
	if room > 0 && len(fix) > 0 {
		return paragraphs(slices.Concat(body, fix), more), left
	}
	return slices.Concat(body, fix, more), left
}

// besideFrom is the width from which the detail stands beside the list.
const besideFrom = 150

// Split is how a list and its detail share a frame.
type Split struct {
	List, Detail Frame
	beside       bool
}

// Split shares the frame between a list that could use listLines and a detail
// that gets at least detailShare percent of the height. Beside the list, a detail with
// the larger share is wider.
func (f Frame) Split(listLines, detailShare int) Split {
	if f.Width >= besideFrom {
		width := min(f.Width*40/100, 100)
		if detailShare > 50 {
			width = min(f.Width*46/100, 100)
		}
		return Split{f.Sized(f.Width-width-1, f.Height), f.Sized(width-2, f.Height-2), true}
	}
	height := min(max(listLines, 4), f.Height-1-f.Height*detailShare/100)
	return Split{f.Sized(f.Width, height), f.Sized(f.Width-2, f.Height-height-1), false}
}

// Compose draws a list and its detail together.
func (s Split) Compose(list []Line, d Detail) []Line {
	detail, left := d.Within(s.Detail.Height)
	var more Line
	if left > 0 {
		more = Hint("d", human.Count(left, "more line"))
	}
	list = Fill(list, s.List.Height)
	if !s.beside {
		return slices.Concat(list, []Line{s.List.Rule(d.Title, more)}, Indent(1, detail))
	}
	detail = Fill(append([]Line{s.Detail.Spread(d.Title, more), nil}, detail...), len(list))
	divider := Text(theme.Border, s.List.Theme.Divider+" ")
	for i := range list {
		left := s.List.Cut(list[i], s.List.Width)
		list[i] = Join(left, Spaces(s.List.Width-left.Width()), divider, detail[i])
	}
	return list
}

// Hint names a key and what it does.
func Hint(key, label string) Line { return Text(theme.Accent, key).Add(theme.Dim, " "+label) }

const labelWidth = 10

// field draws a label and its value, or nothing without a value.
func (f Frame) field(label string, value Line) []Line {
	if len(value) == 0 {
		return nil
	}
	return f.hang(Pad(dimmed(label+" "), labelWidth), value)
}

// labelled is a value after its label, or nothing without a value.
func labelled(label, value string) Line {
	if value == "" {
		return nil
	}
	return dimmed(label+" ").Add(theme.Plain, value)
}

// hang wraps a body beside a lead.
func (f Frame) hang(lead, body Line) []Line {
	lines := f.Sized(f.Width-lead.Width(), 0).Wrap(body, 0)
	for i := range lines {
		lines[i], lead = Join(lead, lines[i]), Spaces(lead.Width())
	}
	return lines
}

// maxListed bounds any list inside a detail. Its own view has the rest.
const maxListed = 40

// maxAllocsListed is lower, since each line is sent again at every cursor move.
const maxAllocsListed = 12

// listed draws the first items, and says how many there are besides.
func listed[T any](items []T, draw func(T) []Line) []Line { return listedUpTo(maxListed, items, draw) }

func listedUpTo[T any](most int, items []T, draw func(T) []Line) (lines []Line) {
	for _, item := range items[:min(len(items), most)] {
		lines = append(lines, draw(item)...)
	}
	if rest := len(items) - most; rest > 0 {
		lines = append(lines, dimmed("and "+strconv.Itoa(rest)+" more"))
	}
	return lines
}

// About lists the findings that concern a subject, the most harmful first.
func About(result rules.Result, subject cluster.Subject) (found []*rules.Finding) {
	for finding := range result.All() {
		s := finding.Subject
		switch {
		case s.Kind == subject.Kind && s.ID == subject.ID && s.Namespace == subject.Namespace,
			subject.Kind == cluster.KindJob && finding.Job == cluster.JobKey{Namespace: subject.Namespace, ID: subject.ID}:
			found = append(found, finding)
		}
	}
	return found
}

// problems draws what is wrong with a subject, and gives the first fix on offer.
func (f Frame) problems(result rules.Result, subject cluster.Subject) (lines, fix []Line) {
	const shown = 3
	found := About(result, subject)
	for _, finding := range found[:min(len(found), shown)] {
		lines = append(lines, f.brief(finding, finding.Subject != subject)...)
	}
	if len(found) > shown {
		lines = append(lines, dimmed("  and "+human.Count(len(found)-shown, "more problem")))
	}
	if finding := Fixable(found); finding != nil {
		fix = f.fix(finding.Fix)
	}
	return lines, fix
}

// Fixable is the first finding whose fix drover can carry out, or nil.
func Fixable(found []*rules.Finding) *rules.Finding {
	for _, finding := range found {
		if finding.Fix.Remedy.Kind != rules.NoRemedy {
			return finding
		}
	}
	return nil
}

// suffixed is a value and its suffix, or nothing without a value.
func suffixed(value, suffix string) Line {
	if value == "" {
		return nil
	}
	return Plain(value + suffix)
}
