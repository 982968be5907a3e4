package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

const (
	// changeWindow is how soon after a change trouble must begin for a finding to name
	// the change. It is longer than Nomad's default progress_deadline.
	changeWindow = 15 * time.Minute
	// changeTolerance allows for times that Nomad keeps in whole seconds.
	changeTolerance = time.Second
	maxValueLength  = 60
)

// JobChange is something that was done to a job, or to a node that ran it.
type JobChange struct {
	Time time.Time
	// Text completes "40s after", as in "v12 changed Env[DB_POOL]". It is not cleaned.
	Text    string
	Version *cluster.JobVersion // nil for a change to a node
}

// rulesWithoutChanges report what a change ordinarily leaves, so naming it adds nothing.
var rulesWithoutChanges = []Rule{Stopping, StopOverdue, GhostAlloc, OrphanService, GCBacklog}

// addRecentChanges says, in each finding that began soon after a change, what changed.
func (d *diagnosis) addRecentChanges() {
	changesByJob := map[cluster.JobKey][]JobChange{}
	for _, f := range d.findings {
		if f.Job.ID == "" || f.Since.IsZero() || slices.Contains(rulesWithoutChanges, f.Rule) {
			continue
		}
		var versions []cluster.JobVersion
		if history := cluster.JobHistoryTable.Get(d.snap, f.Job); history != nil {
			versions = history.Versions
		}
		changes, isKnown := changesByJob[f.Job]
		if !isKnown {
			changes = ChangesOf(d.snap, f.Job, versions)
			changesByJob[f.Job] = changes
		}
		if recent := ChangesBefore(changes, f); len(recent) > 0 {
			f.addCause(0, "%s%s", changeCausePrefix, DescribeOnset(f, recent, d.now))
			d.offerRevert(f, versions, recent)
		}
	}
}

const changeCausePrefix = "since "

// NamesChange reports whether it is the cause that says what changed.
func (c Cause) NamesChange() bool {
	return c.Depth == 0 && strings.HasPrefix(c.Text, changeCausePrefix)
}

// DescribeOnset writes "02:04, 40s after v12 changed Env[DB_POOL]".
func DescribeOnset(f *Finding, changes []JobChange, now time.Time) string {
	clauses := make([]string, len(changes))
	// Then the trouble may be older than the change, so their order is not claimed.
	if f.IsSinceFirstLook {
		for i, change := range changes {
			clauses[i] = human.Duration(now.Sub(change.Time)) + " ago, " + change.Text
		}
		return ClockTime(f.Since, now) + " or earlier; " + strings.Join(clauses, "; ")
	}
	for i, change := range changes {
		clauses[i] = "when " + change.Text
		if gap := f.Since.Sub(change.Time); gap >= time.Second {
			clauses[i] = human.Duration(gap) + " after " + change.Text
		}
	}
	return ClockTime(f.Since, now) + ", " + strings.Join(clauses, "; ")
}

// ClockTime writes a past time in the zone of now, with its date if that could be mistaken.
func ClockTime(t, now time.Time) string {
	if now.Sub(t) < 12*time.Hour {
		return t.In(now.Location()).Format("15:04")
	}
	return t.In(now.Location()).Format("Jan 2 15:04")
}

// ChangesBefore picks from a job's changes those that came just before a finding: the last
// scaling, the last other version, and the last change to a node.
func ChangesBefore(changes []JobChange, f *Finding) []JobChange {
	since := f.Since
	var recent []JobChange
	var hasScaling, hasVersion, hasNode bool
	for _, change := range changes {
		if change.Time.After(since.Add(changeTolerance)) || since.Sub(change.Time) > changeWindow {
			continue
		}
		switch {
		case change.Version == nil:
			if !hasNode && !hasVersion {
				recent = append(recent, change)
			}
			hasNode = true
		case change.Version.IsScaling():
			if !hasScaling && !hasVersion {
				recent = append(recent, change)
			}
			hasScaling = true
		default:
			// That the job is new explains nothing once something else has happened.
			isTelling := change.Version.Version > 0 || len(recent) == 0 && !f.IsSinceFirstLook
			if !hasVersion && isTelling {
				recent = append(recent, change)
			}
			hasVersion = true
		}
	}
	return recent
}

