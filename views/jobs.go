package views

import (
	"fmt"
	"slices"
	"strconv"

	"drover/cluster"
	"drover/search"
	"drover/theme"
)

// JobListing lists jobs.
func JobListing() *Listing[*cluster.Job] {
	return &Listing[*cluster.Job]{
		Noun:      "job",
		Columns:   jobColumns(),
		ID:        func(j *cluster.Job) string { return j.Key().Path() },
		Subject:   func(j *cluster.Job) cluster.Subject { return j.Key().Subject() },
		SearchRow: jobSearchRow,
		Detail:    Frame.jobDetail,
	}
}

func jobColumns() []ListColumn[*cluster.Job] {
	return []ListColumn[*cluster.Job]{{
		Column:      Column{Title: "NAME", MinWidth: 14, MaxWidth: 36, TruncatesMiddle: true},
		SearchField: search.Name,
		Cell:        func(f Frame, j *cluster.Job) Line { return f.qualifiedName(j.ID, j.Namespace) },
		SortKey:     func(_ *cluster.Snapshot, j *cluster.Job) SortKey { return byText(j.ID) },
	}, {
		Column:      Column{Title: "TYPE", MinWidth: 7, MaxWidth: 13, Priority: GrowsFirst},
		SearchField: search.Text,
		Cell:        func(_ Frame, j *cluster.Job) Line { return dimmed(jobTypeLabel(j)) },
		SortKey:     func(_ *cluster.Snapshot, j *cluster.Job) SortKey { return byText(jobTypeLabel(j)) },
	}, {
		Column:      Column{Title: "STATUS", MinWidth: 7},
		SearchField: search.Status,
		Cell:        func(_ Frame, j *cluster.Job) Line { return dimmed(jobStatusLabel(j)) },
		SortKey:     func(_ *cluster.Snapshot, j *cluster.Job) SortKey { return byText(jobStatusLabel(j)) },
	}, {
		Column: Column{Title: "RUNNING", MinWidth: 7, MaxWidth: 13, Priority: GrowsFirst, MinTableWidth: 100},
		Cell:   func(f Frame, j *cluster.Job) Line { return f.runningOfDesired(countAllocs(f.Snap, j, allGroups)) },
		SortKey: func(snap *cluster.Snapshot, j *cluster.Job) SortKey {
			return largestFirst(countAllocs(snap, j, allGroups).running)
		},
	}, {
		Column: Column{Title: "SERVING", MinWidth: 7, MaxWidth: 15, Priority: GrowsFirst},
		Cell:   Frame.servingCell,
		SortKey: func(snap *cluster.Snapshot, j *cluster.Job) SortKey {
			return largestFirst(snap.CountServing(j.Key(), allGroups).Yes)
		},
	}, {
		Column:    Column{Title: "AGE", MinWidth: 3, AlignsRight: true},
		IsMeasure: true,
		Cell:      func(f Frame, j *cluster.Job) Line { return f.ageCell(j.Submitted) },
		SortKey:   func(_ *cluster.Snapshot, j *cluster.Job) SortKey { return newestFirst(j.Submitted) },
	}, {
		Column:  Column{Title: "DEPLOYMENT OR RUN", MinWidth: 17, MaxWidth: 50, MinTableWidth: 70},
		Cell:    Frame.deploymentOrRunCell,
		SortKey: byDeploymentOrRun,
	}}
}

// servingCell counts what runs for work that is not meant to serve, such as a batch job.
func (f Frame) servingCell(j *cluster.Job) Line {
	counts := countAllocs(f.Snap, j, allGroups)
	switch {
	case !counts.mayBeIdle:
		return f.servingOfDesired(j, allGroups)
	case counts.running == 0:
		return dimmed("-")
	}
	return Plain(strconv.Itoa(counts.running) + " running")
}

func jobTypeLabel(j *cluster.Job) string {
	switch {
	case j.Periodic:
		return "periodic"
	case j.Parameterized:
		return "parameterized"
	}
	return string(j.Type)
}

func jobStatusLabel(j *cluster.Job) string {
	if j.Stop {
		return "stopped"
	}
	return string(j.Status)
}

