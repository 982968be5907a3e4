package tui

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
)

const scopeVersions keyScope = "In a job's versions"

// unmaskKey reveals what a diff masks, in a job's versions and in a plan.
const unmaskKey = "u"

func openVersionsKey() binding {
	return binding{
		keys: keys("V"), footerLabel: "versions", isOnDivider: true,
		help: "Show its job's versions, and what each changed",
		run:  (*model).openVersions, whyDisabled: (*model).whyNoVersions,
	}
}

func versionKeys() []binding {
	return []binding{
		{
			keys: keys("enter"), footerLabel: "diff", help: "Show the whole diff, to scroll and search",
			run: onVersions((*versionsPane).openDiff), whyDisabled: onVersions((*versionsPane).whyNoDiff),
		},
		{
			keys: keys(unmaskKey), footerLabel: "unmask", help: "Reveal templates and credentials, or mask them again",
			run: onVersions((*versionsPane).toggleSecrets), whyDisabled: onVersions((*versionsPane).whyNoSecrets),
		},
		{
			keys: keys("r"), footerLabel: "revert to it", changesCluster: true,
			help: "Open the plan to revert to the selected version",
			run:  onVersions((*versionsPane).openRevert), whyDisabled: onVersions((*versionsPane).whyNoRevert),
		},
	}
}

// topVersions is the versions pane that is on top, or whose diff is. It is nil if there is none.
func (m *model) topVersions() *versionsPane {
	switch top := m.topPane().(type) {
	case *versionsPane:
		return top
	case *diffPane:
		return top.list
	}
	return nil
}

// onVersions is onTopPane for the keys that the list of versions shares with its diff.
func onVersions[R any](method func(p *versionsPane, m *model) R) func(*model) R {
	return func(m *model) (result R) {
		if p := m.topVersions(); p != nil {
			result = method(p, m)
		}
		return result
	}
}

func (p *versionsPane) whyNoDiff(m *model) string {
	if m.topPane() != pane(p) {
		return "This is it. Press esc to go back."
	}
	return reasonUnless(len(p.diff) > 0, "This version has no diff.")
}

func (p *versionsPane) whyNoSecrets(m *model) string {
	if m.past != nil {
		return "History holds no secrets, so there is nothing to reveal."
	}
	v := p.selected()
	return reasonUnless(p.revealsSecrets || v != nil && v.Diff.HasSecrets(), "Nothing in this diff is masked.")
}

func (p *versionsPane) toggleSecrets(*model) tea.Cmd {
	p.revealsSecrets = !p.revealsSecrets
	p.drawDiff()
	return nil
}

func (p *versionsPane) whyNoRevert(*model) string {
	switch {
	case p.selected() == nil:
		return "No version is selected."
	case p.cursor == 0:
		return fmt.Sprintf("The job is at version %d already. Select the version to go back to.", p.selected().Version)
	}
	return ""
}

func (p *versionsPane) openRevert(m *model) tea.Cmd {
	return m.openPlan(actions.Revert{Job: p.job, Version: new(p.selected().Version), From: new(p.versions[0].Version)})
}
