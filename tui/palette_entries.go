package tui

import (
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
	"drover/human"
	"drover/views"
)

// The kinds of entry, besides the kinds of object.
const (
	viewEntry   = "view"
	actionEntry = "action"
	keyEntry    = "key"
)

// paletteEntries lists what can be chosen now, and then what cannot.
func (m *model) paletteEntries() []*paletteEntry {
	entries := slices.Concat(m.viewEntries(), m.actionEntries(), m.keyEntries())
	for _, e := range entries {
		e.words = paletteWords[e.Name]
	}
	entries = slices.Concat(entries, m.clusterEntries(), m.jobEntries(), m.nodeEntries())
	isOff := func(e *paletteEntry) bool { return e.WhyOff != "" }
	isOn := func(e *paletteEntry) bool { return e.WhyOff == "" }
	return slices.Concat(slices.DeleteFunc(slices.Clone(entries), isOff), slices.DeleteFunc(entries, isOn))
}

// viewEntries has each tab, and then each order by usage.
func (m *model) viewEntries() []*paletteEntry {
	var tabs, byUsage []*paletteEntry
	for i, t := range m.tabs {
		tabs = append(tabs, &paletteEntry{
			PaletteEntry: views.PaletteEntry{Kind: viewEntry, Name: t.pane.title(), Key: strconv.Itoa(i + 1), Description: t.summary},
			onChoose:     func() tea.Cmd { return m.switchTab(i) },
		})
		l, isList := t.pane.(listPane)
		if !isList {
			continue
		}
		for _, title := range l.usageColumns() {
			byUsage = append(byUsage, m.usageOrderEntry(i, l, title))
		}
	}
	return append(tabs, byUsage...)
}

func (m *model) usageOrderEntry(tabIndex int, l listPane, columnTitle string) *paletteEntry {
	choices := l.sortChoices()
	i := slices.IndexFunc(choices, func(c views.SortChoice) bool { return c.ColumnTitle == columnTitle })
	return &paletteEntry{
		PaletteEntry: views.PaletteEntry{
			Kind: viewEntry, Name: l.title() + " by " + choices[i].Name, Description: "The largest first",
			WhyOff: reasonUnless(m.past == nil, "Usage is not recorded."),
		},
		onChoose: func() tea.Cmd {
			l.setSortOrder(views.SortOrder{ColumnTitle: columnTitle})
			return m.switchTab(tabIndex)
		},
	}
}

// actionEntries has what the actions menu has.
func (m *model) actionEntries() []*paletteEntry {
	selection := m.actionSelection()
	fix := m.bindingEntry(actionEntry, scopeAction, openPlanKey(fixKey, (*model).fixRequest))
	fix.Target = describeRows(selection.Rows)
	entries := []*paletteEntry{fix}
	for _, action := range actions.All() {
		key := actions.Key{Name: actionMenuKey().keys[0], Help: action.Menu}
		if action.Key != nil {
			key = *action.Key
		} else if action.Menu == "" {
			continue
		}
		key.Label = strings.TrimSuffix(action.Name, "-deployment")
		makeRequest := func(m *model) (actions.Request, string) { return action.FromSelection(m.actionSelection()) }
		entry := m.bindingEntry(actionEntry, scopeAction, openPlanKey(key, makeRequest))
		entry.Target = describeTarget(action, selection)
		entries = append(entries, entry)
	}
	return entries
}

// describeTarget names the selected rows, or their job for an action that works on that.
func describeTarget(action *actions.Action, s actions.Selection) string {
	worksOnJobs := action.Menu != "" || action.Targets.Takes(cluster.KindJob)
	if worksOnJobs && len(s.Rows) == 1 && s.Job.ID != "" && !action.Targets.Takes(s.Rows[0].Kind) {
		return describeRows([]cluster.Subject{s.Job.Subject()})
	}
	return describeRows(s.Rows)
}

func describeRows(rows []cluster.Subject) string {
	row := rows[0]
	name := row.QualifiedName()
	switch {
	case len(rows) > 1:
		return human.Count(len(rows), "marked row")
	case row.Kind == "" || row.Kind == cluster.KindCluster:
		return ""
	case row.Kind == cluster.KindAlloc:
		return name + " " + cluster.ShortID(row.ID)
	}
	return string(row.Kind) + " " + name
}

// keyEntries has every key that no other entry stands for.
func (m *model) keyEntries() []*paletteEntry {
	var entries []*paletteEntry
	hasOwnEntries := []string{tabKeys()[0].help, paletteKey().help}
	for _, section := range m.keyTable {
		for _, b := range section.bindings {
			if section.keyScope == scopeAction || slices.Contains(hasOwnEntries, b.help) {
				continue
			}
			entry := m.bindingEntry(keyEntry, section.keyScope, b)
			if rows := m.targets(); section.keyScope == scopeSubject && rows[0] == m.topPane().subject() && len(rows) == 1 {
				entry.Target = describeRows(rows)
			}
			// A key of several scopes is listed once.
			i := slices.IndexFunc(entries, func(e *paletteEntry) bool { return e.Name == entry.Name && e.Description == entry.Description })
			if i < 0 {
				entries = append(entries, entry)
			} else if entry.WhyOff == "" {
				entries[i] = entry
			}
		}
	}
	return entries
}

