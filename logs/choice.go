package logs

import (
	"cmp"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// defaultTailBytes is how much of the past is loaded at first, over all streams.
const defaultTailBytes = 256 << 10

// Choice says whose logs to follow.
type Choice struct {
	// Subjects are allocations, jobs or nodes. Unless there is just one
	// allocation, their logs are merged and replacements join as they start.
	Subjects []cluster.Subject
	// Task is the task to read. If it is empty, each allocation's failing or main
	// task is read, or with AllTasks every one.
	Task     string
	AllTasks bool
	Streams  []cluster.LogStream
	// FullHistory loads as much of the past as the buffer holds.
	FullHistory bool
	// Tail, if set, cuts each log's past down to some lines. The dashboard leaves it nil.
	Tail *Tail
}

// SingleAlloc gives the ID of the one allocation chosen, unless the logs are merged.
func (c Choice) SingleAlloc() (id string, ok bool) {
	if len(c.Subjects) != 1 || c.Subjects[0].Kind != cluster.KindAlloc {
		return "", false
	}
	return c.Subjects[0].ID, true
}

// Allocs lists the allocations to read, those in trouble first and then the newest.
func (c Choice) Allocs(snap *cluster.Snapshot) []*cluster.Alloc {
	var allocs []*cluster.Alloc
	_, single := c.SingleAlloc()
	for _, s := range c.Subjects {
		switch s.Kind {
		case cluster.KindAlloc:
			for a := snap.Alloc(s.ID); a != nil && !slices.Contains(allocs, a); a = snap.Successor(a) {
				allocs = append(allocs, a)
				if single {
					break
				}
			}
		case cluster.KindNode:
			allocs = append(allocs, worthReading(snap.NodeAllocs(s.ID))...)
		case cluster.KindJob:
			allocs = append(allocs, jobAllocs(snap, s.JobKey())...)
		}
	}
	slices.SortFunc(allocs, func(a, b *cluster.Alloc) int {
		return cmp.Or(
			cmp.Compare(failingFirst(a), failingFirst(b)),
			cmp.Compare(b.CreateIndex, a.CreateIndex),
			human.CompareNames(a.Name, b.Name),
			cmp.Compare(a.ID, b.ID),
		)
	})
	return slices.Compact(allocs)
}

// failingFirst is a sort key: lower for an allocation that has failed and has no replacement.
func failingFirst(a *cluster.Alloc) int {
	if _, failed := a.LastFailure(); failed && a.NextID == "" {
		return 0
	}
	return 1
}

// jobAllocs lists a job's allocations that are worth reading. For a job that only
// launches others, those are the ones that still run, and the latest launch's.
func jobAllocs(snap *cluster.Snapshot, key cluster.JobKey) []*cluster.Alloc {
	if job := snap.Job(key); job == nil || !job.IsParent() {
		return worthReading(snap.JobAllocs(key))
	}
	var allocs []*cluster.Alloc
	var latest *cluster.Job
	for _, child := range snap.Jobs() {
		if child.ParentID != key.ID || child.Namespace != key.Namespace {
			continue
		}
		for _, a := range snap.JobAllocs(child.Key()) {
			if !a.IsTerminal() {
				allocs = append(allocs, a)
			}
		}
		if latest == nil || child.CreateIndex > latest.CreateIndex {
			latest = child
		}
	}
	if latest == nil {
		return nil
	}
	return append(allocs, worthReading(snap.JobAllocs(latest.Key()))...)
}

// worthReading keeps the allocations that have not ended. One that has ended is
// kept if it is the newest of its name to have started, and either it failed or
// nothing runs any more. The allocations come by name, newest first.
func worthReading(allocs []*cluster.Alloc) []*cluster.Alloc {
	nothingRuns := !slices.ContainsFunc(allocs, (*cluster.Alloc).IsLive)
	var kept []*cluster.Alloc
	var lastStartedName string
	for _, a := range allocs {
		newestOfName := a.Name != lastStartedName
		keepIfEnded := newestOfName && (nothingRuns || a.ClientStatus == cluster.ClientFailed)
		if !a.IsTerminal() || keepIfEnded {
			kept = append(kept, a)
		}
		if a.IsTerminal() || a.IsLive() {
			lastStartedName = a.Name
		}
	}
	return kept
}

// tasks lists the tasks of an allocation to read.
func (c Choice) tasks(snap *cluster.Snapshot, a *cluster.Alloc) []string {
	names := snap.TaskNames(a)
	if c.AllTasks {
		return names
	}
	want := cmp.Or(c.Task, snap.MostRelevantTask(a))
	return slices.DeleteFunc(names, func(name string) bool { return name != want })
}

// label tells a task's lines from the others.
func (c Choice) label(snap *cluster.Snapshot, a *cluster.Alloc, task string) string {
	var parts []string
	_, single := c.SingleAlloc()
	if !single {
		name := a.ShownName()
		if len(c.Subjects) == 1 && c.Subjects[0].Kind == cluster.KindJob {
			name = strings.TrimPrefix(a.Name, a.JobID+".")
		}
		parts = append(parts, name, cluster.ShortID(a.ID))
	}
	taskIsUnclear := !single && c.Task == "" && len(a.Tasks) > 1 && !isOnlyMainTask(snap, a, task)
	if c.AllTasks || taskIsUnclear {
		parts = append(parts, task)
	}
	return cluster.Clean(strings.Join(parts, " "))
}

func isOnlyMainTask(snap *cluster.Snapshot, a *cluster.Alloc, task string) bool {
	spec, _ := snap.SpecOf(a)
	if spec == nil {
		return false
	}
	for _, t := range spec.Tasks {
		isMain := t.Role == cluster.RoleMain
		if isMain != (t.Name == task) {
			return false
		}
	}
	return true
}

// tailBytes is how much of each stream's past to load.
func (c Choice) tailBytes(streams int) int64 {
	budget := defaultTailBytes
	if c.FullHistory {
		budget = maxLogBytes
	}
	return int64(budget / min(max(streams, 1), MaxStreams))
}
