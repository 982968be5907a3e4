package tui

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"drover/cluster"
	"drover/views"
)

// columnTitles lists the titles that a list draws in full at a width.
func columnTitles(m *model, l listPane, width int) []string {
	f := m.paneFrame().WithSize(width, 8)
	lines := l.view(m, f)
	heading := lines[0]
	if strings.Contains(heading.String(), "usage of") {
		heading = lines[1]
	}
	table, _, _ := strings.Cut(f.Truncate(heading, width).String(), m.theme.VerticalLine)
	titles := strings.Split(table, "  ")
	for i := range titles {
		titles[i] = strings.TrimSpace(titles[i])
	}
	return slices.DeleteFunc(titles, func(title string) bool { return title == "" || strings.Contains(title, m.theme.Ellipsis) })
}

func TestAWiderTerminalNeverShowsFewerColumns(t *testing.T) {
	for name, edit := range map[string]func(*cluster.Builder){
		"no usage": func(*cluster.Builder) {},
		"usage and long names": func(b *cluster.Builder) {
			const node = "worker-in-the-european-region-with-a-gpu-17"
			addNode(b, node)
			addAlloc(b, addJob(b, "default", "a-"+longName, 0, 100, time.Now()), 0, node, stopping(time.Now()))
			measureAll(b)
		},
		"usage and short names": func(b *cluster.Builder) {
			b.RemoveAlloc(idOf("default" + longName + ".app[0]" + "c2"))
			measureAll(b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := troubled(time.Now())
				edit(b)
				d := drive(t, offline(t, b.Snapshot()), 80, 24)
				for i := range d.m.tabs {
					d.m.switchTab(i)
					l := d.m.topList()
					choices := []views.SortChoice{{}}
					if name == "usage and long names" {
						choices = append(choices, l.sortChoices()...)
					}
					for _, choice := range choices {
						l.setSortOrder(views.SortOrder{ColumnTitle: choice.ColumnTitle})
						d.send(redrawMsg{})
						expectColumnsOnlyGrow(t, d.m, l)
					}
				}
			})
		})
	}
}

func expectColumnsOnlyGrow(t *testing.T, m *model, l listPane) {
	t.Helper()
	var narrower []string
	for width := 60; width <= 300; width++ {
		titles := columnTitles(m, l, width)
		isLost := func(title string) bool { return !slices.Contains(titles, title) }
		if len(titles) < 3 || slices.ContainsFunc(narrower, isLost) {
			t.Errorf("%s by %q shows %q at %d, after %q", l.title(), l.sortOrder().ColumnTitle, titles, width, narrower)
			return
		}
		narrower = titles
	}
}

func TestADetailCutsNothingWhileItHasFreeRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := troubled(time.Now())
		wordy := strings.Repeat("the driver had a great deal to say ", 6)
		job := addJob(b, "default", "b-"+longName, 20, 10, time.Now().Add(-time.Hour))
		for i := range 20 {
			addAlloc(b, job, i, "c3", func(a *cluster.Alloc) {
				a.Tasks[0].Name = "a-task-whose-name-is-longer-than-a-quarter-of-the-screen"
				a.Tasks[0].Events[0].Message = wordy
			})
		}
		d := drive(t, offline(t, b.Snapshot()), 80, 24)
		for i := range d.m.tabs {
			d.m.switchTab(i)
			d.send(redrawMsg{})
			l := d.m.topList()
			for range 10 {
				for _, size := range [][2]int{{60, 12}, {80, 20}, {80, 70}, {120, 32}, {160, 41}, {200, 51}, {300, 120}} {
					expectNoCutWithFreeRows(t, d.m, l, d.m.paneFrame().WithSize(size[0], size[1]))
				}
				l.move(d.m, 1)
			}
		}
	})
}

// expectNoCutWithFreeRows draws the selected row's detail under or beside a list, and alone.
func expectNoCutWithFreeRows(t *testing.T, m *model, l listPane, f views.Frame) {
	t.Helper()
	split := f.SplitTableAndDetail(nil, 0, 50)
	detail := l.detail(m, split.Detail)
	screen := ansi.Strip(f.Render(split.Draw(nil, detail)))
	lines := strings.Split(screen, "\n")
	hasFreeRows := len(lines) < f.Height || strings.Trim(lines[f.Height-1], " "+m.theme.VerticalLine) == ""
	withoutLayout := strings.NewReplacer(" ", "", "\n", "", m.theme.VerticalLine, "")
	for _, line := range append(detail.AllLines(), detail.Title) {
		text := line.String()
		isShortened := strings.Contains(text, m.theme.Ellipsis) || strings.HasPrefix(text, "and ")
		if hasFreeRows && (isShortened || !strings.Contains(withoutLayout.Replace(screen), withoutLayout.Replace(text))) {
			t.Fatalf("at %dx%d it cuts %q:\n%s", f.Width, f.Height, text, screen)
		}
	}
	for _, line := range (&detailPane{list: l, openedOn: l.subject()}).view(m, f) {
		if line.Width() > f.Width || strings.Contains(line.String(), m.theme.Ellipsis) {
			t.Fatalf("at %dx%d the whole detail cuts %q", f.Width, f.Height, line.String())
		}
	}
}
