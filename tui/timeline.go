package tui

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/theme"
	"drover/views"
)

const scopeTimeline keyScope = "In a timeline"

// timelineFetchTicks is how many seconds lie between two looks at the audit log.
const timelineFetchTicks = 3

// timelinePane tells what happened to an allocation, a job or a node.
type timelinePane struct {
	pager
	object cluster.Subject
	// snap is the last snapshot that held the object, so that a garbage
	// collection does not wipe the page while it is being read.
	snap   *cluster.Snapshot
	ctx    context.Context
	cancel context.CancelFunc

	fetched  timelineDetails
	fetching bool
	ticks    int
}

// timelineDetails are what a timeline needs and the mirror may lack.
type timelineDetails struct {
	alloc         *cluster.Alloc // read by ID, and so with its own version's spec
	node          *cluster.Node  // with its events
	versions      []cluster.JobVersion
	versionsIndex uint64 // the job's JobModifyIndex when they were read
	auditRecords  []actions.AuditRecord
	auditErr      error
}

type timelineDetailsMsg struct {
	pane     *timelinePane
	object   cluster.Subject
	momentID uint64
	details  timelineDetails
}

func (m *model) openTimeline() tea.Cmd {
	object := m.allocNodeOrJob(m.topPane().subject())
	if object.ID == "" {
		m.showWarning("Only allocations, jobs and nodes have a timeline.")
		return nil
	}
	p := &timelinePane{pager: newPager(m, true), object: object, snap: m.snap}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	m.pushPane(p)
	return p.fetchDetails(m)
}

func (p *timelinePane) close()                   { p.cancel() }
func (p *timelinePane) keyScope() keyScope       { return scopeTimeline }
func (p *timelinePane) subject() cluster.Subject { return p.object }
func (p *timelinePane) title() string            { return "timeline of " + p.object.ShownName() }

func (p *timelinePane) caption(m *model) views.Line { return p.searchCaption(m.paneFrame()) }

func (p *timelinePane) alloc(*model) *cluster.Alloc { return p.snap.Alloc(p.object.ID) }

func (p *timelinePane) switchToAlloc(m *model, a *cluster.Alloc) tea.Cmd {
	p.object = a.Subject()
	p.snap = m.snap
	p.followEnd()
	return p.fetchDetails(m)
}

func (p *timelinePane) objectExistsIn(snap *cluster.Snapshot) bool {
	if p.object.Kind == cluster.KindJob {
		job := p.object.JobKey()
		return snap.Job(job) != nil || len(snap.JobAllocs(job)) > 0
	}
	return snap.Alloc(p.object.ID) != nil || snap.Node(p.object.ID) != nil
}

func (p *timelinePane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case snapshotMsg:
		if p.objectExistsIn(m.snap) {
			p.snap = m.snap
		}
	case momentChangedMsg:
		if p.objectExistsIn(m.snap) {
			p.snap = m.snap
		}
		p.fetched = timelineDetails{auditRecords: p.fetched.auditRecords}
		return p.fetchDetails(m)
	case tickMsg:
		p.ticks++
		if p.ticks%timelineFetchTicks == 0 && !p.fetching && m.topPane() == pane(p) {
			return p.fetchDetails(m)
		}
	case timelineDetailsMsg:
		if msg.pane == p && msg.object == p.object && msg.momentID == m.momentID {
			p.fetched = msg.details
			p.fetching = false
		}
	}
	return nil
}

