//go:build linux

package fit_test

import (
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

const readingPolicy = `
namespace "*" { capabilities = ["list-jobs", "read-job"] }
node { policy = "read" }`

func TestCapacityWithAReadingToken(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: []sandbox.Client{{}, {MemoryMB: 2048}}})
	big := sandbox.Job{Name: "big", MemoryMB: 3000}
	ledger := sandbox.Job{Name: "ledger", MemoryMB: 100, Node: "c1"}
	report := sandbox.Job{Name: "report", Type: "batch", MemoryMB: 100, Node: "c1"}
	agent := sandbox.Job{Name: "agent", Type: "system", MemoryMB: 100, Node: "c1"}
	for _, job := range []sandbox.Job{big, ledger, report, agent} {
		c.Submit(job)
		c.AwaitAllocs(job, "a placement", func(l sandbox.Allocs) bool { return len(l) == 1 })
	}
	d := c.Drover().With("NOMAD_TOKEN=" + c.CreateToken("reader", readingPolicy).SecretID)

	d.Run("capacity").Expect(1, "1 of 2 nodes cannot be lost", "no room  big.", "2048 MB free",
		"pinned   ledger.", "batch    report.", "system   agent.", "2844 of 6144 MB")
	d.Run("capacity", "-without", "c2").Expect(0, "could be absorbed")
	d.Run("capacity", "big").Expect(1, "no room for more")
	d.Run("capacity", "ledger").Expect(0, "room for 7 more")

	var answer struct {
		Fits   string
		Losses []struct {
			NodeIDs  []string `json:"node_ids"`
			Stranded []struct{ Job string }
		}
	}
	d.Run("capacity", "-without", "dc1", "-json").Expect(1).DecodeJSON(&answer)
	if answer.Fits != "no" || len(answer.Losses[0].NodeIDs) != 2 || len(answer.Losses[0].Stranded) != 2 {
		t.Errorf("without the datacenter: %+v", answer)
	}

	d.Run("capacity", "-without", "dc2").Expect(3, "no node or datacenter matches dc2")
	d.Run("capacity", "c1", "-json").Expect(3, "use -without c1", `"fits": "unknown"`)
	d.Run("capacity", "agent").Expect(3, "system job")
	d.Run("__complete", "--", "capacity", "-without", "").Expect(0, "c1", "c2", "dc1")

	// What this token cannot see might use the room.
	narrow := c.CreateToken("narrow", `namespace "default" { policy = "read" }`+"\n"+`node { policy = "read" }`)
	c.Drover().With("NOMAD_TOKEN="+narrow.SecretID).Run("capacity", "ledger").Expect(3, "perhaps room for 7 more")

	screen := d.Open(80, 24)
	screen.Await("live")
	screen.Press("3")
	screen.Await("If lost   not absorbed")

	// Nomad agrees on the seven, and on no more.
	ledger.Count = 9
	plan, _, err := c.LiveAPI().Jobs().Plan(ledger.ToAPI(), false, sandbox.WriteOptions(c.Context(), ""))
	harness.Must(t, err)
	for _, failure := range plan.FailedTGAllocs {
		if failure.CoalescedFailures != 0 {
			t.Errorf("Nomad has no room for %d of 8 more", failure.CoalescedFailures+1)
		}
	}
	if len(plan.FailedTGAllocs) != 1 {
		t.Error("Nomad has room for 8 more")
	}
}
