package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

// The smallest terminal that the dashboard is drawn on.
const (
	MinWidth  = 60
	MinHeight = 16
)

// TooSmall says why a terminal will not do, or is empty if it will.
func TooSmall(width, height int) string {
	if width >= MinWidth && height >= MinHeight {
		return ""
	}
	return fmt.Sprintf("the terminal is too small: it is %dx%d, and drover needs %dx%d", width, height, MinWidth, MinHeight)
}

// Counts are the figures beside the names of the views. They leave out what is
// finished or out of scope.
type Counts struct{ Allocs, Nodes, Jobs, Blocked int }

// Count works out the figures.
func Count(snap *cluster.Snapshot) Counts {
	c := Counts{Nodes: len(snap.Nodes())}
	for a := range snap.ScopedAllocs() {
		if !Finished(a) {
			c.Allocs++
		}
	}
	for _, j := range snap.Jobs() {
		if snap.InScope(j.Namespace) && !FinishedJob(snap, j) {
			c.Jobs++
		}
	}
	for e := range snap.Evals() {
		if e.Status == cluster.EvalBlocked && snap.InScope(e.Namespace) {
			c.Blocked++
		}
	}
	return c
}

// Header is what the top of the screen shows.
type Header struct {
	Tabs     []string
	Current  int
	Counts   Counts
	Result   rules.Result
	ReadOnly bool
}

// Header draws where the data comes from, how far it can be trusted, and the views.
func (f Frame) Header(h Header) []Line {
	link := f.Snap.Link
	scope := Plain("all namespaces")
	switch {
	case f.Snap.Scope != "":
		scope = Text(theme.Accent|theme.Bold, "namespace "+f.Snap.Scope)
	case link.State == cluster.Connecting:
		scope = nil
	case !f.Snap.Access.AllNamespaces:
		scope = Plain(human.Count(len(f.Snap.Access.Namespaces), "namespace"))
	}
	var mode Line
	if h.ReadOnly {
		mode = Text(theme.Accent, "read-only")
	}
	// Which cluster and which namespace matter more than the version and the region.
	var left, right Line
	for _, optional := range [][2]string{{link.Region, link.Version}, {link.Region, ""}, {}} {
		right = Join(Separate(Spaces(2), mode, f.linkState(), dimmed(optional[1])), Spaces(1))
		brand, rest := Text(theme.Accent|theme.Bold, " drover  "), f.Dotted(Plain(optional[0]), scope)
		room := f.Width - brand.Width() - rest.Width() - right.Width() - 5
		left = Join(brand, f.Dotted(f.CutMiddle(Plain(link.Address), max(room, 9)), rest))
		if room >= min(Width(link.Address), 24) {
			break
		}
	}
	return slices.Concat([]Line{f.Spread(left, right), f.tabs(h)}, f.caveats())
}

func (f Frame) linkState() Line {
	link := f.Snap.Link
	switch {
	case link.State == cluster.Connecting:
		return Text(theme.Warning, f.Theme.Waiting+" connecting")
	case link.State == cluster.Stale && link.LastHeard.IsZero():
		return Text(theme.Critical|theme.Bold, f.Theme.Critical+" stale")
	case link.State == cluster.Stale:
		return Text(theme.Critical|theme.Bold, f.Theme.Critical+" stale "+f.Age(f.Snap.Now(link.LastHeard)))
	case len(f.Snap.Loading) > 0:
		return Text(theme.Warning, f.Theme.Waiting+" loading "+f.Snap.Loading[0])
	case link.State == cluster.Polling:
		return Text(theme.Warning, f.Theme.Live+" polling")
	}
	return Text(theme.Good, f.Theme.Live+" live")
}

func (f Frame) tabs(h Header) Line {
	figures := make([]Line, 6)
	if f.Snap.Link.State != cluster.Connecting && !h.Result.At.IsZero() {
		number := func(n int) Line { return dimmed(strconv.Itoa(n)) }
		copy(figures, []Line{f.problemCount(h.Result), number(h.Counts.Allocs), number(h.Counts.Nodes), number(h.Counts.Jobs)})
		if !f.Snap.Access.Nodes {
			figures[2] = dimmed("?")
		}
		if h.Counts.Blocked > 0 {
			figures[4] = Text(theme.Warning, f.Theme.Warning+strconv.Itoa(h.Counts.Blocked))
		}
	}
	draw := func(gap, withFigures int) Line {
		tabs := make([]Line, len(h.Tabs))
		for i, name := range h.Tabs {
			if tabs[i] = dimmed(strconv.Itoa(i+1)+" ").Add(theme.Plain, name); i == h.Current {
				tabs[i] = Text(theme.Accent|theme.Bold|theme.Match, tabs[i].String())
			}
			if i < withFigures {
				tabs[i] = Separate(Spaces(1), tabs[i], figures[i])
			}
		}
		return Join(Spaces(1), Separate(Spaces(gap), tabs...))
	}
	for _, gap := range []int{3, 2} {
		if line := draw(gap, len(figures)); line.Width() <= f.Width {
			return line
		}
	}
	return draw(1, 1)
}

// problemCount is never a plain zero while something could not be read.
func (f Frame) problemCount(result rules.Result) Line {
	if len(result.Findings) == 0 {
		if len(result.Incomplete) > 0 || len(f.Snap.Incomplete()) > 0 {
			return Text(theme.Warning, "?")
		}
		return dimmed("0")
	}
	worst := rules.Info
	for _, p := range result.Findings {
		worst = max(worst, p.Severity)
	}
	if _, style := f.severity(worst); worst > rules.Info {
		return Text(style|theme.Bold, strconv.Itoa(len(result.Findings)))
	}
	return dimmed(strconv.Itoa(len(result.Findings)))
}

// caveats spells out why the screen may not be the whole truth.
func (f Frame) caveats() (lines []Line) {
	add := func(style theme.Style, glyph, text string) {
		wrapped := f.Sized(f.Width-1, 0).hang(Text(style, " "+glyph+" "), Text(style, text))
		if len(wrapped) > 2 {
			wrapped = []Line{wrapped[0], f.Cut(Join(wrapped[1], Spaces(f.Width)), f.Width-1)}
		}
		lines = append(lines, wrapped...)
	}
	link := f.Snap.Link
	switch {
	case link.State == cluster.Connecting:
		return nil
	case link.State == cluster.Stale:
		add(theme.Critical, f.Theme.Critical, "Old data, actions off: "+link.Reason)
	case link.State == cluster.Polling && link.Reason != "":
		add(theme.Dim, f.Theme.Info, "Polling: "+link.Reason)
	}
	if unseen := slices.Concat(f.Snap.Unread, f.Snap.Hidden()); len(unseen) > 0 {
		add(theme.Warning, f.Theme.Warning, "Cannot see "+strings.Join(unseen, "; "))
	}
	if link.Skew != 0 {
		way := map[bool]string{true: "behind", false: "ahead of"}[link.Skew > 0]
		add(theme.Dim, f.Theme.Info, "This machine's clock is "+human.Duration(link.Skew.Abs())+" "+way+" the servers'. Times are theirs.")
	}
	return lines
}

// Footer draws as many hints as fit, and always the last ones.
func (f Frame) Footer(hints, last []Line) Line {
	for n := len(hints); ; n-- {
		for _, gap := range []int{3, 2} {
			line := Join(Spaces(1), Separate(Spaces(gap), slices.Concat(hints[:n], last)...))
			if line.Width() < f.Width || n == 0 {
				return line
			}
		}
	}
}