// fetchDetails asks Nomad only for what neither the mirror nor an earlier call
// has. What it cannot read, the timeline says is missing. For the past it asks Nomad nothing.
func (p *timelinePane) fetchDetails(m *model) tea.Cmd {
	p.fetching = true
	known := p.timelineInput()
	details := p.fetched
	object := p.object
	snap := p.snap
	fetcher := m.fetcher
	executor := m.executor
	momentID := m.momentID
	isPast := m.past != nil
	return func() tea.Msg {
		details.auditRecords, details.auditErr = executor.History()
		if isPast {
			if recorded := cluster.JobHistoryTable.Get(snap, jobOf(snap, object)); recorded != nil {
				details.versions = recorded.Versions
			}
			return timelineDetailsMsg{pane: p, object: object, momentID: momentID, details: details}
		}
		if known.Alloc != nil {
			if _, exact := snap.SpecOf(known.Alloc); !exact {
				details.alloc, _ = fetcher.Alloc(p.ctx, known.Alloc.ID)
			}
		}
		if known.Node != nil && !known.Node.HasDetails {
			details.node, _ = fetcher.Node(p.ctx, known.Node.ID)
		}
		if job := snap.Job(jobOf(snap, object)); job != nil && job.JobModifyIndex != details.versionsIndex {
			if versions, err := fetcher.JobVersions(p.ctx, job.Key()); err == nil {
				details.versions = versions
				details.versionsIndex = job.JobModifyIndex
			}
		}
		return timelineDetailsMsg{pane: p, object: object, momentID: momentID, details: details}
	}
}

// timelineInput joins the snapshot's records with what has been fetched.
func (p *timelinePane) timelineInput() views.TimelineSource {
	input := views.TimelineSource{AuditRecords: p.fetched.auditRecords, Versions: p.fetched.versions}
	if p.object.Kind == cluster.KindJob {
		input.Job = p.object.JobKey()
		return input
	}
	nodeID := p.object.ID
	if a := p.snap.Alloc(p.object.ID); a != nil {
		input.Alloc = p.fetched.completeAlloc(a)
		nodeID = a.NodeID
	}
	if n := p.snap.Node(nodeID); n != nil {
		input.Node = p.fetched.completeNode(n)
	}
	return input
}

// completeAlloc adds to the mirror's record what only a read by ID gives.
func (d timelineDetails) completeAlloc(a *cluster.Alloc) *cluster.Alloc {
	if d.alloc == nil || d.alloc.ID != a.ID || d.alloc.JobVersion != a.JobVersion {
		return a
	}
	complete := *a
	complete.Spec = d.alloc.Spec
	complete.PreviousID = d.alloc.PreviousID
	complete.AllocModifyIndex = max(a.AllocModifyIndex, d.alloc.AllocModifyIndex)
	return &complete
}

// completeNode prefers the fetched node while the mirror's lacks its details.
func (d timelineDetails) completeNode(n *cluster.Node) *cluster.Node {
	if n.HasDetails || d.node == nil || d.node.ID != n.ID || d.node.ModifyIndex < n.ModifyIndex {
		return n
	}
	return d.node
}

func (p *timelinePane) view(m *model, f views.Frame) []views.Line {
	if f.IsPast && !p.objectExistsIn(m.snap) {
		return f.EmptyListMessage("Nomad did not have this " + string(p.object.Kind) + " at " + f.Moment(f.Now) + ".")
	}
	var head []views.Line
	if !p.objectExistsIn(m.snap) {
		head = f.Notice(theme.Warning, noLongerExists(p.object))
	}
	if err := p.fetched.auditErr; err != nil {
		head = append(head, f.Notice(theme.Warning, "drover's own actions are missing: "+err.Error())...)
	}
	f.Snap = p.snap
	input := p.timelineInput()
	if f.IsPast && input.Job.ID != "" && len(input.Versions) == 0 {
		head = append(head, f.Notice(theme.Dim, "This job's versions are not recorded.")...)
	}
	text := f.Timeline(input)
	summary := f.TimelineHeader(input)
	if len(summary) > f.Height*3/5 {
		// Too many tasks to keep in view: they scroll with the rest.
		text = slices.Concat(views.PagerLines(summary), text)
	} else {
		head = append(head, summary...)
	}
	p.replaceDocument(drawnDocument(text))
	return p.draw(f, head, "Nomad has no record of anything that happened to it.")
}
