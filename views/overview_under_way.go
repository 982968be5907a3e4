package views

import (
	"fmt"

	"drover/cluster"
	"drover/overview"
	"drover/theme"
)

// underWay is a roll, a drain or a deployment that has not ended.
type underWay struct {
	kind        string
	name        Line
	done, total int
	status      Line
}

func (f Frame) underWayPanel(o Overview) panel {
	return panel{title: "Under way", draw: func(f Frame) []Line { return f.underWayLines(o) }}
}

func (f Frame) countUnderWay(o Overview) int {
	count := len(o.Drains) + len(o.Deployments)
	if f.rolledNode() != nil {
		count++
	}
	return count
}

func (f Frame) underWayLines(o Overview) []Line {
	var items []underWay
	if n := f.rolledNode(); n != nil {
		items = append(items, f.rollUnderWay(n))
	}
	for _, drain := range firstN(o.Drains, f.Height) {
		items = append(items, f.drainUnderWay(drain))
	}
	for _, d := range firstN(o.Deployments, f.Height) {
		items = append(items, f.deploymentUnderWay(d))
	}
	if len(items) == 0 && len(f.Snap.Incomplete()) > 0 {
		return f.sentence(dimmed("Nothing, of what drover can see."))
	}
	if len(items) == 0 {
		return f.sentence(dimmed("No deployment, drain or roll."))
	}
	var names []Line
	for _, item := range items {
		names = append(names, item.name)
	}
	nameWidth := widest(names, f.Width/4)
	barWidth := min(f.Width/6, 20)
	var lines []Line
	for _, item := range items {
		bar := f.meter(theme.Accent, item.done, item.total, barWidth)
		lines = append(lines, JoinNonEmpty(Spaces(1), dimmed(fmt.Sprintf("%-6s", item.kind)), f.nameCell(item.name, nameWidth), bar, item.status))
	}
	return f.fitLines(lines, f.countUnderWay(o))
}

func (f Frame) rollUnderWay(n *cluster.Node) underWay {
	done := n.Roll.Position - 1
	if n.Roll.Stage == cluster.RollReturned {
		done++
	}
	status := Plain(fmt.Sprintf("node %d of %d", n.Roll.Position, n.Roll.Total)).Add(theme.Dim, ", "+rollStageName(n))
	return underWay{kind: "roll", name: shortNodeName(n.Name), done: done, total: n.Roll.Total, status: status}
}

func (f Frame) drainUnderWay(drain overview.Drain) underWay {
	status := Plain(fmt.Sprintf("%d of %d gone", drain.Done, drain.Total))
	if drain.ForceAt.After(f.Now) {
		status = status.Add(theme.Dim, ", "+largestUnit(f.timeUntil(drain.ForceAt))+" left")
	}
	return underWay{kind: "drain", name: shortNodeName(drain.Node.Name), done: drain.Done, total: drain.Total, status: status}
}

func (f Frame) deploymentUnderWay(d *cluster.Deployment) underWay {
	item := underWay{kind: "deploy", name: f.qualifiedName(d.JobID, d.Namespace)}
	var note Line
	for _, g := range d.Groups {
		item.done += g.Healthy
		item.total += g.Desired
		if g.AwaitsPromotion() && !g.AutoPromote && g.Healthy >= g.DesiredCanaries {
			note = Text(theme.Warning, ", awaits promotion")
		}
	}
	if d.Status != cluster.DeploymentRunning {
		note = Text(theme.Warning, ", "+string(d.Status))
	}
	item.status = Join(Plain(fmt.Sprintf("%s, %d of %d healthy", versionLabel(d.JobVersion), item.done, item.total)), note)
	return item
}
