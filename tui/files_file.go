package tui

import (
	"context"
	"errors"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/search"
	"drover/theme"
	"drover/views"
)

const scopeFile keyScope = "In a file"

// filePane shows one file of an allocation, as it was at one moment.
type filePane struct {
	pager
	alloc   *cluster.Alloc
	entry   cluster.File // as its directory lists it
	fromEnd bool

	read backgroundRead[fileDocument]
	file *fileDocument // nil until it has been read
	err  error
}

// fileDocument is the lines of a file.
type fileDocument struct {
	content cluster.FileContent
	lines   []views.FileLine
}

func (d fileDocument) bounds() (first, end int) { return 0, len(d.lines) }

func (d fileDocument) matches(n int, words search.TextQuery) bool {
	return words.Matches("", d.lines[n].Text)
}

func (d fileDocument) passage(f views.Frame, n int) views.PagerLine {
	digits := 0
	if d.content.Offset == 0 {
		digits = len(strconv.Itoa(len(d.lines)))
	}
	return f.FileLine(d.lines[n], digits)
}

func fileKeys() []binding {
	return []binding{
		{
			keys: keys("e"), footerLabel: "other end", help: "Of a large file, read the end, or the start again",
			run: onTopPane((*filePane).loadOtherEnd),
			whyDisabled: onTopPane(func(p *filePane, _ *model) string {
				isLarge := p.file != nil && len(p.file.lines) > 0 && p.file.content.IsPartial()
				return reasonUnless(isLarge, "There is no other part to read.")
			}),
		},
		{keys: keys("r"), footerLabel: "reload", help: "Read it again", run: onTopPane((*filePane).load)},
	}
}

func (m *model) openFile(a *cluster.Alloc, entry cluster.File) tea.Cmd {
	p := &filePane{pager: newPager(m, false), alloc: a, entry: entry}
	m.pushPane(p)
	return p.load(m)
}

func (p *filePane) load(m *model) tea.Cmd {
	p.err = nil
	fetcher := m.fetcher
	a := p.alloc
	path := p.entry.Path
	fromEnd := p.fromEnd
	return p.read.start(m, func(ctx context.Context) (fileDocument, error) {
		content, err := fetcher.ReadFile(ctx, a, path, fromEnd)
		return fileDocument{content: content, lines: views.FileLines(content)}, err
	})
}

func (p *filePane) loadOtherEnd(m *model) tea.Cmd {
	p.fromEnd = p.file.content.Offset == 0
	p.file = nil
	p.top = position{}
	p.currentMatch = noLine
	p.replaceDocument(fileDocument{})
	return p.load(m)
}

func (p *filePane) update(m *model, msg tea.Msg) tea.Cmd {
	result, ok := p.read.finish(msg)
	if !ok {
		return nil
	}
	p.err = result.err
	p.file = nil
	p.replaceDocument(result.value)
	if p.err != nil {
		return nil
	}
	if result.value.content.Kind == cluster.Directory {
		// Only now is it known where the link leads.
		dir := &directoryPane{alloc: p.alloc, path: p.entry.Path}
		m.openPanes[slices.Index(m.openPanes, pane(p))] = dir
		return dir.load(m)
	}
	p.file = &result.value
	if p.fromEnd {
		p.top = position{line: toEnd}
	}
	if p.currentMatch == noLine {
		p.jumpToMatch(0, forward) // for a search that was typed ahead
	}
	return nil
}

func (p *filePane) close()                   { p.read.stop() }
func (p *filePane) keyScope() keyScope       { return scopeFile }
func (p *filePane) subject() cluster.Subject { return p.alloc.Subject() }
func (p *filePane) title() string            { return views.FileName(p.entry.Path) }

func (p *filePane) caption(m *model) views.Line {
	f := m.paneFrame()
	switch caption := p.searchCaption(f); {
	case caption != nil || p.file == nil:
		return caption
	case p.read.isUnderWay():
		return views.Text(theme.Dim, "reading"+f.Theme.Ellipsis)
	}
	return f.FileCaption(p.file.content.File)
}

func (p *filePane) view(m *model, f views.Frame) []views.Line {
	switch {
	case errors.Is(p.err, context.DeadlineExceeded) && p.entry.Kind == cluster.Symlink:
		return f.Notice(theme.Warning, whyFilesUnreadable(m.snap, p.alloc, p.err)+" If this link leads to a FIFO, no answer will come.")
	case p.err != nil:
		return f.Notice(theme.Warning, whyFilesUnreadable(m.snap, p.alloc, p.err))
	case p.file == nil:
		return f.EmptyListMessage("Asking " + p.alloc.NodeName + f.Theme.Ellipsis)
	case len(p.file.lines) == 0:
		return f.EmptyListMessage(views.WhyNoFileText(p.file.content))
	}
	return p.draw(f, f.FilePartNotice(p.file.content), "")
}
