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

const scopeJSON scope = "In JSON"

// jsonPane shows an object as Nomad had it at one moment.
type jsonPane struct {
	pager
	of     cluster.Subject
	cancel context.CancelFunc
	lines  jsonText
	readAt time.Time // zero until it has been read
	err    error
}

type jsonMsg struct {
	to    *jsonPane
	lines jsonText
	err   error
}

// jsonText is a document of indented JSON.
type jsonText []string

func (t jsonText) bounds() (first, end int) { return 0, len(t) }

func (t jsonText) matches(n int, words search.Words) bool { return words.Match("", t[n]) }

func (t jsonText) passage(_ views.Frame, n int) views.Passage { return views.JSONLine(t[n]) }

func jsonKeys() []binding {
	return []binding{{keys: keys("r"), label: "reload", help: "Read it again", run: on((*jsonPane).read)}}
}

func (m *model) openJSON() tea.Cmd {
	p := &jsonPane{pager: newPager(m, false), of: m.top().subject(), cancel: func() {}}
	m.push(p)
	return p.read(m)
}

func (p *jsonPane) read(m *model) tea.Cmd {
	p.cancel()
	ctx, cancel := context.WithCancel(m.ctx)
	p.cancel = cancel
	client, of := m.client, p.of
	return func() tea.Msg {
		lines, err := client.Document(ctx, of)
		if ctx.Err() != nil {
			return nil
		}
		return jsonMsg{p, lines, err}
	}
}

func (p *jsonPane) close()                   { p.cancel() }
func (p *jsonPane) scope() scope             { return scopeJSON }
func (p *jsonPane) subject() cluster.Subject { return p.of }
func (p *jsonPane) title() string            { return "JSON of " + string(p.of.Kind) + " " + p.of.Name }

func (p *jsonPane) update(m *model, msg tea.Msg) tea.Cmd {
	if msg, ok := msg.(jsonMsg); ok && msg.to == p {
		if p.err = msg.err; p.err == nil {
			p.lines, p.readAt = msg.lines, m.frame().Now
			if p.replace(msg.lines); p.current == noLine {
				p.jump(0, 1) // for a search that was typed ahead
			}
		}
	}
	return nil
}

func (p *jsonPane) caption(m *model) views.Line {
	f := m.frame()
	if state := p.state(f); state != nil || p.readAt.IsZero() {
		return state
	}
	return views.Text(theme.Dim, "as of "+p.readAt.Format(time.TimeOnly))
}

func (p *jsonPane) view(_ *model, f views.Frame) []views.Line {
	switch {
	case p.readAt.IsZero() && p.err == nil:
		return f.Empty("Reading it" + f.Theme.Ellipsis)
	case p.err == nil:
		lines := p.draw(f, []views.Line{nil}, "")
		at := p.current
		if at < p.top.line || at >= p.top.line+f.Height {
			at = p.top.line
		}
		lines[0] = views.Join(views.Spaces(1), f.CutMiddle(views.JSONPath(p.lines, at), f.Width-2))
		return lines
	case nomad.IsNotFound(p.err):
		return p.draw(f, f.Notice(theme.Warning, "Nomad no longer has this "+string(p.of.Kind)+": it was purged or garbage-collected."), "")
	}
	return p.draw(f, f.Notice(theme.Warning, "Cannot read it: "+p.err.Error()), "")
}
