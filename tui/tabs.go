package tui

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/rules"
	"drover/views"
)

const (
	tabAllocs = 1
	finished  = "finished"
)

func newTabs() []pane {
	return []pane{problemList(), allocList("Allocs", (*cluster.Snapshot).ScopedAllocs), nodeList(), jobList(), evalList(), eventList()}
}

func (m *model) switchTab(tab int) tea.Cmd {
	for len(m.stack) > 0 {
		m.pop()
	}
	m.tab = (tab + len(m.tabs)) % len(m.tabs)
	return nil
}

// inScope yields the rows in the operator's namespace.
func inScope[T any](snap *cluster.Snapshot, rows iter.Seq[T], namespace func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for row := range rows {
			if snap.InScope(namespace(row)) && !yield(row) {
				return
			}
		}
	}
}

// none explains an empty list: by what could not be read, or else as given.
func none(why string) func(*model, views.Frame) []views.Line {
	return func(m *model, f views.Frame) []views.Line {
		if gaps := m.snap.Incomplete(); len(gaps) > 0 {
			return f.Empty("Nothing to show, but drover has not seen " + strings.Join(gaps, "; ") + ".")
		}
		if m.snap.Scope != "" {
			return f.Empty(why + " Only namespace " + m.snap.Scope + " is shown: press n to change that.")
		}
		return f.Empty(why)
	}
}

func findingList(name string, gather func(world) []*rules.Finding) *list[*rules.Finding] {
	return &list[*rules.Finding]{
		name: name, listing: views.Problems(), hiddenAs: "hidden", detailShare: 58,
		gather:  func(w world) iter.Seq[*rules.Finding] { return slices.Values(gather(w)) },
		version: func(m *model) uint64 { return m.diagnosis.serial },
	}
}

func problemList() *list[*rules.Finding] {
	l := findingList("Problems", func(w world) []*rules.Finding { return slices.Concat(w.result.Findings, w.result.Hidden) })
	l.whyEmpty = func(m *model, f views.Frame) []views.Line {
		d := &m.diagnosis
		if gaps := m.snap.Incomplete(); len(gaps) > 0 {
			return f.Calm(d.counts, 0, gaps)
		}
		// The rows may lag behind the result, and the result behind the snapshot.
		if d.serial == 0 || len(d.result.Findings) > 0 || len(d.result.Incomplete) > 0 || d.namespace != m.snap.Scope {
			return f.Empty("Checking" + f.Theme.Ellipsis)
		}
		return f.Calm(d.counts, len(d.result.Hidden), nil)
	}
	l.trailer = func(m *model, f views.Frame) (lines []views.Line) {
		for _, change := range m.diagnosis.cleared {
			lines = append(lines, f.Cleared(change))
		}
		return lines
	}
	return l
}

func (m *model) openRelated() tea.Cmd {
	root := m.finding()
	l := findingList("Related to "+root.Title()+" "+root.Name(), func(w world) []*rules.Finding {
		for _, f := range slices.Concat(w.result.Findings, w.result.Hidden) {
			if f.ID == root.ID {
				return f.Related
			}
		}
		return nil
	})
	l.showHidden, l.hiddenAs = true, ""
	l.whyEmpty = none("They have cleared, or have another cause now. Press esc to go back.")
	m.push(l)
	return nil
}

func allocList(name string, allocs func(*cluster.Snapshot) iter.Seq[*cluster.Alloc]) *list[*cluster.Alloc] {
	return &list[*cluster.Alloc]{
		name: name, listing: views.Allocs(), hiddenAs: finished, detailShare: 43,
		whyEmpty: none("Nomad has no allocation here."),
		gather:   func(w world) iter.Seq[*cluster.Alloc] { return allocs(w.snap) },
		first:    func(w world, a *cluster.Alloc) bool { return a.Mismatch() || looping(a, w.now.Add(-2*time.Minute)) },
		heir: func(snap *cluster.Snapshot, a *cluster.Alloc) string {
			if next := snap.Successor(cmp.Or(snap.Alloc(a.ID), a)); next != nil {
				return next.ID
			}
			return ""
		},
	}
}

func allocsInScope(snap *cluster.Snapshot, allocs []*cluster.Alloc) iter.Seq[*cluster.Alloc] {
	return inScope(snap, slices.Values(allocs), func(a *cluster.Alloc) string { return a.Namespace })
}

// looping keeps an allocation that restarts again and again from jumping about
// the list, as its status flips between pending and running.
func looping(a *cluster.Alloc, since time.Time) bool {
	return a.Modified.After(since) && !a.Terminal() &&
		slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool { return t.Restarts >= 3 && t.LastRestart.After(since) })
}

// jobAllocs includes those of the jobs that a job has launched.
func jobAllocs(key cluster.JobKey) func(*cluster.Snapshot) iter.Seq[*cluster.Alloc] {
	return func(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] {
		allocs := slices.Clone(snap.JobAllocs(key))
		for _, j := range snap.Jobs() {
			if j.ParentID == key.ID && j.Namespace == key.Namespace {
				allocs = append(allocs, snap.JobAllocs(j.Key())...)
			}
		}
		return allocsInScope(snap, allocs)
	}
}

