package rules

import (
	"regexp"
	"slices"

	"drover/cluster"
)

// placementField matches the fields of a job that decide where its copies can go.
var placementField = regexp.MustCompile(`Resources|Constraint|Datacenters|NodePool|Volume|Network|EphemeralDisk|Driver|Count$`)

// remediesOfSymptoms only start the same version again, so a revert goes before them.
var remediesOfSymptoms = []RemedyKind{NoRemedy, ReplaceAlloc, ForceReschedule, RevertJob}

// offerRevert makes a revert the fix of trouble that began with a version, however its
// deployment went. It takes the job's versions, and the changes just before the finding.
func (d *diagnosis) offerRevert(f *Finding, versions []cluster.JobVersion, recent []JobChange) {
	job := d.snap.Job(f.Job)
	suspect := recent[len(recent)-1].Version
	switch {
	case !f.mayComeFromSpec || f.IsRecovering || !slices.Contains(remediesOfSymptoms, f.Fix.Remedy.Kind):
		return
	case job.Spec == nil || job.Type.IsBatch() || suspect == nil || !explains(suspect, f):
		return
	case slices.ContainsFunc(recent, func(c JobChange) bool { return c.Version == nil }) || d.hasCauseElsewhere(f):
		return
	case versions[0].Version != job.Spec.Version || d.servesForTheMostPart(f, suspect):
		return
	}
	good, found := versionBefore(job, versions, suspect)
	if !found || f.Fix.Remedy.Kind == RevertJob && f.Fix.Remedy.Version == good {
		return
	}
	other := f.Fix
	f.Fix = revertJobFix(job, good)
	if other.Remedy.Kind == NoRemedy && other.Summary != "" {
		f.Fix.Summary += "; or " + other.Summary
	}
}

// explains reports whether what a version changed could cause a finding.
func explains(v *cluster.JobVersion, f *Finding) bool {
	if v.IsScaling() || v.Stop || len(v.Changes) == 0 {
		return false
	}
	decidesPlacement := func(c cluster.FieldChange) bool { return placementField.MatchString(c.Field) }
	return f.Rule != PlacementBlocked || slices.ContainsFunc(v.Changes, decidesPlacement)
}

// hasCauseElsewhere reports whether a node, a dependency or another job explains a finding.
func (d *diagnosis) hasCauseElsewhere(f *Finding) bool {
	return slices.ContainsFunc(f.causeIDs, func(id string) bool {
		cause := d.byID[id]
		return cause != nil && cause.Job != f.Job
	})
}

// servesForTheMostPart reports whether the trouble is of older copies, or of fewer of
// the version's copies than serve. The version is then not the likely cause.
func (d *diagnosis) servesForTheMostPart(f *Finding, v *cluster.JobVersion) bool {
	if f.Rule == PlacementBlocked {
		return false
	}
	serving := 0
	troubled := 0
	for _, a := range d.snap.JobAllocs(f.Job) {
		switch {
		case a.JobVersion < v.Version || f.group != "" && a.Group != f.group:
		case slices.Contains(f.AllocIDs, a.ID):
			troubled++
		case d.snap.Serving(a).Answer == cluster.Yes:
			serving++
		}
	}
	return troubled == 0 || serving > troubled
}

// versionBefore finds the version to go back to from a suspect one. There is none once
// the job has been changed again in more than its counts.
func versionBefore(job *cluster.Job, versions []cluster.JobVersion, suspect *cluster.JobVersion) (version uint64, found bool) {
	// Only a deployment marks a version stable.
	isDeployed := func(g *cluster.Group) bool { return g.Update.MaxParallel > 0 }
	hasDeployments := job.Type == cluster.ServiceJob && slices.ContainsFunc(job.Spec.Groups, isDeployed)
	for _, v := range versions {
		switch {
		case v.Version > suspect.Version && len(v.Changes) > 0 && !v.IsScaling():
			return 0, false
		case v.Version < suspect.Version && !v.Stop && (v.Stable || !hasDeployments):
			return v.Version, true
		}
	}
	return 0, false
}
