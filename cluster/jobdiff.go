package cluster

import "slices"

// JobDiff is what differs between two versions of a job, with values, for a person's
// own screen. No snapshot holds one.
type JobDiff struct {
	// Masked and Revealed list the same fields. Masked hides templates and credentials.
	Masked, Revealed []FieldChange
}

// HasSecrets reports whether any value is masked.
func (d JobDiff) HasSecrets() bool { return !slices.Equal(d.Masked, d.Revealed) }

// ComparedVersion is a version of a job, compared with the earlier ones that Nomad keeps.
type ComparedVersion struct {
	JobVersion
	Diff JobDiff // since the next older version
	// SameAs is the earlier version that this one goes back to, or nil.
	SameAs *uint64
}
