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

func (f Frame) jobDetail(j *cluster.Job, result rules.Result) Detail {
	problems, fix := f.problemsAndFix(result, j.Key().Subject())
	properties := slices.Concat(f.property("Job", f.jobSummary(j)), f.property("Where", f.jobLocation(j)))
	allocs := listUpTo(f.listLimit(maxAllocsListed), nonTerminalAllocs(f.Snap.JobAllocs(j.Key())), func(a *cluster.Alloc) []Line {
		return f.allocListItem(a, shortNodeName(a.NodeName))
	})
	return Detail{
		Title: f.qualifiedName(j.ID, j.Namespace).WithEmphasis(theme.Bold),
		Body: slices.Concat(
			problems,
			f.runLines(j),
			f.groupLines(j),
			f.property("Deploy", f.deploymentProgress(f.Snap.LatestDeployment(j.Key()))),
		),
		Fix:   fix,
		Extra: joinParagraphs(properties, allocs),
	}
}

func (f Frame) groupLines(j *cluster.Job) []Line {
	if j.Spec == nil {
		return nil
	}
	label := "Groups"
	return listUpTo(f.listLimit(maxListedItems), j.Spec.Groups, func(g *cluster.Group) []Line {
		copies := f.runningOfDesired(countAllocs(f.Snap, j, g.Name))
		if serving := f.servingOfDesired(j, g.Name); serving != nil {
			copies = serving.Add(theme.Plain, " serving")
		}
		size := fmt.Sprintf("%s, %d MHz and %d MB each", human.Count(len(g.Tasks), "task"), g.Requested.CPU, g.Requested.MemoryMB)
		lines := f.property(label, JoinNonEmpty(Spaces(columnGap), Plain(g.Name), copies, dimmed(size)))
		label = "" // only the first group has it
		return lines
	})
}

// deploymentProgress is deploymentStatus with why it failed, or what it waits for.
func (f Frame) deploymentProgress(d *cluster.Deployment) Line {
	if d == nil {
		return nil
	}
	line := f.deploymentStatus(d)
	if d.Status == cluster.DeploymentFailed {
		return f.JoinWithDots(line, Plain(d.StatusDescription))
	}
	if !d.IsActive() {
		return line
	}
	for _, g := range firstN(d.Groups, maxListedItems) {
		if g.AwaitsPromotion() {
			canaries := fmt.Sprintf("%s has %d of %d canaries, not promoted", g.Name, len(g.Canaries), g.DesiredCanaries)
			line = f.JoinWithDots(line, Plain(canaries))
		}
		if g.Healthy < g.Desired && g.RequireProgressBy.After(f.Now) {
			line = f.JoinWithDots(line, Plain(g.Name+" must progress in "+f.timeUntil(g.RequireProgressBy)))
		}
	}
	return line
}

func (f Frame) jobSummary(j *cluster.Job) Line {
	var version Line
	if j.Spec != nil {
		version = Plain(versionLabel(j.Spec.Version))
	}
	age := withSuffix(f.Age(j.Submitted), " since it was submitted")
	return f.JoinWithDots(Plain(jobTypeLabel(j)), version, Plain("priority "+strconv.Itoa(j.Priority)), age)
}

func (f Frame) jobLocation(j *cluster.Job) Line {
	return f.JoinWithDots(
		withLabel("namespace", j.Namespace),
		withLabel("datacenters", strings.Join(j.Datacenters, ", ")),
		withLabel("pool", j.NodePool),
	)
}