// bindingEntry does what a key would have done in place of the palette's own.
func (m *model) bindingEntry(kind string, scope keyScope, b binding) *paletteEntry {
	entry := views.PaletteEntry{Kind: kind, Name: bindingName(b), Key: m.workingKey(b, scope), Description: b.help}
	if strings.EqualFold(entry.Name, b.help) {
		entry.Description = ""
	}
	isOfOtherPane := false
	switch {
	case slices.Contains(m.activeKeyScopes(), scope):
		entry.WhyOff = m.whyDisabled(b)
	case scope == scopeAction || scope == scopeSubject:
		entry.WhyOff = "No row is selected."
	default:
		entry.WhyOff = "It works only " + lowerFirst(string(scope)) + "."
		isOfOtherPane = true
	}
	selection := m.currentSelection()
	onChoose := func() tea.Cmd {
		// Rows that were being built as the palette opened may have moved the cursor since.
		if scope != scopeEverywhere && scope != scopeTime && !selection.equal(m.currentSelection()) {
			m.showWarning("Nothing was done: " + selection.row.ShownName() + " is no longer the selected row.")
			return nil
		}
		m.pressedKey = b.keys[0]
		return m.runBinding(b)
	}
	return &paletteEntry{PaletteEntry: entry, isOfOtherPane: isOfOtherPane, onChoose: onChoose}
}

// workingKey is the first of a binding's keys to which no inner scope gives another meaning now.
func (m *model) workingKey(b binding, scope keyScope) string {
	active := m.activeKeyScopes()
	inner := active[:max(slices.Index(active, scope), 0)]
	free := slices.Clone(b.keys)
	for _, section := range m.keyTable {
		if !slices.Contains(inner, section.keyScope) {
			continue
		}
		for _, other := range section.bindings {
			free = slices.DeleteFunc(free, func(key string) bool { return slices.Contains(other.keys, key) })
		}
	}
	if len(free) == 0 {
		return ""
	}
	return free[0]
}

// bindingName is a key's word in the footer, or else the start of its help.
func bindingName(b binding) string {
	if b.footerLabel != "" {
		return b.footerLabel
	}
	name := b.help
	for _, separator := range []string{". ", ", ", "; "} {
		name, _, _ = strings.Cut(name, separator)
	}
	// One word before a colon, as in "Drain: stop everything now", is only a heading.
	if start, _, _ := strings.Cut(name, ": "); strings.Contains(start, " ") {
		name = start
	}
	return lowerFirst(name)
}

func lowerFirst(asciiText string) string { return strings.ToLower(asciiText[:1]) + asciiText[1:] }

// jobEntries leaves out the launches that have finished, which are under their parents.
func (m *model) jobEntries() []*paletteEntry {
	var entries []*paletteEntry
	for _, j := range m.snap.Jobs() {
		if m.snap.InScope(j.Namespace) && (j.ParentID == "" || j.Status != cluster.JobDead) {
			entries = append(entries, m.objectEntry(j.Key().Subject(), string(j.Type)+", "+string(j.Status)))
		}
	}
	return entries
}

func (m *model) nodeEntries() []*paletteEntry {
	var entries []*paletteEntry
	for _, n := range m.snap.Nodes() {
		entries = append(entries, m.objectEntry(n.Subject(), cluster.ShortID(n.ID)+", "+n.Datacenter+", "+string(n.Status)))
	}
	return entries
}

// objectEntry goes to the row of a job or a node.
func (m *model) objectEntry(subject cluster.Subject, description string) *paletteEntry {
	name := subject.QualifiedName()
	onChoose := func() tea.Cmd {
		if m.snap.Node(subject.ID) == nil && m.snap.Job(jobOf(m.snap, subject)) == nil {
			m.showWarning(noLongerExists(subject))
			return nil
		}
		return m.openSubject(subject)
	}
	return &paletteEntry{
		PaletteEntry: views.PaletteEntry{Kind: string(subject.Kind), Name: name, Description: description},
		subject:      subject,
		onChoose:     onChoose,
	}
}

// clusterEntries has the other clusters, and the regions that the switcher has found.
func (m *model) clusterEntries() []*paletteEntry {
	if m.clusters == nil {
		return nil
	}
	var entries []*paletteEntry
	for _, row := range m.clusters.List().Rows {
		if row.IsCurrent {
			continue
		}
		entries = append(entries, &paletteEntry{
			PaletteEntry: views.PaletteEntry{Kind: string(cluster.KindCluster), Name: row.Title(), Description: "Switch to " + row.Address},
			onChoose:     func() tea.Cmd { return m.switchTo(&row) },
		})
	}
	return entries
}
