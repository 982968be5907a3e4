package investigate

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

// runInShell types a command and waits for its output.
func runInShell(screen *harness.Screen, command, output string) {
	screen.Type(command + "\r")
	screen.Await(output)
}

// wouldExecCrashTask reports whether the nodes are ones on which drover must refuse a shell.
func wouldExecCrashTask(c *harness.Cluster) bool {
	node := c.Node("c1")
	return c.NomadIsAtLeast("1.9.0") && !c.NomadIsAtLeast("1.10.0") && node.Attributes["kernel.name"] == "linux" && node.Attributes["os.cgroups.version"] == ""
}

const wouldCrash = "it would crash the task"

func shellResizesAndReturns(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "host", Tasks: []sandbox.Task{{Name: "agent", Hook: "prestart", Sidecar: true}, {Name: "server"}}})[0]
	d := c.Drover().IgnoringResizeRace()
	screen := openOnAlloc(d, a)

	screen.Press("s")
	screen.AwaitLine("▌", "server", "main")
	screen.Press("up", "enter")
	if wouldExecCrashTask(c) {
		screen.Await(wouldCrash)
		return
	}
	screen.Await("Shell in task agent of host.app[0]")
	runInShell(screen, `echo "in $NOMAD_TASK_NAME on $TERM"`, "in agent on xterm-256color")
	untilSize := func(size string) string {
		return `until [ "$(stty size)" = "` + size + `" ]; do sleep 0.1; done; stty size | tr ' ' x`
	}
	runInShell(screen, untilSize("24 80"), "24x80")
	screen.Resize(100, 30)
	runInShell(screen, untilSize("30 100"), "30x100")
	runInShell(screen, "sh -c 'echo asleep-$((1+1)); exec sleep 600'", "asleep-2")
	screen.Press("ctrl+c")
	screen.Await("^C")
	runInShell(screen, "exit 9", "exited with code 9")

	screen.AwaitLine("▌", a.ID[:8])
	screen.Await(strings.Repeat("─", 50))
	screen.Press("enter") // the first key is not swallowed
	screen.Await("timeline of", "Open a shell in task agent", "the shell exited with code 9")
	audit, err := os.ReadFile(filepath.Join(d.StateDir, "drover", "audit.jsonl"))
	harness.Must(t, err)
	if !containsInOrder(string(audit), `"action":"shell"`, a.ID, `"event":"result"`) || strings.Contains(string(audit), "stty") {
		t.Errorf("the audit log holds:\n%s", audit)
	}
}

func shellIsRefused(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "locked"})[0]
	proxy := harness.NewProxy(t, c.Addr)
	screen := openOnAlloc(c.Drover().With("NOMAD_ADDR="+proxy.URL), a, "-read-only")
	screen.Press("s")
	screen.Await("drover is read-only")
	if sent := proxy.Requests("/v1/client/allocation/" + a.ID + "/exec"); len(sent) > 0 {
		t.Errorf("a read-only drover sent %v", sent)
	}

	screen = openOnAlloc(c.Drover().With("NOMAD_TOKEN="+c.CreateToken("no-exec", readOnlyPolicy).SecretID), a)
	screen.Press("s")
	if wouldExecCrashTask(c) {
		screen.Await(wouldCrash)
	} else {
		screen.Await("lacks alloc-exec")
	}
	screen.AwaitLine("▌", a.ID[:8])
}

func shellCanBeLeftWhenItHangs(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "hung"})[0]
	proxy := harness.NewProxy(t, c.Addr)
	screen := openOnAlloc(c.Drover().With("NOMAD_ADDR="+proxy.URL), a)
	proxy.Answer("/v1/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	screen.Press("s")
	screen.Await("If it hangs")
	screen.Type("ls\r~.")
	screen.Await("Disconnected from the shell")
	screen.AwaitLine("▌", a.ID[:8])
}
