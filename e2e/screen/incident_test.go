//go:build unix

// Package screen tests the dashboard as an operator sees it: through a
// pseudo-terminal, against real Nomad agents.
package screen

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// openDashboard starts the dashboard at 80x24, and waits until it has loaded everything.
func openDashboard(d *harness.Drover, args ...string) *harness.Screen {
	screen := d.Open(80, 24, append([]string{"-grace", "0s"}, args...)...)
	screen.Await("● live")
	return screen
}

// searchAndSelect searches a view, and waits for the best match to be selected.
func searchAndSelect(screen *harness.Screen, view, query, name string) {
	screen.Type(view + "/\x15" + query + "\r")
	screen.AwaitLine("▌", name)
	screen.Await("/ search")
}

func confirm(screen *harness.Screen) {
	screen.Await("Y confirm")
	screen.Press("Y")
}

func TestAnIncidentFromFirstScreenToFix(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(3)})
	c.Stage(sandbox.DrainWithNoRoom, sandbox.BlockedPlacement, sandbox.SlowStop)
	screen := openDashboard(c.Drover())

	// What is wrong is on screen with no key pressed.
	screen.AwaitLine("drain stalled", "c1", "ledger has nowhere to go")
	screen.AwaitLine("placement blocked", "transcoder")
	screen.AwaitLine("stuck pending", "archiver.store[0]")
	harness.Await(t, "the title", func() bool { return strings.Contains(screen.Title(), "critical") })

	searchAndSelect(screen, "1", "transcoder", "transcoder")
	screen.Await("6000 MB")
	screen.Press("F")
	screen.Await("drover cannot do this for you")

	// Every view tells its part.
	screen.Press("2")
	screen.AwaitLine("archiver.store[0]", "stop", "running ▲", "kill in 59m")
	screen.Await("1 finished hidden (a)")
	screen.Press("3")
	screen.AwaitLine("c1", "draining", "36%", "1 of 2")
	screen.Await("the deadline stops the rest in 5", "Not safe to power off")
	screen.Press("4")
	screen.AwaitLine("ledger", "1/2 ▲")
	screen.AwaitLine("archiver", "0/1 healthy")
	searchAndSelect(screen, "5", "ledger", "blocked")
	screen.Await("short of memory")

	// The drain: its cause, its symptoms, its command and its fix.
	searchAndSelect(screen, "1", "drain-stalled", "c1")
	screen.Await("needs 1500 MB", "c3 has room but is ineligible", "Fix: make c3 eligible")
	screen.Press("r")
	screen.Await("Related to drain stalled c1")
	screen.AwaitLine("placement blocked", "ledger")
	screen.Press("esc", "y")
	command := "nomad node eligibility -enable " + c.Node("c3").ID
	screen.Await("Copied: " + command)
	harness.Await(t, "the clipboard", func() bool { return strings.Contains(screen.RawOutput(), ansi.SetSystemClipboard(command)) })
	screen.Press("F")
	screen.Await("Make c3 eligible", "nomad node eligibility -enable")
	confirm(screen)
	screen.Await("Verified")
	screen.Press("esc")
	screen.Await("c1 is safe to power off")
	searchAndSelect(screen, "6", "drain cleared", "cleared after")

	// The slow stop: K ends the old copy, and the new one starts.
	searchAndSelect(screen, "2", "is:stopping", "archiver.store[0]")
	screen.Press("K")
	screen.Await("SIGKILL")
	confirm(screen)
	c.AwaitRunning(sandbox.Job{Name: "archiver"}, 1)
	screen.Await("Kill archiver", "Verified")
	screen.Press("1")
	screen.AwaitLine("cleared after", "stuck pending archiver")
	screen.AwaitGone("✗ stuck pending", "▲ stuck pending")

	screen.Press("q")
	if code := screen.Wait(); code != 0 || screen.IsOnAltScreen() {
		screen.Fatalf("exit code %d, or the screen was not left", code)
	}
	screen.Await("Make c3 eligible. Verified")
}

func TestAProblemComesAndGoes(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	screen := openDashboard(c.Drover())
	screen.Await("No problems found", "Checked 1 node")
	screen.Press("2")
	screen.Await("Nomad has no allocation here")

	huge := sandbox.Job{Name: "huge", MemoryMB: 9000}
	c.Submit(huge)
	screen.Press("1")
	screen.AwaitLine("✗", "placement blocked", "huge")
	harness.Await(t, "the bell and the title", func() bool {
		return screen.BellCount() > 0 && strings.Contains(screen.Title(), "1 critical (placement blocked huge)")
	})

	// A symptom that appeared later would end the mute by itself.
	screen.Await("2 more with the same root cause (r)")
	screen.Press("m")
	screen.Await("No problems but 1 hidden")
	screen.Press("a")
	screen.AwaitLine("huge", "(muted)")
	screen.Press("m")
	screen.Await("Unmuted", "Problems 1")
	rung := screen.BellCount()

	c.Stop(huge)
	screen.Await("No problems found", "cleared after")
	screen.Press("6")
	screen.AwaitLine("huge", "placement blocked cleared after")
	if screen.BellCount() != rung {
		t.Errorf("the bell rang %d times more", screen.BellCount()-rung)
	}

	// Without its server, the dashboard keeps the data, says so, and will not act.
	screen.Press("3")
	c.Kill("s1")
	screen.AwaitMatch(`stale \d+s`)
	screen.Await("Old data, actions off", "c1")
	screen.Press("D")
	screen.Await("The data is stale, so actions are off.")
	screen.Press("1")
	screen.Await("Cannot tell whether all is well")
	c.Restart("s1")
	screen.Await("● live", "No problems found")
}
