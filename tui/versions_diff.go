package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/views"
)

// diffPane gives the whole screen to the diff of the version that is selected in a list.
type diffPane struct {
	pager
	list      *versionsPane
	version   uint64
	diffCount int // the list's, when its diff was last taken
}

func (p *versionsPane) openDiff(m *model) tea.Cmd {
	m.pushPane(&diffPane{pager: newPager(m, false), list: p, version: p.selected().Version})
	return nil
}

func (d *diffPane) keyScope() keyScope             { return scopeVersions }
func (d *diffPane) subject() cluster.Subject       { return d.list.subject() }
func (d *diffPane) title() string                  { return fmt.Sprintf("v%d", d.version) }
func (d *diffPane) update(*model, tea.Msg) tea.Cmd { return nil }

// refresh follows the list, and gives way to it when that no longer has the version.
func (d *diffPane) refresh(m *model, _ bool) tea.Cmd {
	if v := d.list.selected(); v == nil || v.Version != d.version {
		m.popPane()
	} else if d.diffCount != d.list.diffCount {
		d.diffCount = d.list.diffCount
		d.replaceDocument(d.list.diff)
	}
	return nil
}

func (d *diffPane) caption(m *model) views.Line {
	f := m.paneFrame()
	return f.JoinWithDots(d.list.secretsCaption(), d.searchCaption(f))
}

func (d *diffPane) view(_ *model, f views.Frame) []views.Line {
	if d.list.selected() == nil {
		return f.EmptyListMessage(d.list.whyEmpty(f))
	}
	return d.draw(f, f.VersionSummary(d.list.versions, d.list.cursor), "This version has no diff.")
}
