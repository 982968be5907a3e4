package nomad

import (
	"context"
	"slices"
	"strings"
	"time"

	"drover/cluster"
)

// JobVersions reads the versions that Nomad keeps of a job, newest first, each
// with what it changed.
func (c *Client) JobVersions(ctx context.Context, key cluster.JobKey) ([]cluster.JobVersion, error) {
	var reply struct {
		Versions []struct {
			Version      uint64
			SubmitTime   int64
			Stable, Stop bool
		}
		Diffs []wireDiff // each against the next older version
	}
	query := InNamespace(key.Namespace)
	query.Set("diffs", "true")
	if err := c.Get(ctx, JobPath(key.ID)+"/versions", query, &reply); err != nil {
		return nil, err
	}
	versions := make([]cluster.JobVersion, len(reply.Versions))
	for i, v := range reply.Versions {
		versions[i] = cluster.JobVersion{
			Version:   v.Version,
			Submitted: time.Unix(0, v.SubmitTime),
			Stable:    v.Stable,
			Stop:      v.Stop,
		}
		if i < len(reply.Diffs) {
			versions[i].Changes = reply.Diffs[i].changes(nil)
		}
	}
	return versions, nil
}

// wireDiff is a job, a group, a task, a block or a field in a diff.
type wireDiff struct {
	Type, Name, Old, New               string
	Fields, Objects, TaskGroups, Tasks []wireDiff
}

// nonSecretFields are those whose values may be shown. Any other could hold a secret.
var nonSecretFields = []string{
	"Count", "CPU", "Cores", "MemoryMB", "MemoryMaxMB", "SizeMB", "Priority", "Driver", "NodePool", "image",
}

// changes lists the differences in d, whose own place in the job is path.
func (d *wireDiff) changes(path []string) []cluster.FieldChange {
	var list []cluster.FieldChange
	for _, f := range d.Fields {
		change := cluster.FieldChange{Field: strings.Join(append(path, f.Name), "."), Type: strings.ToLower(f.Type)}
		if slices.Contains(nonSecretFields, f.Name) {
			change.Old = f.Old
			change.New = f.New
		}
		if f.Type != "None" && f.Name != "Stop" {
			list = append(list, change)
		}
	}
	for _, part := range slices.Concat(d.Objects, d.TaskGroups, d.Tasks) {
		partPath := append(slices.Clip(path), part.Name)
		if part.Type == "Added" || part.Type == "Deleted" {
			list = append(list, cluster.FieldChange{
				Field: strings.Join(partPath, "."),
				Type:  strings.ToLower(part.Type),
			})
		} else {
			list = append(list, part.changes(partPath)...)
		}
	}
	return list
}
