package views

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/theme"
)

// HasRuns reports whether a job's work is meant to end: it is a batch job, or launches them.
func HasRuns(j *cluster.Job) bool { return j.IsParent() || j.Type.IsBatch() }

// deploymentOrRunCell reads "failed 2h ago, running for 1m, next 5m" for a job that has runs.
func (f Frame) deploymentOrRunCell(j *cluster.Job) Line {
	if !HasRuns(j) {
		return f.deploymentStatus(f.Snap.LatestDeployment(j.Key()))
	}
	runs := rules.RunsOf(f.Snap, j, f.Now)
	var last, active, next Line
	if run := runs.LastEnded; run != nil {
		last = f.runResult(run, largestUnit(f.Age(run.Since)))
	}
	if runs.ActiveCount > 1 {
		active = Plain(strconv.Itoa(runs.ActiveCount) + " under way")
	} else if run := runs.NewestActive; run != nil {
		active = f.runResult(run, largestUnit(f.Age(run.Since)))
	}
	if at := rules.NextLaunchOf(j, f.Now); !at.IsZero() {
		next = dimmed("next " + largestUnit(f.timeUntil(at)))
	} else if isScheduleDisabled(j) {
		next = dimmed("disabled")
	}
	line := JoinNonEmpty(dimmed(", "), last, active, next)
	if len(line) == 0 {
		return dimmed("no run on record")
	}
	return line
}

// byDeploymentOrRun puts the jobs that have neither last.
func byDeploymentOrRun(snap *cluster.Snapshot, j *cluster.Job) SortKey {
	if d := snap.LatestDeployment(j.Key()); d != nil {
		return byText(string(d.Status))
	}
	if HasRuns(j) {
		runs := rules.RunsOf(snap, j, time.Time{}) // the time only tells a failure from a retry, for a moment
		if run := cmp.Or(runs.LastEnded, runs.NewestActive); run != nil {
			return byText(string(run.Result))
		}
	}
	return SortKey{Number: 1}
}

// runResult reads "failed 2h ago" or "running for 5m". The age may be empty.
func (f Frame) runResult(run *rules.Run, age string) Line {
	tone := theme.Dim
	when := " " + age + " ago"
	switch run.Result {
	case rules.RunSucceeded:
		tone = theme.Good
	case rules.RunFailed, rules.RunLost:
		tone = theme.Critical
	case rules.RunRetrying:
		tone = theme.Warning
		when = ""
	case rules.RunRunning, rules.RunWaiting:
		tone = theme.Plain
		when = " for " + age
	case rules.RunStopped, rules.RunEnded:
	}
	if age == "" {
		when = ""
	}
	return Text(tone, string(run.Result)).Add(theme.Dim, when)
}

func isScheduleDisabled(j *cluster.Job) bool {
	return j.Periodic && !j.Stop && j.Spec != nil && j.Spec.Schedule != nil && !j.Spec.Schedule.Enabled
}

// runLines is the part of a job's detail about its runs and its schedule.
func (f Frame) runLines(j *cluster.Job) []Line {
	if !HasRuns(j) {
		return nil
	}
	runs := rules.RunsOf(f.Snap, j, f.Now)
	last := f.describeRun(j, runs.LastEnded)
	if runs.LastEnded == nil && runs.ActiveCount == 0 {
		last = dimmed("none on record; Nomad forgets a finished run after a few hours")
	}
	active := f.describeRun(j, runs.NewestActive)
	if runs.ActiveCount > 1 {
		active = Join(Plain(strconv.Itoa(runs.ActiveCount)+" runs; the newest is "), active)
	}
	return slices.Concat(
		f.property("Last run", last),
		f.property("Now", active),
		f.property("Next run", f.nextLaunch(j, runs)),
		f.property("Schedule", f.jobSchedule(j)),
	)
}

// describeRun takes a run that may be nil.
func (f Frame) describeRun(j *cluster.Job, run *rules.Run) Line {
	if run == nil {
		return nil
	}
	line := f.runResult(run, f.Age(run.Since))
	switch a := run.Failed; {
	case run.Result == rules.RunEnded:
		line = line.Add(theme.Dim, "; Nomad no longer has the allocations that would tell how")
	case a == nil:
	case a.HasTimedOut():
		line = withReason(line, "it reached its max_run_duration")
	default:
		if failure, ok := a.LastFailure(); ok {
			line = withReason(line, failure.Summary())
		}
	}
	if run.Job == j {
		return line
	}
	return f.JoinWithDots(line, dimmed(strings.TrimPrefix(run.Job.ID, j.ID+"/")))
}

func (f Frame) nextLaunch(j *cluster.Job, runs rules.Runs) Line {
	switch {
	case !j.IsParent():
		return nil
	case j.Stop:
		return Plain("none: the job is stopped")
	case j.Parameterized:
		return Plain("when it is dispatched")
	case j.Spec == nil || j.Spec.Schedule == nil:
		return dimmed("its schedule has not been read")
	case isScheduleDisabled(j):
		return Text(theme.Warning, "none: its schedule is disabled")
	}
	at := rules.NextLaunchOf(j, f.Now)
	if at.IsZero() {
		return Text(theme.Warning, "none: its schedule has no later time")
	}
	const layout = "2006-01-02 15:04 MST"
	line := Plain("in " + f.timeUntil(at) + ", at " + at.Format(layout))
	if here := f.formatTime(at, layout); here != at.Format(layout) {
		line = line.Add(theme.Dim, " ("+here+")")
	}
	if j.Spec.Schedule.ProhibitOverlap && runs.ActiveCount > 0 {
		line = line.Add(theme.Warning, ", if no run is under way then")
	}
	return line
}

func (f Frame) jobSchedule(j *cluster.Job) Line {
	if j.Spec == nil || j.Spec.Schedule == nil {
		return nil
	}
	schedule := j.Spec.Schedule
	return f.JoinWithDots(Plain(strings.Join(schedule.Crons, "; ")), dimmed(schedule.TimeZone))
}
