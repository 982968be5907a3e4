package nomad

import (
	"context"
	"slices"

	"drover/cluster"
)

// maxVersionsSearched is how far back a version's twin is looked for. Nomad keeps six
// versions by default, but can be set to keep any number.
const maxVersionsSearched = 10

// ComparedVersions reads the versions that Nomad keeps of a job, newest first, each with
// the values that it changed. With namesTokens it also calls NameSubmitters.
func (c *Client) ComparedVersions(ctx context.Context, key cluster.JobKey, namesTokens bool) ([]cluster.ComparedVersion, error) {
	versions, err := c.JobVersions(ctx, key)
	if err != nil {
		return nil, err
	}
	stored, err := c.StoredVersions(ctx, key)
	if err != nil {
		return nil, err
	}
	if namesTokens {
		c.NameSubmitters(ctx, versions)
	}
	return compareVersions(versions, stored), nil
}

func compareVersions(versions []cluster.JobVersion, stored []*StoredJob) []cluster.ComparedVersion {
	var compared []cluster.ComparedVersion
	for _, version := range versions {
		i := slices.IndexFunc(stored, func(j *StoredJob) bool { return j.JobModifyIndex == version.JobModifyIndex })
		if i < 0 {
			continue // a new version pushed it out between the two reads
		}
		v := cluster.ComparedVersion{JobVersion: version}
		older := stored[i+1:]
		if len(older) > 0 {
			v.Diff = older[0].DiffTo(stored[i])
		}
		if len(v.Diff.Masked) > 0 && !v.IsScaling() {
			v.SameAs = findTwin(stored[i], older)
		}
		compared = append(compared, v)
	}
	return compared
}

// findTwin gives the number of the newest of the older versions that is the same as a job, or nil.
func findTwin(job *StoredJob, older []*StoredJob) *uint64 {
	for _, other := range older[:min(len(older), maxVersionsSearched)] {
		if !other.Stop && len(other.ChangesTo(job, false)) == 0 {
			return new(other.Spec.Version)
		}
	}
	return nil
}
