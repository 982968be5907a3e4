package views

import (
	"math"
	"slices"
	"strconv"

	"drover/theme"
)

// Detail explains one row. Where room is short, lines are dropped in this order:
// Extra, Body down to its first MinBodyLines, what was read from the node, the
// rest of Body, and Fix. A line that is wider than the frame is wrapped if there
// are rows to spare, and otherwise truncated.
type Detail struct {
	Title        Line
	Body         []Line
	MinBodyLines int
	FromNode     []Line // what comes later: a failed task's output, usage, and what a node's loss would strand
	Fix          []Line
	Extra        []Line
}

// AllLines returns every line but the title, for a frame that scrolls.
func (d Detail) AllLines() []Line {
	lines, _ := d.shortenTo(math.MaxInt)
	return lines
}

// shortenTo returns at most height lines of a detail, and how many it dropped.
func (d Detail) shortenTo(height int) (lines []Line, dropped int) {
	room := max(height, 0)
	take := func(part []Line, limit int) []Line {
		part = firstN(part, max(min(limit, room), 0))
		room -= len(part)
		return part
	}
	const linesKeptFromFix = 2 // the fix leaves this much room to the other parts
	fix := take(d.Fix, room-linesKeptFromFix)
	bodyStart := take(d.Body, max(d.MinBodyLines, 1))
	fetched := take(d.FromNode, room)
	bodyEnd := take(d.Body[len(bodyStart):], room)
	body := slices.Concat(bodyStart, bodyEnd, fetched)
	dropped = len(d.Body) + len(d.FromNode) - len(body) + len(d.Fix) - len(fix)

	// An empty line before the fix is worth more than a line of Extra.
	if len(body) > 0 && len(fix) > 0 && room > 0 {
		body = append(body, nil)
		room--
	}
	extra := take(d.Extra, room)
	if n := len(extra); n > 0 && n < len(d.Extra) && len(extra[n-1]) == 0 {
		extra = slices.Concat(extra[:n-1], d.Extra[n:n+1]) // the last row is not spent on an empty line
		dropped--
	}
	dropped += len(d.Extra) - len(extra)
	if room > 0 && len(fix) > 0 {
		return joinParagraphs(slices.Concat(body, fix), extra), dropped
	}
	return slices.Concat(body, fix, extra), dropped
}

// titleWithID is the title of a detail about something that has an ID.
func titleWithID(name Line, id string) Line {
	return Join(name.WithEmphasis(theme.Bold), Spaces(2), shortID(id))
}

// propertyLabelWidth aligns the values of properties.
const propertyLabelWidth = 10

// property draws a label with its value wrapped beside it, or nothing without a value.
func (f Frame) property(label string, value Line) []Line {
	if len(value) == 0 {
		return nil
	}
	return f.wrapAfterPrefix(PadRight(dimmed(label+" "), propertyLabelWidth), value)
}

// withLabel returns a value after its label, or nothing without a value.
func withLabel(label, value string) Line {
	if value == "" {
		return nil
	}
	return dimmed(label+" ").Add(theme.Plain, value)
}

// withSuffix returns a value and its suffix, or nothing without a value.
func withSuffix(value, suffix string) Line {
	if value == "" {
		return nil
	}
	return Plain(value + suffix)
}

// withReason returns "what: reason", or only what without a reason.
func withReason(what Line, reason string) Line {
	if reason == "" {
		return what
	}
	return what.Add(theme.Plain, ": "+reason)
}

const (
	// maxListedItems bounds any list inside a detail. The list's own tab has the rest.
	maxListedItems = 40
	// maxAllocsListed is lower, since each line is sent again at every cursor move.
	maxAllocsListed = 12
)

// listLimit raises a limit on a list inside a detail, so that it leaves no row of the frame free.
func (f Frame) listLimit(limit int) int { return max(limit, f.Height) }

// listUpTo draws the first items, and says how many more there are.
func listUpTo[T any](limit int, items []T, draw func(T) []Line) []Line {
	var lines []Line
	for _, item := range firstN(items, limit) {
		lines = append(lines, draw(item)...)
	}
	if rest := len(items) - limit; rest > 0 {
		lines = append(lines, dimmed("and "+strconv.Itoa(rest)+" more"))
	}
	return lines
}

// moveToFront moves the items that match to the front, in place, and otherwise
// keeps their order.
func moveToFront[T any](items []T, matches func(T) bool) []T {
	var front []T
	restStart := len(items)
	for _, item := range slices.Backward(items) {
		if matches(item) {
			front = append(front, item)
		} else {
			restStart--
			items[restStart] = item
		}
	}
	slices.Reverse(front)
	copy(items, front)
	return items
}
