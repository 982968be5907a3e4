package acting

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

// maintenance is a roll's command whose work the test does. The command notes its
// node's name, and waits until the test lets it go.
type maintenance struct {
	t   *testing.T
	dir string
}

func newMaintenance(t *testing.T) maintenance { return maintenance{t: t, dir: t.TempDir()} }

func (m maintenance) command() string {
	return `cd ` + m.dir + `; echo "$DROVER_NODE_NAME" >>begun; echo "patching $DROVER_NODE_ADDRESS"
until [ -s exit ] || [ ! -e begun ]; do sleep 0.05; done; code=$(cat exit); rm exit; exit $code`
}

// begun lists the nodes for which the command has begun.
func (m maintenance) begun() []string {
	text, _ := os.ReadFile(filepath.Join(m.dir, "begun"))
	return strings.Fields(string(text))
}

func (m maintenance) awaitBegun(roll *harness.Process, nodes ...string) {
	m.t.Helper()
	harness.Await(m.t, "the command", func() bool { return len(m.begun()) >= len(nodes) || !roll.IsRunning() })
	if !slices.Equal(m.begun(), nodes) {
		m.t.Fatalf("the command ran for %v, not %v:\n%s%s", m.begun(), nodes, roll.Stdout(), roll.Stderr())
	}
}

