package views

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/history"
	"drover/human"
	"drover/rules"
	"drover/theme"
)

// Past is what the header shows while the frame's time is a recorded moment.
type Past struct {
	Overview *history.Overview
	Dir      string // of the history
	// Gap is nil unless the moment lies in one.
	Gap *history.Gap
	// Present is the real time.
	Present time.Time
	// Live is nil in a replay, which has no cluster.
	Live      *Live
	IsLoading bool // another moment
}

// Live is how the cluster is doing while the past is on screen.
type Live struct {
	Snap   *cluster.Snapshot
	Result rules.Result
}

// IsUnrecorded reports whether history holds no snapshot of the moment.
func (p *Past) IsUnrecorded() bool { return p.Gap != nil && p.Gap.WhyBlind == "" }

func (f Frame) pastHeader(h Header) []Line {
	lines := append([]Line{f.pastBanner(h.Past)}, f.timeBars(h.Past.Overview)...)
	lines = append(lines, f.tabBar(h))
	switch gap := h.Past.Gap; {
	case gap == nil:
		lines = append(lines, f.connectionWarnings()...)
	case gap.WhyBlind != "":
		lines = append(lines, f.headerWarning(theme.Warning, f.Theme.Warning, "A gap: drover could not see "+gap.WhyBlind)...)
	}
	if roll := f.rollLine(); roll != nil && !h.Past.IsUnrecorded() {
		lines = append(lines, roll)
	}
	if damage := h.Past.Overview.Damage; len(damage) > 0 {
		// The folder is left out, so that the reason fits.
		text := strings.TrimPrefix(damage[0], filepath.Clean(h.Past.Dir)+string(filepath.Separator))
		if len(damage) > 1 {
			text = human.Count(len(damage), "damaged file") + ". " + text
		}
		lines = append(lines, f.headerWarning(theme.Warning, f.Theme.Warning, text)...)
	}
	return lines
}

// pastBanner fills the whole first line. The address, and then the age, give way on a
// narrow screen.
func (f Frame) pastBanner(p *Past) Line {
	const (
		minPartWidth = 12
		separators   = 5
	)
	right := Plain("replay ")
	if p.Live != nil {
		right = Plain("now: " + p.Live.summary() + " ")
	}
	if p.IsLoading {
		right = Plain("loading" + f.Theme.Ellipsis + " ")
	}
	var scope string
	if f.Snap.Scope != "" {
		scope = "namespace " + f.Snap.Scope
	}
	age := human.Duration(p.Present.Sub(f.Now)) + " ago"
	left := Text(theme.Bold, " PAST  "+f.Now.Format(time.DateTime+" MST"))
	badge := f.ClusterBadge()
	f = f.narrowed(badge.Width())
	for _, part := range []string{scope, age, f.Snap.Connection.Address} {
		if room := f.Width - left.Width() - right.Width() - separators; part != "" && room >= min(Width(part), minPartWidth) {
			left = f.JoinWithDots(left, f.TruncateMiddle(Plain(part), room))
		}
	}
	return Join(badge, f.AlignLeftAndRight(left, right).WithTone(theme.Neutral).WithEmphasis(theme.Banner))
}

// summary is never "no problems" while something could not be read.
func (l *Live) summary() string {
	critical := l.Result.Count(rules.Critical)
	warnings := l.Result.Count(rules.Warning)
	switch {
	case l.Snap.Connection.State == cluster.Stale:
		return "stale"
	case critical > 0:
		return human.Count(critical, "critical problem")
	case warnings > 0:
		return human.Count(warnings, "warning")
	case l.Result.At.IsZero() || len(l.Result.Incomplete)+len(l.Snap.Incomplete()) > 0 || l.Snap.HasPendingReads():
		return "cannot tell"
	}
	return "no warnings"
}

// UnrecordedMessage stands in for every view of a moment that nobody recorded.
func (f Frame) UnrecordedMessage(p *Past) []Line {
	box := f.Theme.Boxes.Message
	f = f.Inside(box)
	gap := p.Gap
	span := "Nothing is recorded from " + f.Moment(gap.From) + " to " + f.Moment(gap.To) + " (" + human.Duration(gap.To.Sub(gap.From)) + ")."
	lines := slices.Concat(
		[]Line{Text(theme.Warning|theme.Bold, f.Theme.Waiting+" A gap: cannot tell whether all was well."), nil},
		f.Wrap(Plain(span), 0),
		[]Line{JoinNonEmpty(Spaces(3), KeyHint(",", "goes to its start"), KeyHint(".", "goes to its end")), nil},
	)
	for _, damage := range p.Overview.Damage {
		lines = append(lines, f.Wrap(dimmed(damage), 2)...)
	}
	return Boxed(box, lines)
}

// Moment writes a time, with its date unless that is the frame's.
func (f Frame) Moment(t time.Time) string {
	if f.isSameDay(t) {
		return f.formatTime(t, time.TimeOnly)
	}
	return f.formatTime(t, time.DateTime)
}

func (f Frame) isSameDay(t time.Time) bool {
	return f.formatTime(t, time.DateOnly) == f.Now.Format(time.DateOnly)
}

// byTense picks the words for the present, or those for the past.
func (f Frame) byTense(present, past string) string {
	if f.IsPast {
		return past
	}
	return present
}
