package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

const scopeClusters keyScope = "In the list of clusters"

// startWarningShownFor is long, since the warning says that this may not be the cluster meant.
const startWarningShownFor = time.Minute

// clustersPane is the switcher. The other clusters are watched only while it is open.
type clustersPane struct {
	list     views.ClusterList
	selected views.ClusterID
	lists    <-chan views.ClusterList
	ctx      context.Context
	cancel   context.CancelFunc
}

type clustersMsg struct {
	pane *clustersPane
	list views.ClusterList
}

func switcherKey() binding {
	return binding{
		keys: keys("c"), footerLabel: "clusters", help: "List the clusters and regions, each with its worst finding, and switch",
		run: (*model).openClusters, whyDisabled: (*model).whyNoClusters,
		isRelevant: func(m *model) bool { return m.hasOtherClusters && len(m.openPanes) == 0 },
	}
}

func clusterKeys() []binding {
	return []binding{
		{
			keys: keys("enter"), footerLabel: "switch", help: "Switch to it, with a fresh screen",
			run: onTopPane((*clustersPane).switchToSelected),
		},
		{keys: keys("c"), help: "Close the list", run: (*model).goBack},
	}
}

func (m *model) setClusters(opts Options) {
	m.clusterLabel = opts.Cluster
	m.clusters = opts.Clusters
	m.hasOtherClusters = opts.Clusters != nil && len(opts.Clusters.List().Rows) > 1
	if opts.Warning != "" {
		m.showWarning(opts.Warning)
		m.messageUntil = m.clock().Add(startWarningShownFor)
	}
}

func (m *model) whyNoClusters() string {
	return reasonUnless(m.clusters != nil, "A replay shows one cluster. Start it with -cluster for another.")
}

func (m *model) openClusters() tea.Cmd {
	// One that is open already would watch everything a second time.
	for slices.ContainsFunc(m.openPanes, isClustersPane) {
		m.popPane()
	}
	p := &clustersPane{list: m.clusters.List()}
	for i := range p.list.Rows {
		if p.list.Rows[i].IsCurrent {
			p.selected = p.list.Rows[i].ID
		}
	}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	p.lists = m.clusters.Watch(p.ctx)
	m.pushPane(p)
	return p.awaitList
}

func isClustersPane(p pane) bool {
	_, ok := p.(*clustersPane)
	return ok
}

func (p *clustersPane) awaitList() tea.Msg {
	select {
	case list := <-p.lists:
		return clustersMsg{pane: p, list: list}
	case <-p.ctx.Done():
		return nil
	}
}

func (p *clustersPane) keyScope() keyScope       { return scopeClusters }
func (p *clustersPane) title() string            { return "Clusters" }
func (p *clustersPane) subject() cluster.Subject { return cluster.Subject{} }
func (p *clustersPane) close()                   { p.cancel() }

func (p *clustersPane) update(_ *model, msg tea.Msg) tea.Cmd {
	if msg, ok := msg.(clustersMsg); ok && msg.pane == p {
		p.list = msg.list
		return p.awaitList
	}
	return nil
}

// cursor follows the selected ID, since regions arrive between the rows.
func (p *clustersPane) cursor() int {
	return max(slices.IndexFunc(p.list.Rows, func(row views.ClusterRow) bool { return row.ID == p.selected }), 0)
}

func (p *clustersPane) move(_ *model, n int) {
	p.selected = p.list.Rows[clampIndex(p.cursor()+n, len(p.list.Rows))].ID
}

func (p *clustersPane) view(m *model, f views.Frame) []views.Line {
	for i := range p.list.Rows {
		if p.list.Rows[i].IsCurrent {
			p.list.Rows[i].Health = m.ownHealth()
		}
	}
	return f.Clusters(p.list, p.cursor())
}

// ownHealth is about the present, whichever moment is on screen.
func (m *model) ownHealth() views.ClusterHealth {
	d := &m.live.diagnosis
	isJudged := d.hasLoaded && !d.hasPendingReads && d.namespace == m.live.snap.Scope
	if !isJudged && m.live.snap.Connection.IsCurrent() {
		return views.ClusterHealth{}
	}
	return views.HealthOf(m.live.snap, d.result)
}

func (p *clustersPane) switchToSelected(m *model) tea.Cmd {
	row := &p.list.Rows[p.cursor()]
	if row.IsCurrent {
		return m.goBack()
	}
	return m.switchTo(row)
}

// switchTo ends this dashboard, and Run names the cluster for the next.
func (m *model) switchTo(row *views.ClusterRow) tea.Cmd {
	switch {
	case len(m.runs.unfinished()) > 0:
		m.showWarning("An action is running on this cluster. Wait until it ends, or stop it with p and then S.")
		return nil
	case row.Health.IsUnreachable:
		m.showWarning("Cannot switch to " + row.Title() + ": " + row.Health.Text)
		return nil
	}
	m.nextCluster.Store(new(row.ID))
	return tea.Quit
}

// isSwitching means that any further key was meant for another cluster.
func (m *model) isSwitching() bool { return m.nextCluster.Load() != nil }
