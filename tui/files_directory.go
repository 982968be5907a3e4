package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/human"
	"drover/search"
	"drover/theme"
	"drover/views"
)

const scopeDirectory keyScope = "In a directory"

// directoryPane lists one directory of an allocation. Each directory below it gets a
// pane of its own, so that esc goes up.
type directoryPane struct {
	alloc *cluster.Alloc
	path  string // empty for the allocation's own directory

	read    backgroundRead[directoryContent]
	content *directoryContent // nil until it has been read
	err     error

	searchText string
	words      search.TextQuery
	rows       []views.FileRow // those that match
	cursor     int
	firstShown int
}

type directoryContent struct {
	list cluster.FileList
	rows []views.FileRow // in order
}

func directoryKeys() []binding {
	return []binding{
		{
			keys: keys("enter", "right"), footerLabel: "open", help: "Open the directory or the file",
			run: onTopPane((*directoryPane).openSelected),
			whyDisabled: onTopPane(func(p *directoryPane, _ *model) string {
				return reasonUnless(len(p.rows) > 0, "No file is selected.")
			}),
		},
		{keys: keys("left", "backspace"), help: "Go up, as esc does", run: (*model).goBack},
		{keys: keys("/"), footerLabel: "search", help: "Show only the names that match", run: onTopPane((*directoryPane).promptSearch)},
		{keys: keys("r"), footerLabel: "reload", help: "Read it again", run: onTopPane((*directoryPane).load)},
	}
}

func (m *model) openDirectory(a *cluster.Alloc, path string) tea.Cmd {
	p := &directoryPane{alloc: a, path: path}
	m.pushPane(p)
	return p.load(m)
}

func (p *directoryPane) load(m *model) tea.Cmd {
	p.err = nil
	fetcher := m.fetcher
	a := p.alloc
	path := p.path
	return p.read.start(m, func(ctx context.Context) (directoryContent, error) {
		return readDirectory(ctx, fetcher, a, path)
	})
}

// readDirectory puts the rendered templates first in the allocation's own directory,
// and then directories before files.
func readDirectory(ctx context.Context, fetcher Fetcher, a *cluster.Alloc, path string) (directoryContent, error) {
	list, err := fetcher.ListFiles(ctx, a, path)
	if err != nil {
		return directoryContent{}, err
	}
	content := directoryContent{list: list}
	if path == "" {
		// Without these rows, the same files are found by their directories.
		templates, _ := fetcher.TemplateFiles(ctx, a)
		content.rows = templateRows(templates)
	}
	rank := func(file cluster.File) int {
		if file.Kind == cluster.Directory {
			return 0
		}
		return 1
	}
	slices.SortFunc(list.Files, func(a, b cluster.File) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), human.CompareNames(a.Path, b.Path))
	})
	for _, file := range list.Files {
		content.rows = append(content.rows, views.FileRow{File: file})
	}
	return content, nil
}

// templateRows puts the templates that Nomad will not give after those that can be read.
func templateRows(templates []cluster.File) []views.FileRow {
	var readable, secret []views.FileRow
	for _, file := range templates {
		row := views.FileRow{File: file, IsTemplate: true}
		if row.IsSecret() {
			secret = append(secret, row)
		} else {
			readable = append(readable, row)
		}
	}
	return append(readable, secret...)
}

func (p *directoryPane) update(_ *model, msg tea.Msg) tea.Cmd {
	result, ok := p.read.finish(msg)
	if !ok {
		return nil
	}
	p.err = result.err
	p.content = nil
	if p.err == nil {
		p.content = &result.value
	}
	p.setSearch(p.searchText)
	return nil
}

// setSearch keeps the cursor on its file, if that still matches.
func (p *directoryPane) setSearch(text string) tea.Cmd {
	var selectedPath string
	if len(p.rows) > 0 {
		selectedPath = p.rows[p.cursor].Path
	}
	p.searchText = text
	p.words = search.ParseTextQuery(text)
	p.rows = nil
	if p.content != nil {
		p.rows = slices.DeleteFunc(slices.Clone(p.content.rows), func(row views.FileRow) bool { return !p.words.Matches("", row.Name()) })
	}
	p.cursor = max(slices.IndexFunc(p.rows, func(row views.FileRow) bool { return row.Path == selectedPath }), 0)
	return nil
}

func (p *directoryPane) promptSearch(m *model) tea.Cmd {
	clearSearch := func() tea.Cmd { return p.setSearch("") }
	m.openPrompt(prompt{label: "/", hint: textSearchHint, onChange: p.setSearch, onCancel: clearSearch}, p.searchText)
	return nil
}

func (p *directoryPane) undo(*model) bool {
	hadSearch := p.searchText != ""
	p.setSearch("")
	return hadSearch
}

func (p *directoryPane) openSelected(m *model) tea.Cmd {
	file := p.rows[p.cursor].File
	switch file.Kind {
	case cluster.Directory:
		return m.openDirectory(p.alloc, file.Path)
	case cluster.RegularFile, cluster.Symlink:
		return m.openFile(p.alloc, file)
	}
	// Even to ask the node about a FIFO would take bytes out of it, or wait for a writer.
	m.showWarning(views.WhyNoFileText(cluster.FileContent{File: file}))
	return nil
}

func (p *directoryPane) move(_ *model, n int)     { p.cursor = clampIndex(p.cursor+n, len(p.rows)) }
func (p *directoryPane) close()                   { p.read.stop() }
func (p *directoryPane) keyScope() keyScope       { return scopeDirectory }
func (p *directoryPane) subject() cluster.Subject { return p.alloc.Subject() }

func (p *directoryPane) title() string {
	if p.path == "" {
		return "files of " + p.subject().ShownName() + " " + cluster.ShortID(p.alloc.ID)
	}
	return views.FileName(p.path) + "/"
}

func (p *directoryPane) caption(m *model) views.Line {
	var position string
	if len(p.rows) > 0 {
		position = fmt.Sprintf("%d of %d", p.cursor+1, len(p.rows))
	}
	var searched views.Line
	if p.searchText != "" {
		searched = views.Text(theme.Accent, "/"+p.searchText)
	}
	return m.paneFrame().JoinWithDots(searched, views.Text(theme.Dim, position))
}

func (p *directoryPane) view(m *model, f views.Frame) []views.Line {
	switch {
	case p.err != nil:
		return f.Notice(theme.Warning, whyFilesUnreadable(m.snap, p.alloc, p.err))
	case p.content == nil:
		return f.EmptyListMessage("Asking " + p.alloc.NodeName + f.Theme.Ellipsis)
	case len(p.content.rows) == 0:
		return f.EmptyListMessage("This directory is empty.")
	}
	head := f.LeftOutFilesNotice(p.content.list)
	if len(p.rows) == 0 {
		return append(head, f.EmptyListMessage("No name matches. Press esc to clear the search.")...)
	}
	height := max(f.Height-len(head)-1, 1)
	p.firstShown = max(min(p.firstShown, p.cursor, len(p.rows)-height), p.cursor-height+1, 0)
	shown := p.rows[p.firstShown:min(p.firstShown+height, len(p.rows))]
	return append(head, f.FileTable(shown, p.cursor-p.firstShown, p.words)...)
}
