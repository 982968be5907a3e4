package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/cluster"
	"drover/nomad"
	"drover/search"
	"drover/theme"
	"drover/views"
)

const scopeJSON keyScope = "In JSON"

// jsonPane shows an object as Nomad had it at one moment.
type jsonPane struct {
	pager
	object cluster.Subject
	cancel context.CancelFunc // of the read under way
	lines  jsonDocument
	readAt time.Time // zero until it has been read
	err    error
}

// jsonMsg is the result of a read.
type jsonMsg struct {
	pane  *jsonPane
	lines jsonDocument
	err   error
}

// jsonDocument is lines of indented JSON.
type jsonDocument []string

func (d jsonDocument) bounds() (first, end int) { return 0, len(d) }

func (d jsonDocument) matches(n int, words search.TextQuery) bool { return words.Matches("", d[n]) }

func (d jsonDocument) passage(_ views.Frame, n int) views.PagerLine { return views.JSONLine(d[n]) }

func jsonKeys() []binding {
	return []binding{{keys: keys("r"), footerLabel: "reload", help: "Read it again", run: onTopPane((*jsonPane).read)}}
}

func (m *model) openJSON() tea.Cmd {
	p := &jsonPane{pager: newPager(m, false), object: m.topPane().subject(), cancel: func() {}}
	if m.past != nil {
		m.pushPane(jsonNotRecorded(p.title(), p.subject()))
		return nil
	}
	m.pushPane(p)
	return p.read(m)
}

func (p *jsonPane) read(m *model) tea.Cmd {
	p.cancel()
	ctx, cancel := context.WithCancel(m.ctx)
	p.cancel = cancel
	fetcher := m.fetcher
	return func() tea.Msg {
		lines, err := fetcher.ObjectJSON(ctx, p.object)
		if ctx.Err() != nil {
			return nil
		}
		return jsonMsg{pane: p, lines: lines, err: err}
	}
}

func (p *jsonPane) close()                   { p.cancel() }
func (p *jsonPane) keyScope() keyScope       { return scopeJSON }
func (p *jsonPane) subject() cluster.Subject { return p.object }
func (p *jsonPane) title() string {
	return "JSON of " + string(p.object.Kind) + " " + p.object.ShownName()
}

func (p *jsonPane) update(m *model, msg tea.Msg) tea.Cmd {
	read, ok := msg.(jsonMsg)
	if !ok || read.pane != p {
		return nil
	}
	p.err = read.err
	if p.err != nil {
		return nil
	}
	p.lines = read.lines
	p.readAt = m.now()
	p.replaceDocument(read.lines)
	if p.currentMatch == noLine {
		p.jumpToMatch(0, forward) // for a search that was typed ahead
	}
	return nil
}

func (p *jsonPane) caption(m *model) views.Line {
	if caption := p.searchCaption(m.paneFrame()); caption != nil || p.readAt.IsZero() {
		return caption
	}
	return views.Text(theme.Dim, "as of "+p.readAt.Format(time.TimeOnly))
}

func (p *jsonPane) view(_ *model, f views.Frame) []views.Line {
	switch {
	case nomad.IsNotFound(p.err):
		return p.draw(f, f.Notice(theme.Warning, noLongerExists(p.object)), "")
	case p.err != nil:
		return p.draw(f, f.Notice(theme.Warning, "Cannot read it: "+p.err.Error()), "")
	case p.readAt.IsZero():
		return f.EmptyListMessage("Reading it" + f.Theme.Ellipsis)
	}
	// The first row gives the path to the current match, or else to the top line.
	// Which that is, is known only after drawing.
	lines := p.draw(f, []views.Line{nil}, "")
	pathTo := p.currentMatch
	if pathTo < p.top.line || pathTo >= p.top.line+f.Height {
		pathTo = p.top.line
	}
	lines[0] = views.Join(views.Spaces(1), f.TruncateMiddle(views.JSONPath(p.lines, pathTo), f.Width-2))
	return lines
}
