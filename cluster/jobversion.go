package cluster

import "time"

// JobVersion is one version in a job's history.
type JobVersion struct {
	Version      uint64
	Submitted    time.Time
	Stable, Stop bool
	Changes      []FieldChange // since the version before, if Nomad still has that
}

// FieldChange is one difference between two versions of a job.
type FieldChange struct {
	Field string // such as web.server.Config.image
	Type  string // added, deleted or edited
	// Old and New are empty unless the field is known to hold no secret.
	Old, New string
}
