package cluster

import (
	"slices"
	"strings"
	"time"

	"drover/human"
)

// JobVersion is one version in a job's history.
type JobVersion struct {
	Version        uint64
	Submitted      time.Time
	Stable, Stop   bool
	Changes        []FieldChange // since the version before, if Nomad still has that
	JobModifyIndex uint64
	// IsStart means that the version before was a stop, and this one is not.
	IsStart bool
	// Accessor is that of the token that submitted it. It is empty without ACLs, and
	// wherever Nomad may have copied it from another version.
	Accessor string
	// TokenName is empty unless a management token has looked the accessor up.
	TokenName string
}

// IsScaling reports whether it changed counts and nothing else.
func (v *JobVersion) IsScaling() bool {
	isOther := func(c FieldChange) bool { return !strings.HasSuffix(c.Field, ".Count") }
	return len(v.Changes) > 0 && !slices.ContainsFunc(v.Changes, isOther)
}

// FieldChange is one difference between two versions of a job.
type FieldChange struct {
	Field string // such as web.server.Config.image
	// ShortField leaves out the group or the task where the job has no other.
	ShortField string
	Type       string // added, deleted or edited
	// Old and New are empty unless the field is known to hold no secret, or the
	// values were asked for.
	Old, New string
}

// DescribeValues reads "256 => 512", or only "edited" without values. It is not cleaned.
func (c FieldChange) DescribeValues() string {
	const maxValueLength = 100
	before := human.Truncate(c.Old, maxValueLength)
	after := human.Truncate(c.New, maxValueLength)
	switch {
	case before == "" && after == "":
		return c.Type
	case before == "":
		return "added, as " + after
	case after == "":
		return "deleted, was " + before
	case before == after:
		return "edited, " + after
	}
	return before + " => " + after
}
