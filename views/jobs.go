package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// Jobs lists jobs.
func Jobs() *Listing[*cluster.Job] {
	type field = Field[*cluster.Job]
	type snapshot = cluster.Snapshot
	return &Listing[*cluster.Job]{
		Noun:     "job",
		ID:       func(j *cluster.Job) string { return j.Key().Path() },
		Subject:  func(j *cluster.Job) cluster.Subject { return j.Key().Subject() },
		Describe: describeJob,
		Detail:   Frame.jobDetail,
		Fields: []field{{
			Column: Column{Title: "NAME", Min: 14, Max: 36, Name: true}, Searched: search.Name,
			Cell: func(f Frame, j *cluster.Job) Line { return f.named(j.ID, j.Namespace) },
			Key:  func(_ *snapshot, j *cluster.Job) SortKey { return byText(j.ID) },
		}, {
			Column: Column{Title: "TYPE", Min: 7, Max: 13, Whole: true}, Searched: search.Text,
			Cell: func(_ Frame, j *cluster.Job) Line { return dimmed(jobKind(j)) },
			Key:  func(_ *snapshot, j *cluster.Job) SortKey { return byText(jobKind(j)) },
		}, {
			Column: Column{Title: "STATUS", Min: 7}, Searched: search.Status,
			Cell: func(_ Frame, j *cluster.Job) Line { return dimmed(jobStatus(j)) },
			Key:  func(_ *snapshot, j *cluster.Job) SortKey { return byText(jobStatus(j)) },
		}, {
			Column: Column{Title: "RUNNING", Min: 7, Max: 13, Whole: true},
			Cell:   func(f Frame, j *cluster.Job) Line { return f.strength(strengthOf(f.Snap, j, "")) },
			Key: func(s *snapshot, j *cluster.Job) SortKey {
				return byMostFirst(strengthOf(s, j, "").running)
			},
		}, {
			Column: Column{Title: "AGE", Min: 3, Right: true},
			Cell:   func(f Frame, j *cluster.Job) Line { return f.roughAge(j.Submitted) },
			Key:    func(_ *snapshot, j *cluster.Job) SortKey { return byAge(j.Submitted) },
		}, {
			Column: Column{Title: "DEPLOYMENT", Min: 10, Max: 32, From: 70},
			Cell: func(f Frame, j *cluster.Job) Line {
				return f.deploymentBrief(f.Snap.LatestDeployment(j.Key()))
			},
			Key: func(s *snapshot, j *cluster.Job) SortKey {
				if d := s.LatestDeployment(j.Key()); d != nil {
					return byText(string(d.Status))
				}
				return SortKey{Number: 1}
			},
		}},
	}
}

func jobKind(j *cluster.Job) string {
	switch {
	case j.Periodic:
		return "periodic"
	case j.Parameterized:
		return "parameterized"
	}
	return string(j.Type)
}

func jobStatus(j *cluster.Job) string {
	if j.Stop {
		return "stopped"
	}
	return string(j.Status)
}

// FinishedJob reports whether a job is a launch of another, and is over.
func FinishedJob(snap *cluster.Snapshot, j *cluster.Job) bool {
	return j.ParentID != "" && j.Status == cluster.JobDead &&
		!slices.ContainsFunc(snap.JobAllocs(j.Key()), func(a *cluster.Alloc) bool { return !a.Terminal() })
}

func describeJob(snap *cluster.Snapshot, j *cluster.Job) search.Row {
	return search.Row{
		Name: j.ID, Job: j.ID, Namespace: j.Namespace, Status: jobStatus(j), Desired: string(j.Status),
		Text: [3]string{jobKind(j)},
		Is:   search.Mismatch.If(Short(snap, j)) | search.Finished.If(FinishedJob(snap, j)),
	}
}

// strength is how much of a job runs. It counts allocations, since Nomad's own
// summaries drift.
type strength struct {
	running, wanted int
	counted         bool // whether the job says how many it wants
	idle            bool // whether nothing is expected to run
}

// strengthOf counts one group, or with no name all of them.
func strengthOf(snap *cluster.Snapshot, j *cluster.Job, group string) (s strength) {
	for _, a := range snap.JobAllocs(j.Key()) {
		if (group == "" || a.Group == group) && a.Client == cluster.ClientRunning && (j.Stop || !a.MeantToStop()) {
			s.running++
		}
	}
	s.idle = j.Stop || j.Parent() || j.Type.Finite()
	if s.counted = !s.idle && j.Type == cluster.ServiceJob && j.Spec != nil; s.counted {
		for _, g := range j.Spec.Groups {
			if group == "" || g.Name == group {
				s.wanted += g.Count
			}
		}
	}
	return s
}

