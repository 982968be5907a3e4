//go:build unix

package screen

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestRewindAndReplayShowAPurgedJob(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1)})
	big := sandbox.Job{Name: "big", MemoryMB: 9000}
	c.Submit(big)
	c.AwaitBlocked(big)
	drover := c.Drover()
	drover.Run("replay").Expect(1, "holds no history")

	screen := openDashboard(drover)
	screen.AwaitLine("placement blocked", "big")
	screen.AwaitThat("a recorded finding", func(string) bool {
		indexes, _ := filepath.Glob(filepath.Join(drover.StateDir, "drover", "history", "*", "*.index"))
		for _, path := range indexes {
			if index, _ := os.ReadFile(path); bytes.Contains(index, []byte("placement-blocked")) {
				return true
			}
		}
		return false
	})
	_, _, err := c.LiveAPI().Jobs().Deregister(big.Name, true, nil)
	harness.Must(t, err)
	screen.Await("No problems found")

	screen.Press("{")
	screen.Await("PAST", "now: no warnings", "9000 MB")
	screen.Press("4")
	screen.AwaitLine("▌", "big")
	screen.Press("R")
	screen.Await("off in the past")
	screen.Press("L")
	screen.Await("● live", "No job is registered")
	screen.Press("q")
	screen.Wait()

	// The next dashboard has the events of the purged job, and says where it did not look.
	screen = openDashboard(drover)
	screen.Await("No problems found")
	screen.Press("6")
	screen.AwaitLine("big", "cannot place")
	screen.AwaitLine("gap", "nothing was recorded")
	screen.Press("q")
	screen.Wait()

	// A history folder that cannot be made is said, and stops nothing.
	blocked := filepath.Join(drover.Home, "file")
	harness.Must(t, os.WriteFile(blocked, nil, 0o600))
	openDashboard(drover, "-history", blocked).Await("History is not being recorded", "not a directory")

	// Replay needs no server.
	c.Kill("s1")
	drover.Run("replay", "-at", "3d").Expect(1, "outside history")
	drover.Run("replay", "02:04").Expect(2, "-at 02:04")
	drover.Run("replay").Expect(2, "needs a terminal")
	replay := drover.Open(80, 24, "replay", "-grace", "0s")
	replay.Await("PAST", "replay", "No problems at")
	replay.Press("{")
	replay.Await("9000 MB")
	replay.Press("l")
	replay.Await("Logs are not recorded")
	replay.Press("q")
	if code := replay.Wait(); code != 0 {
		t.Errorf("replay exited with %d", code)
	}
}
