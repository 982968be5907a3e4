package cluster

import (
	"strings"

	"drover/human"
)

// ShortenName leaves out of "job.group" or "job.group[2]" a group that is named after its
// job, or after the parent of a periodic or dispatched run: "web.web[2]" becomes "web[2]".
//
// No two names come to read alike. Each of Nomad's has a dot and no shortened one does,
// and only one group of a job can be left out. So a job with a dot in its ID is never
// shortened: "a.b[0]" is group b of job a.
func ShortenName(name string) string {
	job, rest, _ := strings.Cut(name, ".")
	parent := job
	if start, end := human.RunSuffix(job); start < end {
		parent = job[:start]
	}
	index, repeatsJob := strings.CutPrefix(rest, parent)
	switch {
	case !repeatsJob || rest == "" || !isNameIndex(index) || strings.Contains(job, "["):
		return name
	case parent == job:
		return rest
	}
	return job + index
}

// isNameIndex reports whether s is empty, or reads like "[2]".
func isNameIndex(s string) bool {
	return s == "" || strings.TrimRight(strings.TrimSuffix(s, "]"), "0123456789") == "[" && strings.HasSuffix(s, "]")
}

// ShownName is the allocation's name as people read it. Name is Nomad's, for JSON and comparisons.
func (a *Alloc) ShownName() string { return ShortenName(a.Name) }

// QualifiedName is its ShownName, with its namespace unless that is the default one.
func (a *Alloc) QualifiedName() string { return Qualify(a.ShownName(), a.Namespace) }

// ShownName is the subject's name as people read it.
func (s Subject) ShownName() string {
	if s.Kind == KindAlloc {
		return ShortenName(s.Name)
	}
	return s.Name
}

// QualifiedName is its ShownName, with its namespace unless that is the default one.
func (s Subject) QualifiedName() string { return Qualify(s.ShownName(), s.Namespace) }

// GroupName is a group of the job as people read it: "web.app@prod", or "web" for the group web.
func (k JobKey) GroupName(group string) string {
	return Qualify(ShortenName(k.ID+"."+group), k.Namespace)
}