// ChangesOf lists a job's versions, and the drains and losses of nodes that took its
// allocations, newest first.
func ChangesOf(snap *cluster.Snapshot, key cluster.JobKey, versions []cluster.JobVersion) []JobChange {
	job := snap.Job(key)
	if job == nil {
		return nil
	}
	changes := nodeChangesOf(snap, key)
	for i := range versions {
		v := &versions[i]
		at := versionTime(snap, key, versions[i:])
		isOfPurgedJob := v.JobModifyIndex < job.CreateIndex
		isFirstOfBatch := v.Version == 0 && job.Type.IsBatch()
		if !at.IsZero() && !isOfPurgedJob && !isFirstOfBatch {
			changes = append(changes, JobChange{Time: at, Text: describeVersion(v), Version: v})
		}
	}
	slices.SortStableFunc(changes, func(a, b JobChange) int { return b.Time.Compare(a.Time) })
	return changes
}

// versionTime is when the first of the versions was made, or zero. On Nomad 1.4 a scaling
// or a stop keeps the time of the version before, and only its evaluation has its own.
func versionTime(snap *cluster.Snapshot, key cluster.JobKey, versions []cluster.JobVersion) time.Time {
	v := &versions[0]
	if len(versions) == 1 || v.Submitted.After(versions[1].Submitted) {
		return v.Submitted
	}
	const maxWritesBetween = 8
	for _, e := range slices.Backward(snap.JobEvals(key)) {
		if e.CreateIndex >= v.JobModifyIndex && e.CreateIndex <= v.JobModifyIndex+maxWritesBetween {
			return e.Created
		}
	}
	return time.Time{}
}

// nodeChangesOf has an entry for each node whose drain or loss took one of a job's allocations.
func nodeChangesOf(snap *cluster.Snapshot, key cluster.JobKey) []JobChange {
	var changes []JobChange
	for _, a := range snap.JobAllocs(key) {
		// A lost allocation reads complete once its node is back.
		wasLost := isLostOrUnknown(a) || a.IsMeantToStop() && strings.Contains(a.DesiredDescription, "node is down")
		if !wasLost && !a.ShouldMigrate {
			continue
		}
		node := snap.Node(a.NodeID)
		if node == nil {
			continue
		}
		change := JobChange{Time: node.LastDrain.StartedAt, Text: "the drain of " + node.Name + " began"}
		if wasLost {
			change = JobChange{Time: lastWentDownAt(snap, node), Text: "node " + node.Name + " went down"}
		} else if !node.Draining && a.StoppedAt.After(node.LastDrain.UpdatedAt.Add(reportLag)) {
			continue // nomad alloc stop marks an allocation for migration too
		}
		wasThere := !change.Time.Add(changeTolerance).Before(a.Created)
		hadLeft := a.StopTimeExact && a.StoppedAt.Add(reportLag).Before(change.Time)
		if wasThere && !hadLeft && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}

// lastWentDownAt is when a node last missed its heartbeats, or zero.
func lastWentDownAt(snap *cluster.Snapshot, node *cluster.Node) time.Time {
	for _, e := range slices.Backward(snap.AllNodeEvents(node)) {
		if strings.Contains(e.Message, "heartbeat missed") {
			return e.Time
		}
	}
	if node.IsDown() {
		return node.StatusSince
	}
	return time.Time{}
}

// describeVersion writes "v12 changed Env[DB_POOL]", and who submitted it if Nomad knows.
func describeVersion(v *cluster.JobVersion) string {
	name := fmt.Sprintf("v%d", v.Version)
	if v.TokenName != "" {
		name += fmt.Sprintf(" (by token %q)", human.Truncate(v.TokenName, maxValueLength))
	} else if v.Accessor != "" {
		name += " (by token " + cluster.ShortID(v.Accessor) + ")"
	}
	switch {
	case v.Stop:
		return name + " stopped the job"
	case v.IsScaling():
		return name + " scaled " + listTextFunc(v.Changes, func(c cluster.FieldChange) string {
			return strings.TrimSuffix(c.Field, ".Count") + " from " + c.Old + " to " + c.New
		})
	case len(v.Changes) > 0:
		return name + " changed " + describeFieldChanges(v.Changes)
	case v.IsStart:
		return name + " started the job"
	}
	return name + " was submitted"
}
