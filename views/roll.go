package views

import (
	"drover/cluster"
	"drover/theme"
)

// rolledNode is the latest node of a roll that any drover has begun and not finished, or nil.
func (f Frame) rolledNode() *cluster.Node {
	n := f.Snap.LatestRoll(f.Now)
	if n == nil {
		return nil
	}
	isBetweenNodes := n.Roll.HasNodesLeft() && n.Roll.IsRecent(f.Now)
	if !n.IsHeldByRoll() && !isBetweenNodes {
		return nil
	}
	return n
}

// rollLine is nil unless a roll is under way.
func (f Frame) rollLine() Line {
	n := f.rolledNode()
	if n == nil {
		return nil
	}
	line := f.JoinWithDots(
		Text(theme.Accent|theme.Bold, " Roll: ").Add(theme.Accent, n.Roll.DescribePosition(n.Name, f.Now)),
		Plain(rollStageName(n)+" "+f.Age(n.Roll.Updated)),
		dimmed("by "+n.Roll.Owner.User+" on "+n.Roll.Owner.Host),
	)
	return f.Truncate(line, f.Width-1)
}

// rollStageName is how far a roll has come with a node that has its record.
func rollStageName(n *cluster.Node) string {
	switch {
	case n.Roll.Stage == cluster.RollReturned:
		return "back"
	case n.Eligible:
		return "reopened early"
	case n.Roll.Stage == cluster.RollCommand:
		return "maintenance"
	}
	return "drain"
}
