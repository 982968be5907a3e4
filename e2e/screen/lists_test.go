//go:build unix

package screen

import (
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestSortingToTheFullestNodeAndDrainingItAnyway(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	c.Deploy(sandbox.Job{Name: "pinned", Node: "c2", MemoryMB: 3000})
	screen := openDashboard(c.Drover())
	screen.Press("3")
	screen.AwaitLine("▌", "c1")

	screen.Type("omem\r")
	screen.Await("MEM RSVD↓")
	screen.AwaitLine("▌", "c2", "73%")
	screen.AwaitThat("c2 above c1", func(text string) bool { return strings.Index(text, "▌ c2") < strings.Index(text, "  c1 ") })

	screen.Press("D")
	screen.Await("will not fit", "anyway")
	if c.Node("c2").DrainStrategy != nil {
		screen.Fatalf("the refused drain has begun")
	}
	screen.Press("!")
	confirm(screen)
	c.AwaitNode("c2", "the drain", func(n *api.Node) bool { return n.LastDrain != nil })
}

func TestListsShowRunsDrainsAndShortNames(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	c.Submit(sandbox.Job{
		Name: "backup", Group: "backup", Type: "batch", Node: "c1", Script: "exit 7",
		Restart: sandbox.NoRestarts(), Reschedule: sandbox.NoRescheduling(),
		Edit: func(j *api.Job) {
			j.Periodic = &api.PeriodicConfig{Spec: new("0 3 29 2 *"), SpecType: new("cron"), TimeZone: new("Asia/Tokyo")}
		},
	})
	_, _, err := c.API.Jobs().PeriodicForce("backup", nil)
	harness.Must(t, err)
	drain := &api.DrainOptions{DrainSpec: &api.DrainSpec{}, Meta: map[string]string{"message": "new disks", "user": "not-verified"}}
	_, err = c.API.Nodes().UpdateDrainOpts(c.Agent("c2").NodeID, drain, nil)
	harness.Must(t, err)

	screen := openDashboard(c.Drover())
	screen.Type("3/disks\r")
	screen.Await("1 of 1", `"new disks"; no record of who began it`)
	screen.Press("4")
	screen.AwaitLine("backup", "periodic", "failed")
	screen.Await("exit 7", "-02-29 03:00 JST")
	screen.Type("\r")
	screen.AwaitLine("▌", "backup/", "[0]", "failed")
	screen.AwaitGone(".backup[0]")
}
