package views

import (
	"slices"
	"strconv"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/theme"
)

// UsageCoverage says how much of a list a sort by usage has figures for.
type UsageCoverage struct {
	Running  int       // the rows that use anything
	Read     int       // those of them with a reading
	OldestAt time.Time // of those readings
	// WhyUnknown is the commonest reason for a missing reading, other than that its turn
	// has not come. Nodes names the nodes that it holds for.
	WhyUnknown string
	Nodes      []string
}

// Coverage counts the rows with and without a reading.
func (u *ListUsage[T]) Coverage(snap *cluster.Snapshot, rows []T) UsageCoverage {
	var c UsageCoverage
	nodesByReason := map[string][]string{}
	for _, row := range rows {
		at, node, whyUnknown := u.LastRead(snap, row)
		switch whyUnknown {
		case cluster.UsageNotRunning:
			continue
		case cluster.UsageNotRead:
		case "":
			c.Read++
			if c.OldestAt.IsZero() || at.Before(c.OldestAt) {
				c.OldestAt = at
			}
		default:
			nodesByReason[whyUnknown] = append(nodesByReason[whyUnknown], node)
			if len(nodesByReason[whyUnknown]) > len(nodesByReason[c.WhyUnknown]) {
				c.WhyUnknown = whyUnknown
			}
		}
		c.Running++
	}
	c.Nodes = nodesByReason[c.WhyUnknown]
	slices.Sort(c.Nodes)
	c.Nodes = slices.Compact(c.Nodes)
	return c
}

// UsageSortLine goes above a list that is sorted by usage, and says what the order rests on.
func (f Frame) UsageSortLine(c UsageCoverage, isHeld bool) Line {
	if f.IsPast {
		return Spaces(gutterWidth).Add(theme.Warning, "usage is not recorded, so the past is not sorted by it")
	}
	count := dimmed("usage of all " + withCommas(c.Running) + " read")
	if c.Read < c.Running {
		count = Text(theme.Warning, "usage of "+withCommas(c.Read)+" of "+withCommas(c.Running)+" read")
	}
	if c.Read > 0 && f.Now.Sub(c.OldestAt) > cluster.MaxUsageAge {
		count = count.Add(theme.Warning, ", up to "+f.ageCell(c.OldestAt).String()+" ago")
	}
	var held Line
	if isHeld {
		held = dimmed("order held, ").Add(theme.Accent, "g").Add(theme.Dim, " resumes")
	}
	line := Join(Spaces(gutterWidth), f.JoinWithDots(count, whyUsageIsMissing(c)))
	return f.narrowed(tableRightMargin).AlignLeftAndRight(line, held)
}

func whyUsageIsMissing(c UsageCoverage) Line {
	if len(c.Nodes) == 0 {
		return nil
	}
	nodes := Plain(human.Count(len(c.Nodes), "node"))
	if len(c.Nodes) == 1 {
		nodes = shortNodeName(c.Nodes[0])
	}
	if c.WhyUnknown == cluster.UsageNotPublished {
		return nodes.Add(theme.Plain, human.Plural(len(c.Nodes), " does", " do")+" not publish it").
			Add(theme.Dim, " (publish_allocation_metrics)")
	}
	return nodes.Add(theme.Plain, ": "+c.WhyUnknown)
}

// withCommas writes a count as in 30,000.
func withCommas(n int) string {
	const groupSize = 3
	digits := strconv.Itoa(n)
	for i := len(digits) - groupSize; i > 0; i -= groupSize {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
