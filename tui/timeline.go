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

const scopeTimeline scope = "In a timeline"

// timelinePane tells what happened to an allocation, a job or a node.
type timelinePane struct {
	pager
	of cluster.Subject
	// snap is the last snapshot that held the subject, so that a garbage
	// collection does not wipe the page while it is being read.
	snap   *cluster.Snapshot
	ctx    context.Context
	cancel context.CancelFunc

	background
	reading bool
	ticks   int
}

// background is what a timeline needs and the mirror may lack.
type background struct {
	spec       *cluster.Alloc // read by ID, and so with its own version's spec
	node       *cluster.Node  // with its events
	versions   []cluster.JobVersion
	versionsOf uint64 // the job's JobModifyIndex when they were read
	deeds      []actions.Deed
	deedsErr   error
}

type backgroundMsg struct {
	to *timelinePane
	of cluster.Subject
	background
}

// backgroundTicks is how many seconds lie between two looks at the audit log.
const backgroundTicks = 3

// inspect is enter on an allocation, and the way to any subject's timeline.
func (m *model) inspect(subject cluster.Subject) tea.Cmd {
	if subject = m.owner(subject); subject.ID == "" {
		m.warn("Only allocations, jobs and nodes have a timeline.")
		return nil
	}
	p := &timelinePane{pager: newPager(m, true), of: subject, snap: m.snap}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	m.push(p)
	return p.readBackground(m)
}

func (p *timelinePane) close()                   { p.cancel() }
func (p *timelinePane) scope() scope             { return scopeTimeline }
func (p *timelinePane) subject() cluster.Subject { return p.of }
func (p *timelinePane) title() string            { return "timeline of " + p.of.Name }

func (p *timelinePane) caption(m *model) views.Line { return p.state(m.frame()) }

func (p *timelinePane) alloc(*model) *cluster.Alloc { return p.snap.Alloc(p.of.ID) }

func (p *timelinePane) turnTo(m *model, a *cluster.Alloc) tea.Cmd {
	p.of, p.snap, p.following, p.current = a.Subject(), m.snap, true, noLine
	return p.readBackground(m)
}

func (p *timelinePane) isIn(snap *cluster.Snapshot) bool {
	if p.of.Kind == cluster.KindJob {
		return snap.Job(p.of.JobKey()) != nil || len(snap.JobAllocs(p.of.JobKey())) > 0
	}
	return snap.Alloc(p.of.ID) != nil || snap.Node(p.of.ID) != nil
}

func (p *timelinePane) update(m *model, msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case snapshotMsg:
		if p.isIn(m.snap) {
			p.snap = m.snap
		}
	case tickMsg:
		if p.ticks++; p.ticks%backgroundTicks == 0 && !p.reading && m.top() == pane(p) {
			return p.readBackground(m)
		}
	case backgroundMsg:
		if msg.to == p && msg.of == p.of {
			p.background, p.reading = msg.background, false
		}
	}
	return nil
}

// readBackground asks Nomad only for what neither the mirror nor an earlier
// call has. What it cannot read, the timeline says is missing.
func (p *timelinePane) readBackground(m *model) tea.Cmd {
	p.reading = true
	msg, story := backgroundMsg{p, p.of, p.background}, p.story()
	ctx, client, executor, snap := p.ctx, m.client, m.executor, p.snap
	return func() tea.Msg {
		msg.deeds, msg.deedsErr = executor.History()
		if story.Alloc != nil {
			if _, exact := snap.SpecOf(story.Alloc); !exact {
				msg.spec, _ = client.Alloc(ctx, story.Alloc.ID)
			}
		}
		if story.Node != nil && !story.Node.Detailed {
			msg.node, _ = client.Node(ctx, story.Node.ID)
		}
		if job := snap.Job(jobOf(snap, msg.of)); job != nil && job.JobModifyIndex != msg.versionsOf {
			if versions, err := client.JobVersions(ctx, job.Key()); err == nil {
				msg.versions, msg.versionsOf = versions, job.JobModifyIndex
			}
		}
		return msg
	}
}

func (p *timelinePane) story() views.Story {
	s := views.Story{Deeds: p.deeds, Versions: p.versions, Alloc: p.alloc(nil), Node: p.snap.Node(p.of.ID)}
	if p.of.Kind == cluster.KindJob {
		return views.Story{Deeds: p.deeds, Versions: p.versions, Job: p.of.JobKey()}
	}
	if s.Alloc != nil {
		if s.Node = p.snap.Node(s.Alloc.NodeID); p.spec != nil && p.spec.ID == s.Alloc.ID && p.spec.JobVersion == s.Alloc.JobVersion {
			whole := *s.Alloc
			whole.Spec, whole.Previous, whole.AllocModifyIndex = p.spec.Spec, p.spec.Previous, max(whole.AllocModifyIndex, p.spec.AllocModifyIndex)
			s.Alloc = &whole
		}
	}
	if s.Node != nil && !s.Node.Detailed && p.node != nil && p.node.ID == s.Node.ID && p.node.ModifyIndex >= s.Node.ModifyIndex {
		s.Node = p.node
	}
	return s
}

func (p *timelinePane) view(m *model, f views.Frame) []views.Line {
	var head []views.Line
	if !p.isIn(m.snap) {
		head = f.Notice(theme.Warning, "Nomad no longer has this "+string(p.of.Kind)+": it was purged or garbage-collected.")
	}
	if p.deedsErr != nil {
		head = append(head, f.Notice(theme.Warning, "drover's own actions are missing: "+p.deedsErr.Error())...)
	}
	f.Snap = p.snap
	story := p.story()
	text := f.Timeline(story)
	if summary := f.StoryHead(story); len(summary) > f.Height*3/5 {
		// Too many tasks to keep in view: they scroll with the rest.
		text = slices.Concat(views.Passages(summary), text)
	} else {
		head = append(head, summary...)
	}
	p.replace(passages(text))
	return p.draw(f, head, "Nomad has no record of anything that happened to it.")
}
