package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/nomad"
	"drover/theme"
	"drover/views"
)

// versionsPane lists a job's versions, over the diff of the selected one.
type versionsPane struct {
	job      cluster.JobKey
	versions []cluster.ComparedVersion // newest first
	cursor   int
	err      error

	read       backgroundRead[[]cluster.ComparedVersion]
	readIndex  uint64 // the job's ModifyIndex when the last read began
	readFailed time.Time

	revealsSecrets bool
	diff           drawnDocument // of the selected version
	diffCount      int           // rises whenever diff is drawn anew
}

// versionedJob is the job whose versions tell about the selected row. A periodic launch
// or a dispatched run has only one version, so for those it is the parent.
func (m *model) versionedJob() *cluster.Job {
	job := m.snap.Job(jobOf(m.snap, m.topPane().subject()))
	if job == nil || job.ParentID == "" {
		return job
	}
	if parent := m.snap.Job(cluster.JobKey{Namespace: job.Namespace, ID: job.ParentID}); parent != nil {
		return parent
	}
	return job
}

func (m *model) whyNoVersions() string {
	if m.topVersions() != nil {
		return "This is it. Press esc to go back."
	}
	return reasonUnless(m.versionedJob() != nil, "Only a job has versions, and this row belongs to none that Nomad has.")
}

func (m *model) openVersions() tea.Cmd {
	p := &versionsPane{job: m.versionedJob().Key()}
	m.pushPane(p)
	return p.load(m)
}

// load reads the versions from Nomad, or in the past from the moment's snapshot.
func (p *versionsPane) load(m *model) tea.Cmd {
	if m.past != nil {
		p.read.stop()
		p.show(recordedVersions(m.snap, p.job))
		return nil
	}
	p.readIndex = p.jobIndex(m)
	fetcher := m.fetcher
	job := p.job
	namesTokens := m.snap.Access.IsManagement
	return p.read.start(m, func(ctx context.Context) ([]cluster.ComparedVersion, error) {
		return fetcher.ComparedVersions(ctx, job, namesTokens)
	})
}

// jobIndex moves with each version, and when one is marked stable. It is 0 once the job has gone.
func (p *versionsPane) jobIndex(m *model) uint64 {
	job := m.snap.Job(p.job)
	if job == nil {
		return 0
	}
	if d := m.snap.LatestDeployment(p.job); d != nil && !d.IsActive() {
		return max(job.ModifyIndex, d.ModifyIndex)
	}
	return job.ModifyIndex
}

func recordedVersions(snap *cluster.Snapshot, job cluster.JobKey) []cluster.ComparedVersion {
	recorded := cluster.JobHistoryTable.Get(snap, job)
	if recorded == nil {
		return nil
	}
	var versions []cluster.ComparedVersion
	for _, v := range recorded.Versions {
		versions = append(versions, cluster.ComparedVersion{JobVersion: v, Diff: cluster.JobDiff{Masked: v.Changes, Revealed: v.Changes}})
	}
	return versions
}

// show keeps the cursor on the version that it was on.
func (p *versionsPane) show(versions []cluster.ComparedVersion) {
	selected := p.selected()
	p.versions = versions
	p.err = nil
	p.cursor = 0
	if selected != nil {
		p.cursor = max(slices.IndexFunc(versions, func(v cluster.ComparedVersion) bool { return v.Version == selected.Version }), 0)
	}
	p.drawDiff()
}

// selected is nil while there are no versions.
func (p *versionsPane) selected() *cluster.ComparedVersion {
	if len(p.versions) == 0 {
		return nil
	}
	return &p.versions[p.cursor]
}

func (p *versionsPane) drawDiff() {
	p.diff = nil
	p.diffCount++
	if v := p.selected(); v != nil {
		p.diff = views.Diff(v.Diff, p.revealsSecrets)
	}
}

func (p *versionsPane) update(m *model, msg tea.Msg) tea.Cmd {
	if _, ok := msg.(momentChangedMsg); ok {
		p.revealsSecrets = false
		if m.past == nil {
			p.show(nil) // what was recorded is not the present
		}
		return p.load(m)
	}
	if result, ok := p.read.finish(msg); ok && result.err != nil {
		p.err = result.err
		p.readFailed = m.clock()
	} else if ok {
		p.show(result.value)
	}
	if m.past != nil || p.read.isUnderWay() {
		return nil
	}
	mayRetry := p.err != nil && !nomad.IsGone(p.err) && m.clock().Sub(p.readFailed) >= lookupRetryInterval
	if mayRetry || p.jobIndex(m) != p.readIndex {
		return p.load(m)
	}
	return nil
}

func (p *versionsPane) move(_ *model, n int) {
	p.cursor = clampIndex(p.cursor+n, len(p.versions))
	p.drawDiff()
}

func (p *versionsPane) close()                   { p.read.stop() }
func (p *versionsPane) keyScope() keyScope       { return scopeVersions }
func (p *versionsPane) subject() cluster.Subject { return p.job.Subject() }
func (p *versionsPane) title() string            { return "versions of " + p.job.String() }

func (p *versionsPane) caption(m *model) views.Line {
	if len(p.versions) == 0 {
		return nil
	}
	position := views.Text(theme.Dim, fmt.Sprintf("%d of %d", p.cursor+1, len(p.versions)))
	return m.paneFrame().JoinWithDots(p.secretsCaption(), position)
}

func (p *versionsPane) secretsCaption() views.Line {
	if !p.revealsSecrets {
		return nil
	}
	return views.Text(theme.Warning|theme.Bold, "secrets shown")
}

// whyUnread is empty unless the last read failed.
func (p *versionsPane) whyUnread() string {
	switch {
	case p.err == nil:
		return ""
	case nomad.IsGone(p.err):
		return noLongerExists(p.subject())
	}
	return "Cannot read the versions: " + p.err.Error()
}

// whyEmpty says why there are no versions to show.
func (p *versionsPane) whyEmpty(f views.Frame) string {
	switch {
	case f.IsPast:
		return "Its versions were not recorded at " + f.Moment(f.Now) + ". History has them only while a job is in trouble, " +
			"and then only the names of the fields that changed."
	case p.err != nil:
		return p.whyUnread()
	}
	return "Reading the versions" + f.Theme.Ellipsis
}

func (p *versionsPane) view(_ *model, f views.Frame) []views.Line {
	if len(p.versions) == 0 {
		return f.EmptyListMessage(p.whyEmpty(f))
	}
	var head []views.Line
	if why := p.whyUnread(); why != "" {
		head = f.Notice(theme.Warning, why)
	}
	f = f.WithSize(f.Width, f.Height-len(head))
	return append(head, f.Versions(views.Versions{Job: p.job, All: p.versions, Selected: p.cursor, Diff: p.diff})...)
}
