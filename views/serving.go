package views

import (
	"slices"
	"strconv"
	"strings"

	"drover/cluster"
	"drover/theme"
)

// FailsCheck reports whether an allocation runs and is not serving because of a check.
func FailsCheck(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	return cluster.CheckReadingTable.Get(snap, a.ID) != nil && snap.Serving(a).FailingCheck != nil
}

// isUnhealthy is is:unhealthy: it fails a check, or a deployment or a drain judged
// it unhealthy and it has not ended.
func isUnhealthy(snap *cluster.Snapshot, a *cluster.Alloc) bool {
	return FailsCheck(snap, a) || a.Health == cluster.Unhealthy && !a.IsTerminal()
}

func hasUnhealthyAlloc(snap *cluster.Snapshot, j *cluster.Job) bool {
	return slices.ContainsFunc(snap.JobAllocs(j.Key()), func(a *cluster.Alloc) bool { return isUnhealthy(snap, a) })
}

// allocSearchDependencies is what an allocation's search row depends on besides
// its own record.
func allocSearchDependencies(snap *cluster.Snapshot) []string {
	ids := slices.Clip(snap.DrainingNodeIDs())
	for reading := range cluster.CheckReadingTable.All(snap) {
		if !reading.HasFailure() {
			continue
		}
		if a := snap.Alloc(reading.AllocID); a != nil && FailsCheck(snap, a) {
			ids = append(ids, a.ID, snap.Serving(a).FailingCheck.Check)
		}
	}
	return ids
}

// allocHealth says whether a running allocation serves. Nomad's own verdict, which
// it never revises, is shown only where nothing newer speaks against it.
func (f Frame) allocHealth(a *cluster.Alloc) Line {
	if a.IsTerminal() {
		return nil
	}
	serving := f.Snap.Serving(a)
	switch {
	case serving.FailingCheck != nil:
		return Text(theme.Critical, "not serving")
	case a.Health == cluster.Unhealthy:
		return Text(theme.Warning, "unhealthy")
	case serving.Answer == cluster.CannotTell:
		return Text(theme.Warning, "health unknown")
	case serving.Answer == cluster.Yes && a.Health == cluster.Healthy:
		return Plain("healthy")
	}
	return nil
}

// checkLines lists the checks that an allocation fails, or says why it is not
// known to serve.
func (f Frame) checkLines(a *cluster.Alloc) []Line {
	const maxLinesEach = 2
	serving := f.Snap.Serving(a)
	if serving.FailingCheck == nil {
		looksFine := a.ClientStatus == cluster.ClientRunning && !a.IsMeantToStop()
		if looksFine && serving.Answer != cluster.Yes {
			return firstN(f.property("Serving", dimmed(servingAnswerText(serving))), maxLinesEach)
		}
		return nil
	}
	var lines []Line
	for _, c := range cluster.CheckReadingTable.Get(f.Snap, a.ID).Results {
		if c.Status == cluster.CheckFailure {
			text := withReason(Text(theme.Critical, c.Check+" fails"), strings.TrimPrefix(c.Output, "nomad: "))
			lines = append(lines, firstN(f.property("Check", text), maxLinesEach)...)
		}
	}
	return firstN(lines, maxListedItems)
}

func servingAnswerText(serving cluster.Serving) string {
	if serving.Answer == cluster.CannotTell {
		return "cannot tell: " + serving.Reason
	}
	return "no: " + serving.Reason
}

// servingOfDesired draws "2/3", or with copies of which it cannot tell "1-3/3 ?".
// It draws nothing for work that is not meant to keep running.
func (f Frame) servingOfDesired(j *cluster.Job, group string) Line {
	allocs := countAllocs(f.Snap, j, group)
	if allocs.mayBeIdle {
		return nil
	}
	wanted := allocs.desired
	if !allocs.hasDesired {
		wanted = allocs.running
	}
	counts := f.Snap.CountServing(j.Key(), group)
	if counts.CannotTell == 0 {
		return f.fractionOfDesired(counts.Yes, wanted)
	}
	most := counts.Yes + counts.CannotTell
	text := strconv.Itoa(counts.Yes) + "-" + strconv.Itoa(most) + "/" + strconv.Itoa(wanted) + " ?"
	if most < wanted {
		return Text(theme.Warning|theme.Bold, text)
	}
	return Plain(text)
}

// IsBelowDesiredServing reports whether a job is known to lack serving copies.
func IsBelowDesiredServing(snap *cluster.Snapshot, j *cluster.Job) bool {
	failsCheck := func(a *cluster.Alloc) bool { return FailsCheck(snap, a) }
	return IsBelowDesiredCount(snap, j) || slices.ContainsFunc(snap.JobAllocs(j.Key()), failsCheck)
}
