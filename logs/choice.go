package logs

import (
	"cmp"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
)

// Choice says whose logs to follow.
type Choice struct {
	// Subjects are allocations, jobs or nodes. Unless there is just one
	// allocation, their logs are merged and replacements join as they start.
	Subjects []cluster.Subject
	// Task is the task to read. If it is empty, each allocation's most telling
	// task is read, or with AllTasks every one.
	Task     string
	AllTasks bool
	Streams  []cluster.Stream
	// History loads as much of the past as the buffer holds.
	History bool
}

// Alone gives the ID of the one allocation chosen, unless the logs are merged.
func (c Choice) Alone() (id string, ok bool) {
	if len(c.Subjects) != 1 || c.Subjects[0].Kind != cluster.KindAlloc {
		return "", false
	}
	return c.Subjects[0].ID, true
}

// Allocs lists the allocations to read, those in trouble first and then the newest.
func (c Choice) Allocs(snap *cluster.Snapshot) []*cluster.Alloc {
	var list []*cluster.Alloc
	_, alone := c.Alone()
	for _, s := range c.Subjects {
		switch s.Kind {
		case cluster.KindAlloc:
			for a := snap.Alloc(s.ID); a != nil && !slices.Contains(list, a); a = snap.Successor(a) {
				if list = append(list, a); alone {
					break
				}
			}
		case cluster.KindNode:
			list = append(list, worthReading(snap.NodeAllocs(s.ID))...)
		default:
			list = append(list, jobLogs(snap, cluster.JobKey{Namespace: s.Namespace, ID: s.ID})...)
		}
	}
	calm := func(a *cluster.Alloc) int {
		if _, failed := a.LastFailure(); failed && a.Next == "" {
			return 0
		}
		return 1
	}
	slices.SortFunc(list, func(a, b *cluster.Alloc) int {
		return cmp.Or(calm(a)-calm(b), cmp.Compare(b.CreateIndex, a.CreateIndex), human.CompareNames(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return slices.Compact(list)
}

// jobLogs takes for a job that only launches others what they still run, and
// the latest launch.
func jobLogs(snap *cluster.Snapshot, key cluster.JobKey) (list []*cluster.Alloc) {
	if job := snap.Job(key); job == nil || !job.Parent() {
		return worthReading(snap.JobAllocs(key))
	}
	var latest *cluster.Job
	for _, child := range snap.Jobs() {
		if child.ParentID != key.ID || child.Namespace != key.Namespace {
			continue
		}
		list = append(list, slices.DeleteFunc(slices.Clone(snap.JobAllocs(child.Key())), (*cluster.Alloc).Terminal)...)
		if latest == nil || child.CreateIndex > latest.CreateIndex {
			latest = child
		}
	}
	if latest == nil {
		return nil
	}
	return append(list, worthReading(snap.JobAllocs(latest.Key()))...)
}

// worthReading keeps what runs, and of what is over only the last word: the
// newest of each name, if it failed or nothing runs any more.
func worthReading(allocs []*cluster.Alloc) (list []*cluster.Alloc) {
	over := !slices.ContainsFunc(allocs, (*cluster.Alloc).Live)
	var spoken string // the name of the last allocation that ever started
	for _, a := range allocs {
		if !a.Terminal() || a.Name != spoken && (over || a.Client == cluster.ClientFailed) {
			list = append(list, a)
		}
		if a.Terminal() || a.Live() {
			spoken = a.Name
		}
	}
	return list
}

// tasks lists the tasks of an allocation to read.
func (c Choice) tasks(snap *cluster.Snapshot, a *cluster.Alloc) []string {
	names := snap.TaskNames(a)
	if c.AllTasks {
		return names
	}
	want := cmp.Or(c.Task, snap.TellingTask(a))
	return slices.DeleteFunc(names, func(name string) bool { return name != want })
}

// label tells a task's lines from the others.
func (c Choice) label(snap *cluster.Snapshot, a *cluster.Alloc, task string) string {
	var parts []string
	_, alone := c.Alone()
	if !alone {
		name := a.Name
		if len(c.Subjects) == 1 && c.Subjects[0].Kind == cluster.KindJob {
			name = strings.TrimPrefix(name, a.JobID+".")
		}
		parts = append(parts, name, cluster.ShortID(a.ID))
	}
	if c.AllTasks || !alone && c.Task == "" && len(a.Tasks) > 1 && !soleMain(snap, a, task) {
		parts = append(parts, task)
	}
	return cluster.Clean(strings.Join(parts, " "))
}

func soleMain(snap *cluster.Snapshot, a *cluster.Alloc, task string) bool {
	spec, _ := snap.SpecOf(a)
	return spec != nil && !slices.ContainsFunc(spec.Tasks, func(t cluster.TaskSpec) bool { return (t.Role == cluster.RoleMain) != (t.Name == task) })
}

// tail is how many bytes of each stream's past to load.
func (c Choice) tail(streams int) int64 {
	budget := 256 << 10
	if c.History {
		budget = maxLogBytes
	}
	return int64(budget / min(max(streams, 1), MaxStreams))
}
