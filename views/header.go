package views

import (
	"fmt"
	"slices"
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

// Header is what the top of the screen shows.
type Header struct {
	Tabs       []Tab
	CurrentTab int
	Counts     Counts
	Result     rules.Result
	ReadOnly   bool
	Past       *Past // nil in the present
	// RecordingErr is why history is not being recorded, or nil.
	RecordingErr error
}

// Header draws where the data comes from, how far it can be trusted, and the views.
func (f Frame) Header(h Header) []Line {
	var recording []Line
	if h.RecordingErr != nil {
		recording = f.headerWarning(theme.Warning, f.Theme.Warning, "History is not being recorded: "+h.RecordingErr.Error())
	}
	if h.Past != nil {
		return append(f.pastHeader(h), recording...)
	}
	lines := append([]Line{f.titleBar(h), f.tabBar(h)}, f.connectionWarnings()...)
	if roll := f.rollLine(); roll != nil {
		lines = append(lines, roll)
	}
	return append(lines, recording...)
}

// titleBar leaves out the version, and then the region, if the address needs the room.
func (f Frame) titleBar(h Header) Line {
	const (
		minAddressWidth  = 9
		goodAddressWidth = 24
		separators       = 5
	)
	link := f.Snap.Connection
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
	name := Join(Text(theme.Accent|theme.Bold, " drover  "), f.ClusterBadge())
	if f.Cluster.Region != "" {
		link.Region = "" // the badge has it
	}
	type optional struct{ region, version string }
	var left, right Line
	for _, shown := range []optional{{region: link.Region, version: link.Version}, {region: link.Region}, {}} {
		right = Join(JoinNonEmpty(Spaces(2), mode, f.serverCount(), f.linkState(), Text(theme.Dim, shown.version)), Spaces(1))
		afterAddress := f.JoinWithDots(Plain(shown.region), scope)
		room := f.Width - name.Width() - afterAddress.Width() - right.Width() - separators
		address := f.TruncateMiddle(Plain(link.Address), max(room, minAddressWidth))
		left = Join(name, f.JoinWithDots(address, afterAddress))
		if room >= min(Width(link.Address), goodAddressWidth) {
			break
		}
	}
	return f.AlignLeftAndRight(left, right)
}

// serverCount draws "servers 2/3". A single server that is up is not worth the room.
func (f Frame) serverCount() Line {
	servers := f.Snap.Servers
	text := fmt.Sprintf("servers %d/%d", servers.Alive, servers.Expected)
	switch {
	case f.areServersUnknown():
		return nil
	case servers.Alive < servers.Expected:
		return Text(theme.Warning|theme.Bold, text)
	case servers.Expected > 1:
		return Text(theme.Dim, text)
	}
	return nil
}

func (f Frame) linkState() Line {
	link := f.Snap.Connection
	switch {
	case link.State == cluster.Connecting:
		return Text(theme.Warning, f.Theme.Waiting+" connecting")
	case link.State == cluster.Stale && link.LastHeard.IsZero():
		return Text(theme.Critical|theme.Bold, f.Theme.Critical+" stale")
	case link.State == cluster.Stale:
		return Text(theme.Critical|theme.Bold, f.Theme.Critical+" stale "+f.Age(f.Snap.ServerTime(link.LastHeard)))
	case len(f.Snap.Loading) > 0:
		return Text(theme.Warning, f.Theme.Waiting+" loading "+f.Snap.Loading[0])
	case link.State == cluster.Polling:
		return Text(theme.Warning, f.Theme.Live+" polling")
	}
	return Text(theme.Good, f.Theme.Live+" live")
}

// headerWarning takes two lines at most.
func (f Frame) headerWarning(style theme.Style, glyph, text string) []Line {
	wrapped := f.WithSize(f.Width-1, 0).wrapAfterPrefix(Text(style, " "+glyph+" "), Text(style, text))
	if len(wrapped) <= 2 {
		return wrapped
	}
	// The padding makes Cut end the second line in an ellipsis.
	return []Line{wrapped[0], f.Truncate(Join(wrapped[1], Spaces(f.Width)), f.Width-1)}
}

// connectionWarnings spells out why the screen may not be the whole truth.
func (f Frame) connectionWarnings() []Line {
	var lines []Line
	add := func(style theme.Style, glyph, text string) {
		lines = append(lines, f.headerWarning(style, glyph, text)...)
	}
	link := f.Snap.Connection
	switch {
	case link.State == cluster.Connecting:
		return nil
	case link.State == cluster.Stale:
		add(theme.Critical, f.Theme.Critical, "Old data, actions off: "+link.Reason)
	case link.State == cluster.Polling && link.Reason != "":
		add(theme.Dim, f.Theme.Info, "Polling: "+link.Reason)
	}
	if unseen := slices.Concat(f.Snap.FailedReads, f.Snap.HiddenByACL()); len(unseen) > 0 {
		add(theme.Warning, f.Theme.Warning, "Cannot see "+strings.Join(unseen, "; "))
	}
	if link.ClockSkew != 0 {
		way := "ahead of"
		if link.ClockSkew > 0 {
			way = "behind"
		}
		skew := human.Duration(link.ClockSkew.Abs())
		add(theme.Dim, f.Theme.Info, "This machine's clock is "+skew+" "+way+" the servers'. Times are theirs.")
	}
	return lines
}

// Footer draws as many hints as fit, and always the pinned ones.
func (f Frame) Footer(hints, pinned []Line) Line {
	for n := len(hints); ; n-- {
		for _, gap := range []int{3, 2} {
			line := Join(Spaces(1), JoinNonEmpty(Spaces(gap), slices.Concat(hints[:n], pinned)...))
			if line.Width() < f.Width || n == 0 {
				return line
			}
		}
	}
}
