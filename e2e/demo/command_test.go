//go:build linux

package demo_test

import (
	"syscall"
	"testing"

	"drover/e2e/harness"
)

func TestCommandRunsOnTheDemoForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	d, nomad := newDemo(t)
	screen := asOrdinaryUser(t, d, nomad).Open(120, 60, "demo", "--", "sh", "-c", `
		nomad job status
		NOMAD_TOKEN= nomad job status
		drover check -grace 0s >/dev/null; echo "check says $?"
		read line; exit 7`)

	screen.Await("checkout", "ledger", "transcoder", "archiver", "payments-reconciler", "Permission denied", "check says 2")
	demo := footprintOf(t, screen.PID(), screen.RawOutput())
	screen.Press("enter")

	if code := screen.Wait(); code != 7 {
		screen.Fatalf("the exit code is %d, not the command's", code)
	}
	demo.expectGone(t)
}

func TestInterruptedStartLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		step string
		end  func(*harness.Screen)
	}{
		"ctrl-c while the clients start": {"waiting for the clients", func(s *harness.Screen) { s.Press("ctrl+c") }},
		"hang-up while staging":          {"staging", (*harness.Screen).HangUp},
		"SIGTERM while staging":          {"staging", func(s *harness.Screen) { s.Signal(syscall.SIGTERM) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, _ := newDemo(t)
			screen := d.Open(120, 24, "demo")
			screen.Await(tc.step)
			demo := footprintOf(t, screen.PID(), screen.RawOutput())

			tc.end(screen)

			if code := screen.Wait(); code != 1 {
				screen.Fatalf("the exit code is %d", code)
			}
			demo.expectGone(t)
		})
	}
}

func TestDemoSaysWhatItCannotRun(t *testing.T) {
	t.Parallel()
	d, _ := newDemo(t)
	d.Run("demo", "--", "no-such-program").Expect(2, `cannot run "no-such-program"`).ExpectNone("starting")
	d.With("DROVER_NOMAD="+d.Home+"/nomad").Run("demo").Expect(1, "DROVER_NOMAD", "is not a program")
}