// end returns once the command has taken its exit code.
func (m maintenance) end(code string) {
	m.t.Helper()
	path := filepath.Join(m.dir, "exit")
	harness.Must(m.t, os.WriteFile(path, []byte(code), 0o600))
	harness.Await(m.t, "the command's end", func() bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// probeService asks the copies of a service over HTTP until the test ends, and fails
// it if none of them answers.
func probeService(t *testing.T, c *harness.Cluster, name string) {
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	isAnyServing := func() bool {
		copies, _, err := c.LiveAPI().Services().Get(name, nil)
		for _, registration := range copies {
			reply, err := client.Get("http://" + net.JoinHostPort(registration.Address, strconv.Itoa(registration.Port)))
			if err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK {
				return true
			}
		}
		return err != nil
	}
	var probing sync.WaitGroup
	probing.Go(func() {
		for t.Context().Err() == nil {
			if !isAnyServing() {
				t.Errorf("no copy of %s answered at %s", name, time.Now().Format(time.StampMilli))
				return
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	t.Cleanup(probing.Wait)
}

func expectEligibleNodes(t *testing.T, c *harness.Cluster, want ...string) {
	t.Helper()
	var eligible []string
	for _, client := range c.Clients {
		if c.Node(client.Name).SchedulingEligibility == "eligible" {
			eligible = append(eligible, client.Name)
		}
	}
	if !slices.Equal(eligible, want) {
		t.Fatalf("the eligible nodes are %v, not %v", eligible, want)
	}
}

func TestRollSurvivesBeingKilledAndStopsAtABadNode(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(4)})
	// Three copies of this size leave one node's worth of room.
	web := sandbox.Job{Name: "web", Count: 2, MemoryMB: 3000, Service: "web", HTTPCheckPath: "/", Script: sandbox.HTTPServerScript}
	queue := sandbox.Job{Name: "queue", MemoryMB: 3000}
	shipper := sandbox.Job{Name: "shipper", Type: "system", Node: "c1"}
	c.Deploy(web, queue, shipper)
	probeService(t, c, "web")
	drover := c.Drover()
	patch := newMaintenance(t)
	args := []string{"roll", "-datacenter", "dc1", "-exec", patch.command(), "-yes", "-down-within", "1s"}
	reboot := func(node string) { harness.Must(t, c.Agent(node).Reboot(c.Context())) }

	drover.Run(append(args, "-read-only")...).Expect(1, "read-only")
	drover.Run("roll", "-datacenter", "dc2", "-exec", "true", "-yes").Expect(1, "no node matches -datacenter dc2", "dc1")

	first := drover.Start(args...)
	patch.awaitBegun(first, "c1")
	first.Await("c1 is node 1 of 4", "patching 127.0.0.1")
	drover.Run(args...).Expect(1, "another drover", "at c1, node 1 of 4")
	screen := drover.Open(80, 24)
	screen.Await("Roll: c1 is node 1 of 4", "maintenance")
	reboot("c1")
	patch.end("255")

	// drover dies, and its command goes on to reboot the node.
	patch.awaitBegun(first, "c1", "c2")
	c.AwaitRunning(shipper, 1)
	screen.Await("Roll: c2 is node 2 of 4", "left")
	first.Signal(syscall.SIGKILL)
	first.Wait()
	reboot("c2")
	patch.end("0")
	drover.Run("roll", "c4", "-exec", "true", "-yes").Expect(1, "is unfinished", "-start-over")

	// Another machine has none of the first one's files. c3 restarts only its agent.
	second := c.Drover().Start(args...)
	patch.awaitBegun(second, "c1", "c2", "c3")
	c.Restart("c3")
	patch.end("0")
	second.Wait().Expect(1, "Resume the roll at c2", "c3 did not reboot")
	expectEligibleNodes(t, c, "c1", "c2", "c4")

	// c4 does not come back.
	third := drover.Start(args...)
	patch.awaitBegun(third, "c1", "c2", "c3", "c3")
	reboot("c3")
	patch.end("0")
	patch.awaitBegun(third, "c1", "c2", "c3", "c3", "c4")
	c.Kill("c4")
	patch.end("255")
	third.Await("c4 is not back")
	third.Signal(os.Interrupt)
	third.Wait().Expect(1, "Stopped")
	drover.Run(append(args, "-back-within", "1s")...).Expect(1, "Halted", "c4 is not back")
	expectEligibleNodes(t, c, "c1", "c2", "c3")

	reboot("c4")
	last := drover.Start(args...)
	last.Wait().Expect(0, "Verified")
	patch.awaitBegun(last, "c1", "c2", "c3", "c3", "c4")
	expectEligibleNodes(t, c, "c1", "c2", "c3", "c4")
	screen.AwaitGone("Roll:")
	drover.Run(append(args, "-dry-run")...).Expect(0, "Roll c1, c2, c3 and c4")
}

func TestRollWaitsForANewCriticalFindingAndStopsAtAFailedCommand(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: []sandbox.Client{{Class: "old"}, {Class: "old"}, {}}})
	web := sandbox.Job{Name: "web", Node: "c3", Service: "web", HTTPCheckPath: "/", Script: sandbox.HTTPServerScript}
	c.Deploy(web)
	c.SetEligible("c1", false)
	const leastPolicy = `namespace "*" { capabilities = ["list-jobs", "read-job"] }
node { policy = "write" }`
	drover := c.Drover().With("NOMAD_TOKEN=" + c.CreateToken("roller", leastPolicy).SecretID)
	patch := newMaintenance(t)

	roll := drover.Start("roll", "-class", "old", "-exec", patch.command(), "-expect", "none", "-grace", "0s", "-yes")
	patch.awaitBegun(roll, "c1")
	harness.Must(t, c.SetHTTPFailing(c.Allocs(web)[0].ID, true))
	drover.RunUntil(func(r harness.Result) bool { return r.Code == 2 }, "check", "-grace", "0s")
	patch.end("0")
	roll.Await("c1 is ineligible now, and stays so", "a new critical finding is open: web")
	expectEligibleNodes(t, c, "c2", "c3")

	c.Stop(web)
	patch.awaitBegun(roll, "c1", "c2")
	patch.end("3")
	roll.Wait().Expect(1, "Halted", "the command exited 3: patching 127.0.0.1")
	expectEligibleNodes(t, c, "c3")

	// A corrected command goes on with the same roll.
	upgrade := newMaintenance(t)
	roll = drover.Start("roll", "-class", "old", "-exec", upgrade.command(), "-expect", "agent", "-down-within", "1s", "-resume", "-yes")
	upgrade.awaitBegun(roll, "c2")
	started := c.Node("c2").Drivers["raw_exec"].UpdateTime
	c.Restart("c2")
	c.AwaitNode("c2", "to register again", func(n *api.Node) bool { return n.Drivers["raw_exec"].UpdateTime.After(started) })
	upgrade.end("0")
	roll.Wait().Expect(0, "Verified")
	expectEligibleNodes(t, c, "c2", "c3")
}
