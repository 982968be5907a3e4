package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
)

// Allocs is a list of allocations that can be filtered.
type Allocs []*api.AllocationListStub

// Where keeps those for which keep is true.
func (l Allocs) Where(keep func(*api.AllocationListStub) bool) Allocs {
	return slices.DeleteFunc(slices.Clone(l), func(a *api.AllocationListStub) bool { return !keep(a) })
}

// WithStatus keeps those with a desired and a client status. "" matches any.
func (l Allocs) WithStatus(desired, client string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool {
		return (desired == "" || a.DesiredStatus == desired) && (client == "" || a.ClientStatus == client)
	})
}

// Running keeps those that run and are meant to.
func (l Allocs) Running() Allocs { return l.WithStatus("run", "running") }

// OnNode keeps those on a client.
func (l Allocs) OnNode(node string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool { return a.NodeName == node })
}

// WithEvent keeps those in which a task has had an event of a type such as "Killing".
func (l Allocs) WithEvent(eventType string) Allocs {
	return l.Where(func(a *api.AllocationListStub) bool {
		for _, task := range a.TaskStates {
			if slices.ContainsFunc(task.Events, func(e *api.TaskEvent) bool { return e.Type == eventType }) {
				return true
			}
		}
		return false
	})
}

func (l Allocs) String() string {
	lines := make([]string, len(l))
	for i, a := range l {
		lines[i] = fmt.Sprintf("%.8s %s v%d on %s: %s/%s",
			a.ID, a.Name, a.JobVersion, a.NodeName, a.DesiredStatus, a.ClientStatus)
	}
	return "[" + strings.Join(lines, "; ") + "]"
}
