package tui

import (
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"drover/actions"
	"drover/cluster"
)

func (d *driver) palette() *palette {
	d.t.Helper()
	p, ok := d.m.topPane().(*palette)
	if !ok {
		d.t.Fatalf("the palette is not open:\n%s", d.screen())
	}
	return p
}

func TestPaletteHasEveryKeyAndAction(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		d.press("2 :")
		entries := d.palette().entries
		has := func(text string) bool {
			return slices.ContainsFunc(entries, func(e *paletteEntry) bool { return e.Description == text || strings.EqualFold(e.Name, text) })
		}
		for _, section := range keyTable() {
			for _, b := range section.bindings {
				if !has(b.help) && b.keys[0] != "1" && b.keys[0] != paletteKeyName {
					t.Errorf("no entry for the key %q of %q", b.keys, section.keyScope)
				}
			}
		}
		for _, action := range actions.All() {
			if action.Menu != "" && !has(action.Menu) {
				t.Errorf("no entry for the action %s", action.Name)
			}
		}
		for name := range paletteWords {
			if !slices.ContainsFunc(entries, func(e *paletteEntry) bool { return e.Name == name }) {
				t.Errorf("there are words for %q, but no such entry", name)
			}
		}
	})
}

func TestPaletteFindsWhatPeopleType(t *testing.T) {
	story(t, func(t *testing.T, d *driver, _ *cluster.Builder) {
		for typed, want := range map[string]string{
			"rollback": "revert", "roll space back": "revert", "memory": "Allocs by memory used", "mem": "Allocs by memory used",
			"node space mem": "Nodes by memory used", "cpu": "Allocs by cpu used", "history": "timeline", "exec": "shell", "cat": "files",
			"cordon": "eligibility", "drain": "drain", "Drain": "drain", "restart": "restart", "stop": "stop", "start": "start",
			"nodes": "Nodes", ":jobs": "Jobs", "q": "quit", "logs": "logs", "gc": "cleanup", "namespace": "choose a namespace",
			"payrec": "payments-reconciler", "c3": "c3", idOf("c2")[:8]: "c2", "注文": "注文サービス@prod", "@prod": "注文サービス@prod",
		} {
			d.press("2 : " + typed)
			if found := d.palette().matching; len(found) == 0 || found[0].Name != want {
				t.Errorf("%q does not find %q first:\n%s", typed, want, d.screen())
			}
			d.press("esc")
		}
	})
}

func TestPaletteGoesToViewsJobsAndNodes(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press(":payrec enter")
		d.selects("payments-reconciler")
		d.press(":c2 enter")
		d.selects("c2")
		d.press(":memory enter")
		d.shows("MEM USED↓")

		d.press(":c3")
		b.RemoveNode(idOf("c3"))
		d.show(b.Snapshot())
		d.press("enter")
		d.shows("no longer has this node", "MEM USED↓")
	})
}

func TestPaletteOnlyOpensAPlanOnTheRowThatWasSelected(t *testing.T) {
	story(t, func(t *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 /payrec enter")
		row := d.m.topPane().subject()
		d.press(":scale")
		d.shows("scale on job payments-reconciler")
		d.press("esc :restart")
		d.shows("restart on " + row.Name + " " + row.ID[:8])
		before := d.screen()

		addAlloc(b, addJob(b, "default", "restart-payrec", 1, 10, time.Now()), 0, "c2")
		d.show(b.Snapshot())
		if _, body, _ := strings.Cut(before, "Find"); !strings.Contains(d.screen(), body) {
			t.Errorf("the entries changed from\n%s\nto\n%s", before, d.screen())
		}
		d.press("enter")
		plan, ok := d.m.topPane().(*planPane)
		if !ok || !slices.Equal(plan.request.(actions.Restart).Allocs, []string{row.ID}) {
			t.Fatalf("no plan for %s:\n%s", row.ID, d.screen())
		}
		d.press(":")
		d.shows("Answer this first")
	})
}

func TestPaletteDoesNothingOnceTheCursorHasLeftItsRow(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 /payrec enter")
		b.RemoveAlloc(d.m.topPane().subject().ID)
		// The rows are still being built as the palette opens.
		d.send(append([]tea.Msg{snapshotMsg{b.Snapshot()}}, keyMsgs(":restart")...)...)
		d.press("enter")
		d.shows("Nothing was done")
	})
}

func TestPaletteSaysWhyAnEntryIsOff(t *testing.T) {
	story(t, func(_ *testing.T, d *driver, b *cluster.Builder) {
		d.press("2 :drain")
		d.shows("drain is off: D drains a node. Select one in Nodes (3).")
		d.press("esc :wrap space long")
		d.shows("It works only in any text")

		d.press("esc 3 :drain")
		b.Connection.State = cluster.Stale
		d.show(b.Snapshot())
		d.press("enter")
		d.shows("The data is stale, so actions are off.")
	})
}

func BenchmarkPalette(b *testing.B) {
	m := newModel(b.Context(), offline(b, large(0).Snapshot()))
	m.updateGlobal(tea.WindowSizeMsg{Width: 160, Height: 45})
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			m.openPalette()
			m.popPane()
		}
	})
	b.Run("four keys", func(b *testing.B) {
		m.openPalette()
		p := m.topPane().(*palette)
		for b.Loop() {
			for _, text := range []string{"p", "pa", "par", "parc"} {
				p.narrow(m, text)
			}
		}
	})
}

func TestPaletteWorksInAGapOfHistory(t *testing.T) {
	rewindStory(t, func(_ *testing.T, d *driver) {
		d.press("@01:30 enter")
		d.wait(time.Second)
		d.press(":live")
		d.shows("go back to live")
		d.press("enter")
		d.shows("● live")
	})
}
