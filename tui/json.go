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
	read   backgroundRead[jsonDocument]
	lines  jsonDocument
	readAt time.Time // zero until it has been read
	err    error
}

// jsonDocument is lines of indented JSON.
type jsonDocument []string

func (d jsonDocument) bounds() (first, end int) { return 0, len(d) }

func (d jsonDocument) matches(n int, words search.TextQuery) bool { return words.Matches("", d[n]) }

func (d jsonDocument) passage(_ views.Frame, n int) views.PagerLine { return views.JSONLine(d[n]) }

func jsonKeys() []binding {
	return []binding{{keys: keys("r"), footerLabel: "reload", help: "Read it again", run: onTopPane((*jsonPane).load)}}
}

func (m *model) openJSON() tea.Cmd {
	p := &jsonPane{pager: newPager(m, false), object: m.topPane().subject()}
	if m.past != nil {
		m.pushPane(jsonNotRecorded(p.title(), p.subject()))
		return nil
	}
	m.pushPane(p)
	return p.load(m)
}

func (p *jsonPane) load(m *model) tea.Cmd {
	fetcher := m.fetcher
	object := p.object
	return p.read.start(m, func(ctx context.Context) (jsonDocument, error) {
		return fetcher.ObjectJSON(ctx, object)
	})
}

func (p *jsonPane) close()                   { p.read.stop() }
func (p *jsonPane) keyScope() keyScope       { return scopeJSON }
func (p *jsonPane) subject() cluster.Subject { return p.object }
func (p *jsonPane) title() string {
	return "JSON of " + string(p.object.Kind) + " " + p.object.ShownName()
}

func (p *jsonPane) update(m *model, msg tea.Msg) tea.Cmd {
	result, ok := p.read.finish(msg)
	if !ok {
		return nil
	}
	p.err = result.err
	if p.err != nil {
		return nil
	}
	p.lines = result.value
	p.readAt = m.now()
	p.replaceDocument(result.value)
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