// IsFinishedChildJob reports whether a job is a periodic or dispatched run that has ended.
func IsFinishedChildJob(snap *cluster.Snapshot, j *cluster.Job) bool {
	if j.ParentID == "" || j.Status != cluster.JobDead {
		return false
	}
	return !slices.ContainsFunc(snap.JobAllocs(j.Key()), func(a *cluster.Alloc) bool { return !a.IsTerminal() })
}

func jobSearchRow(snap *cluster.Snapshot, j *cluster.Job) search.Row {
	return search.Row{
		Name:         j.ID,
		Job:          j.ID,
		Namespace:    j.Namespace,
		Status:       jobStatusLabel(j),
		SecondStatus: string(j.Status),
		Prose:        [3]string{jobTypeLabel(j)},
		States: search.Mismatch.If(IsBelowDesiredCount(snap, j)) | search.Finished.If(IsFinishedChildJob(snap, j)) |
			search.Unhealthy.If(hasUnhealthyAlloc(snap, j)),
	}
}

// allocCounts is how much of a job runs. It is counted from the allocations,
// since Nomad's own summaries drift.
type allocCounts struct {
	running, desired int
	hasDesired       bool // the job says how many it wants
	mayBeIdle        bool // it is normal for none to run
}

// allGroups makes countAllocs count the whole job.
const allGroups = ""

func countAllocs(snap *cluster.Snapshot, j *cluster.Job, group string) allocCounts {
	var counts allocCounts
	for _, a := range snap.JobAllocs(j.Key()) {
		isInGroup := group == allGroups || a.Group == group
		// One that is stopping counts only if the whole job is.
		if isInGroup && a.ClientStatus == cluster.ClientRunning && (j.Stop || !a.IsMeantToStop()) {
			counts.running++
		}
	}
	counts.mayBeIdle = j.Stop || j.IsParent() || j.Type.IsBatch()
	counts.hasDesired = !counts.mayBeIdle && j.Type == cluster.ServiceJob && j.Spec != nil
	if !counts.hasDesired {
		return counts
	}
	for _, g := range j.Spec.Groups {
		if group == allGroups || g.Name == group {
			counts.desired += g.Count
		}
	}
	return counts
}

// IsBelowDesiredCount reports whether a job runs fewer allocations than it asks for.
func IsBelowDesiredCount(snap *cluster.Snapshot, j *cluster.Job) bool {
	counts := countAllocs(snap, j, allGroups)
	return counts.running < counts.desired
}

func (f Frame) runningOfDesired(counts allocCounts) Line {
	switch {
	case counts.mayBeIdle && counts.running == 0:
		return dimmed("-")
	case !counts.hasDesired:
		return Plain(strconv.Itoa(counts.running))
	}
	// The colour is left to the SERVING column, since a copy can run and not work.
	return Plain(fmt.Sprintf("%d/%d", counts.running, counts.desired))
}

// fractionOfDesired draws "2/3" in the colour of how much is missing.
func (f Frame) fractionOfDesired(have, desired int) Line {
	fraction := fmt.Sprintf("%d/%d", have, desired)
	switch {
	case desired == 0 && have == 0:
		return dimmed(fraction)
	case have >= desired:
		return Text(theme.Good, fraction)
	case have == 0:
		return Text(theme.Critical|theme.Bold, fraction+" "+f.Theme.Critical)
	}
	return Text(theme.Warning|theme.Bold, fraction+" "+f.Theme.Warning)
}

func (f Frame) deploymentStatus(d *cluster.Deployment) Line {
	if d == nil {
		return nil
	}
	version := versionLabel(d.JobVersion) + " "
	switch d.Status {
	case cluster.DeploymentFailed:
		return Text(theme.Critical, version+"failed")
	case cluster.DeploymentPaused:
		return Text(theme.Warning, version+"paused")
	case cluster.DeploymentRunning:
		var healthy, desired int
		for _, g := range d.Groups {
			healthy += g.Healthy
			desired += g.Desired
		}
		bar := f.bar(theme.Accent, healthy, desired, cellBarWidth)
		return Join(Plain(version), bar, Plain(fmt.Sprintf(" %d/%d healthy", healthy, desired)))
	default:
		return dimmed(version + string(d.Status))
	}
}