func nodeList() *list[*cluster.Node] {
	return &list[*cluster.Node]{
		name: "Nodes", listing: views.Nodes(), heir: noHeir[*cluster.Node], detailShare: 45,
		whyEmpty: none("No client has joined this cluster."),
		gather:   func(w world) iter.Seq[*cluster.Node] { return slices.Values(w.snap.Nodes()) },
		first:    func(_ world, n *cluster.Node) bool { return !n.Schedulable() },
	}
}

func jobList() *list[*cluster.Job] {
	return &list[*cluster.Job]{
		name: "Jobs", listing: views.Jobs(), heir: noHeir[*cluster.Job], hiddenAs: finished, detailShare: 40,
		whyEmpty: none("No job is registered."),
		gather: func(w world) iter.Seq[*cluster.Job] {
			return inScope(w.snap, slices.Values(w.snap.Jobs()), func(j *cluster.Job) string { return j.Namespace })
		},
		first: func(w world, j *cluster.Job) bool { return views.Short(w.snap, j) },
	}
}

func evalList() *list[*cluster.Eval] {
	return &list[*cluster.Eval]{
		name: "Evals", listing: views.Evals(), detailShare: 40,
		whyEmpty: none("Nomad has no evaluation on record. It forgets finished ones after a while."),
		gather: func(w world) iter.Seq[*cluster.Eval] {
			rows := inScope(w.snap, w.snap.Evals(), func(e *cluster.Eval) string { return e.Namespace })
			return slices.Values(slices.SortedFunc(rows, func(a, b *cluster.Eval) int {
				if a.CreateIndex != b.CreateIndex {
					return cmp.Compare(b.CreateIndex, a.CreateIndex)
				}
				return cmp.Compare(a.ID, b.ID)
			}))
		},
		first: func(_ world, e *cluster.Eval) bool { return e.Open() },
	}
}

func eventList() *list[*cluster.Event] {
	return &list[*cluster.Event]{
		name: "Events", listing: views.Events(), detailShare: 25, followsTop: true,
		whyEmpty: none("Nothing has changed since drover started."),
		version: func(m *model) uint64 {
			if events := m.snap.Events(); len(events) > 0 {
				return m.history.added + events[len(events)-1].Seq
			}
			return m.history.added
		},
		gather: func(w world) iter.Seq[*cluster.Event] {
			all := slices.Concat(w.snap.Events(), w.history)
			rows := inScope(w.snap, slices.Values(all), func(e *cluster.Event) string { return e.Subject.Namespace })
			return slices.Values(slices.SortedFunc(rows, func(a, b *cluster.Event) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Seq, a.Seq)) }))
		},
	}
}

// jobOf finds the job that a subject is, or belongs to.
func jobOf(snap *cluster.Snapshot, s cluster.Subject) (key cluster.JobKey) {
	switch s.Kind {
	case cluster.KindJob:
		return s.JobKey()
	case cluster.KindEval, cluster.KindDeployment:
		return cluster.JobKey{Namespace: s.Namespace, ID: s.Name}
	case cluster.KindAlloc:
		if a := snap.Alloc(s.ID); a != nil {
			return a.Job()
		}
	case cluster.KindService:
		if service := snap.Service(s.ID); service != nil {
			return service.Job()
		}
	case cluster.KindNode, cluster.KindCluster:
	}
	return key
}

// open goes in: from a node or a job to its allocations, from an allocation to
// its tasks, and from anything else to what it is about.
func (m *model) open() tea.Cmd {
	s := m.top().subject()
	job := jobOf(m.snap, s)
	switch top := m.top().(type) {
	case *list[*cluster.Node]:
		m.push(allocList("Allocs on "+s.Name, func(snap *cluster.Snapshot) iter.Seq[*cluster.Alloc] {
			return allocsInScope(snap, snap.NodeAllocs(s.ID))
		}))
		return nil
	case *list[*cluster.Job]:
		m.push(allocList("Allocs of "+job.String(), jobAllocs(job)))
		return nil
	case *list[*rules.Finding]:
		if f, _ := top.current(); s.Kind == cluster.KindCluster && f.Rule == rules.SchedulerBacklog {
			m.push(evalList())
			return nil
		}
	}
	switch {
	case s.Kind == cluster.KindAlloc:
		return m.inspect(s)
	case s.Kind == cluster.KindNode && m.snap.Node(s.ID) != nil:
		l := nodeList()
		l.seek = s.ID
		m.push(l)
	case m.snap.Job(job) != nil:
		l := jobList()
		l.seek, l.showHidden = l.listing.ID(m.snap.Job(job)), views.FinishedJob(m.snap, m.snap.Job(job))
		m.push(l)
	default:
		return m.openDetail()
	}
	return nil
}

func (m *model) openDetail() tea.Cmd {
	m.push(&detailPane{of: m.table(), was: m.top().subject()})
	return nil
}
