//go:build linux

package demo_test

import (
	"strings"
	"testing"

	"drover/e2e/harness"
)

// moveTo puts the cursor on the row that names a problem.
func moveTo(screen *harness.Screen, problem string) {
	screen.Press("g")
	for row := '1'; ; row++ {
		text := screen.AwaitThat("row "+string(row), func(text string) bool { return strings.Contains(text, "─ "+string(row)+" of ") })
		if _, after, _ := strings.Cut(text, "▌"); strings.Contains(strings.SplitN(after, "\n", 2)[0], problem) {
			return
		}
		screen.Press("j")
	}
}

// rollBackTheBadDeploy is the first minute that the README describes.
func rollBackTheBadDeploy(screen *harness.Screen) {
	moveTo(screen, "check failing")
	finding := []string{"0 of 2 serve: check ready answers 503", "Env[DB_POOL]"}
	screen.Await(finding...)
	screen.Await("Fix: revert checkout to version 0", "V versions", "f files")

	screen.Press("V")
	screen.Await("- Env[DB_POOL]: 20", "+ Env[DB_POOL]: 2", "[hidden]")
	screen.Press("u")
	screen.Await("+     timeout = 30s")
	screen.Press("esc", "f", "enter")
	screen.AwaitLine("▌", "checkout.conf", "rendered template")
	screen.Press("enter")
	screen.AwaitMatch(`pool = 2\b`)

	screen.Press("esc", "esc", "F")
	screen.Await("Revert checkout to version 0", "Y confirm")
	screen.Press("Y")
	screen.Await("Verified")
	screen.Press("esc")
	screen.AwaitLine("checkout", "recovering")

	screen.Press("<")
	screen.Await("PAST")
	moveTo(screen, "check failing")
	screen.Await(finding...)
	screen.Press("L")
	screen.AwaitGone("PAST")
}

func TestStalledDrainIsExplainedAndFixedAndBadDeployIsReverted(t *testing.T) {
	t.Parallel()
	d, _ := newDemo(t)
	screen := d.Open(80, 24, "demo")

	screen.Await("live", "Problems 4", "check failing", "drain stalled", "placement blocked", "stuck pending", "-grace 3s")
	demo := footprintOf(t, screen.PID(), screen.RawOutput())
	moveTo(screen, "placement blocked")
	screen.Await("transcoder", "needs 6000 MB", "4096 MB")
	moveTo(screen, "stuck pending")
	screen.Await("archiver.store[0]", "kill_timeout")
	moveTo(screen, "drain stalled")
	screen.Await("ledger", "needs 1500 MB", "c3 has room but is ineligible", "Not safe to power off")

	screen.Press("F")
	screen.Await("nomad node eligibility", "-enable", "Y confirm")
	screen.Press("Y")
	screen.AwaitGone("Y confirm")
	screen.Press("esc", "3")
	screen.AwaitMatch(`c1 .*  safe to power off`)
	screen.Press("1")
	screen.AwaitThat("the other problems alone", func(text string) bool {
		return !strings.Contains(text, "drain stalled") && strings.Contains(text, "transcoder") && strings.Contains(text, "archiver")
	})

	rollBackTheBadDeploy(screen)

	screen.Press("q")
	if code := screen.Wait(); code != 0 {
		screen.Fatalf("the exit code is %d", code)
	}
	screen.Await("the cluster is removed")
	demo.expectGone(t)
}

func TestLeavingTheDashboardLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*harness.Screen){
		"ctrl-c":  func(s *harness.Screen) { s.Press("ctrl+c") },
		"hang-up": (*harness.Screen).HangUp,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, nomad := newDemo(t)
			if name == "hang-up" {
				d = asOrdinaryUser(t, d, nomad)
			}
			screen := d.Open(80, 24, "demo")
			screen.Await("drain stalled")
			demo := footprintOf(t, screen.PID(), screen.RawOutput())

			leave(screen)

			if screen.Wait() < 0 {
				screen.Fatalf("a signal ended the demo before it could clean up")
			}
			demo.expectGone(t)
		})
	}
}
