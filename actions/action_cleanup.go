package actions

import (
	"errors"
	"flag"
	"strings"

	"drover/cluster"
)

// Cleanup removes what is provably dead: orphaned service registrations, the
// directories of ended allocations, and drift in job summaries. It covers one
// node, one job, or with neither the snapshot's whole scope.
type Cleanup struct {
	Node string
	Job  cluster.JobKey
	// Only limits it to some of the three kinds above; empty for all.
	Only []CleanupKind

	PurgeNodes bool // also forget nodes that are down
	PurgeJobs  bool // also forget jobs that are stopped and have ended
	SystemGC   bool // also run Nomad's own collector, on the whole cluster
}

// CleanupKind is a kind of thing that [Cleanup] removes by default.
type CleanupKind string

// The kinds, as -only names them.
const (
	OrphanServices   CleanupKind = "services"
	EndedDirectories CleanupKind = "directories"
	DriftedSummaries CleanupKind = "summaries"
)

// cleanupName is also the name of the fixes that are one part of a cleanup.
const cleanupName = "cleanup"

var cleanupAction = declare(declaration[Cleanup]{
	name:    cleanupName,
	targets: Targets{kinds: []cluster.Kind{cluster.KindNode, cluster.KindJob}, count: atMostOne},
	command: &Command{Summary: "Remove what is provably dead, and say what was left and why", helpRank: 5},
	key: &Key{
		Name: "X", Label: "cleanup", Help: "Clean up what is provably dead: on a node, of a job, or everywhere",
		Footer: ShowOnTargetKinds,
	},
	options:             cleanupOptions,
	setTargets:          (*Cleanup).setTargets,
	fromSelection:       cleanupFromSelection,
	validateTargetCount: Cleanup.validateTargetCount,
})

var cleanupOptions = []option[Cleanup]{
	{
		editor: &editor[Cleanup]{
			key: "w", label: "cover", help: "Cleanup: the selected node or job, or everything",
			applies: func(_ Cleanup, from origin[Cleanup]) bool { return from.request.hasTarget() },
			show:    Cleanup.showCoverage,
			change:  (*Cleanup).toggleCoverage,
		},
	},
	{
		flag: "only", help: "remove only these `KINDS`, with commas: services, directories, summaries",
		value: func(c *Cleanup) flag.Value { return (*cleanupKindsValue)(&c.Only) },
	},
	{
		flag: "purge-nodes", help: "also purge nodes that are down; their machines must be gone",
		value: func(c *Cleanup) flag.Value { return boolField(&c.PurgeNodes) },
		editor: &editor[Cleanup]{
			key: "t", label: "purge down nodes", help: "Cleanup: also forget nodes that are down",
			applies: func(c Cleanup, _ origin[Cleanup]) bool { return !c.hasJob() },
		},
	},
	{
		flag: "purge-jobs", help: "also purge stopped jobs and finished batch jobs whose allocations have all ended",
		value: func(c *Cleanup) flag.Value { return boolField(&c.PurgeJobs) },
		editor: &editor[Cleanup]{
			key: "u", label: "purge dead jobs", help: "Cleanup: also forget jobs that are stopped and have ended",
			applies: func(c Cleanup, _ origin[Cleanup]) bool { return c.Node == "" },
		},
	},
	{
		flag: "system-gc", help: "also run Nomad's system GC, if nothing is stopping or lost",
		value: func(c *Cleanup) flag.Value { return boolField(&c.SystemGC) },
		editor: &editor[Cleanup]{
			key: "z", label: "system GC", help: "Cleanup of everything: also run Nomad's own collector",
			applies: func(c Cleanup, _ origin[Cleanup]) bool { return !c.hasTarget() },
		},
	},
}

func (c Cleanup) hasJob() bool    { return c.Job != cluster.JobKey{} }
func (c Cleanup) hasTarget() bool { return c.Node != "" || c.hasJob() }

func (c Cleanup) validateTargetCount(count int) error {
	if c.SystemGC && count > 0 {
		return errors.New("-system-gc covers the whole cluster, so it cannot go with a node or a job")
	}
	return nil
}

func (c *Cleanup) setTargets(targets []namedTarget) error {
	if targets[0].Kind == cluster.KindNode {
		c.Node = targets[0].ID
	} else {
		c.Job = targets[0].JobKey()
	}
	return nil
}

func cleanupFromSelection(s Selection) (c Cleanup, whyOff string) {
	row := s.Rows[0]
	switch {
	case len(s.Rows) > 1:
		return c, "X cleans up one node, one job or everything. Press esc to clear the marks."
	case row.Kind == cluster.KindNode:
		return Cleanup{Node: row.ID}, ""
	case row.Kind == "" || row.Kind == cluster.KindCluster:
		return Cleanup{}, ""
	case s.Job.ID != "":
		return Cleanup{Job: s.Job}, ""
	}
	return c, "Nomad no longer knows " + row.ShownName() + "."
}

func (c Cleanup) showCoverage(origin[Cleanup]) SettingValue {
	switch {
	case c.Node != "":
		return SettingValue{Text: "this node"}
	case c.hasJob():
		return SettingValue{Text: "this job"}
	}
	return SettingValue{Text: "everything", IsChanged: true}
}

// toggleCoverage also resets the other options, which may not suit the new coverage.
func (c *Cleanup) toggleCoverage(from origin[Cleanup], _ string) error {
	if c.hasTarget() {
		*c = Cleanup{}
	} else {
		*c = from.request
	}
	return nil
}

// cleanupKindsValue is the value of -only, which may be given more than once.
type cleanupKindsValue []CleanupKind

func (v *cleanupKindsValue) String() string {
	return strings.Join(mapSlice(*v, func(kind CleanupKind) string { return string(kind) }), ",")
}

func (v *cleanupKindsValue) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		kind := CleanupKind(strings.TrimSpace(word))
		if kind != OrphanServices && kind != EndedDirectories && kind != DriftedSummaries {
			return errors.New("the kinds are services, directories and summaries")
		}
		*v = append(*v, kind)
	}
	return nil
}