// Short reports whether a job runs fewer allocations than it asks for.
func Short(snap *cluster.Snapshot, j *cluster.Job) bool {
	s := strengthOf(snap, j, "")
	return s.running < s.wanted
}

func (f Frame) strength(s strength) Line {
	figures := fmt.Sprintf("%d/%d", s.running, s.wanted)
	switch {
	case s.idle && s.running == 0:
		return dimmed("-")
	case !s.counted:
		return Plain(strconv.Itoa(s.running))
	case s.wanted == 0 && s.running == 0:
		return dimmed(figures)
	case s.running >= s.wanted:
		return Text(theme.Good, figures)
	case s.running == 0:
		return Text(theme.Critical|theme.Bold, figures+" "+f.Theme.Critical)
	}
	return Text(theme.Warning|theme.Bold, figures+" "+f.Theme.Warning)
}

func (f Frame) deploymentBrief(d *cluster.Deployment) Line {
	if d == nil {
		return nil
	}
	name := version(d.JobVersion) + " "
	switch d.Status {
	case cluster.DeploymentFailed:
		return Text(theme.Critical, name+"failed")
	case cluster.DeploymentPaused:
		return Text(theme.Warning, name+"paused")
	case cluster.DeploymentRunning:
		healthy, desired := 0, 0
		for _, g := range d.Groups {
			healthy, desired = healthy+g.Healthy, desired+g.Desired
		}
		return Join(Plain(name), f.Bar(theme.Accent, healthy, desired, 5), Plain(fmt.Sprintf(" %d/%d healthy", healthy, desired)))
	default:
		return dimmed(name + string(d.Status))
	}
}

func (f Frame) deploymentDetail(d *cluster.Deployment) []Line {
	if d == nil {
		return nil
	}
	line := f.deploymentBrief(d)
	if d.Status == cluster.DeploymentFailed {
		line = f.Dotted(line, Plain(d.StatusDescription))
	}
	for _, g := range d.Groups[:min(len(d.Groups), maxListed)] {
		if !d.Active() {
			break
		}
		if g.DesiredCanaries > 0 && !g.Promoted {
			line = f.Dotted(line, Plain(fmt.Sprintf("%s has %d of %d canaries, not promoted", g.Name, len(g.Canaries), g.DesiredCanaries)))
		}
		if g.Healthy < g.Desired && g.RequireProgressBy.After(f.Now) {
			line = f.Dotted(line, Plain(g.Name+" must progress in "+human.Duration(g.RequireProgressBy.Sub(f.Now))))
		}
	}
	return f.field("Deploy", line)
}

func (f Frame) jobDetail(j *cluster.Job, result rules.Result) Detail {
	d := Detail{Title: f.named(j.ID, j.Namespace).With(theme.Bold)}
	d.Body, d.Fix = f.problems(result, j.Key().Subject())
	var current, schedule Line
	if j.Spec != nil {
		current = Plain(version(j.Spec.Version))
		label := "Groups"
		d.Body = append(d.Body, listed(j.Spec.Groups, func(g *cluster.Group) []Line {
			asks := dimmed(fmt.Sprintf("%s, %d MHz and %d MB each", human.Count(len(g.Tasks), "task"), g.Ask.CPU, g.Ask.MemoryMB))
			lines := f.field(label, Separate(Spaces(2), Plain(g.Name), f.strength(strengthOf(f.Snap, j, g.Name)), asks))
			label = ""
			return lines
		})...)
		if s := j.Spec.Schedule; s != nil {
			schedule = f.Dotted(Plain(strings.Join(s.Crons, "; ")), dimmed(s.TimeZone))
		}
	}
	d.Body = slices.Concat(d.Body, f.deploymentDetail(f.Snap.LatestDeployment(j.Key())), f.field("Launches", schedule))
	d.More = paragraphs(slices.Concat(
		f.field("Job", f.Dotted(Plain(jobKind(j)), current, Plain("priority "+strconv.Itoa(j.Priority)), suffixed(f.Age(j.Submitted), " since it was submitted"))),
		f.field("Where", f.Dotted(labelled("namespace", j.Namespace), labelled("datacenters", strings.Join(j.Datacenters, ", ")), labelled("pool", j.NodePool))),
	), listedUpTo(maxAllocsListed, held(f.Snap.JobAllocs(j.Key())), func(a *cluster.Alloc) []Line { return f.allocLine(a, nodeName(a.NodeName)) }))
	return d
}
