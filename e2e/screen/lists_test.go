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
	screen.Await("MEMORY↓")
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
