// Package investigate holds the scenarios for search, logs, evidence, timelines,
// JSON, versions, files and the shell.
package investigate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

type scenario func(t *testing.T, c *harness.Cluster)

// TestOnOneCluster runs the scenarios that leave the agents alone. Its nodes
// advertise an address that no one may call, so every scenario also shows that
// drover needs only the servers.
func TestOnOneCluster(t *testing.T) {
	t.Parallel()
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a node's own address was asked for %s", r.URL.Path)
	}))
	t.Cleanup(trap.Close)
	hidden := sandbox.Client{HCL: fmt.Sprintf("advertise { http = %q }", trap.Listener.Addr())}
	measuring := sandbox.Client{HCL: hidden.HCL + "\n" + sandbox.ReportUsageHCL}
	c := harness.StartCluster(t, sandbox.Options{ACL: true, Clients: []sandbox.Client{measuring, hidden}})
	if got := c.Node("c1").HTTPAddr; got != trap.Listener.Addr().String() {
		t.Fatalf("c1 advertises %s", got)
	}
	for name, run := range map[string]scenario{
		"search as typed":            searchAsTyped,
		"logs follow and pause":      logsFollowAndPause,
		"logs switch task":           logsSwitchTask,
		"logs are saved":             logsAreSaved,
		"logs survive bad output":    logsSurviveBadOutput,
		"logs survive a flood":       logsSurviveAFlood,
		"logs survive a resize":      logsSurviveAResize,
		"logs merge":                 logsMergeWithReplacements,
		"logs keep to the limit":     logsKeepToTheConnectionLimit,
		"logs resume":                logsResumeAfterABreak,
		"logs need a permission":     logsNeedAPermission,
		"logs are printed":           logsArePrinted,
		"logs are printed live":      logsArePrintedAsTheyCome,
		"evidence needs no key":      evidenceNeedsNoKey,
		"evidence keeps to its row":  evidenceKeepsToItsRow,
		"usage is live":              usageIsLive,
		"usage and checks":           usageIsMissingAndACheckFails,
		"timeline tells changes":     timelineTellsWhatChanged,
		"timeline follows the chain": timelineFollowsTheChain,
		"timeline lists tasks":       timelineListsTasksInOrder,
		"JSON is searchable":         jsonIsSearchable,
		"versions and revert":        versionsShowValuesAndRevert,
		"files":                      filesOfAFinishedAllocation,
		"shell":                      shellResizesAndReturns,
		"shell is refused":           shellIsRefused,
		"shell hangs":                shellCanBeLeftWhenItHangs,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c.ForSubtest(t))
		})
	}
}

// submitJob registers a job that ends with the test.
func submitJob(t *testing.T, c *harness.Cluster, job sandbox.Job) {
	t.Helper()
	c.Submit(job)
	t.Cleanup(func() { c.Stop(job) })
}

// startJob submits a job and returns its allocations once they run.
func startJob(t *testing.T, c *harness.Cluster, job sandbox.Job) sandbox.Allocs {
	t.Helper()
	submitJob(t, c, job)
	c.AwaitRunning(job, max(job.Count, 1))
	// An allocation reads running as soon as its first task does.
	return c.AwaitAllocs(job, "every task to start", func(l sandbox.Allocs) bool {
		return len(l.Where(func(a *api.AllocationListStub) bool {
			return slices.ContainsFunc(job.Tasks, func(t sandbox.Task) bool { return t.Hook == "" && a.TaskStates[t.Name].StartedAt.IsZero() })
		})) == 0
	})
}

// openOnAlloc opens the dashboard with the cursor on an allocation.
func openOnAlloc(d *harness.Drover, a *api.AllocationListStub, flags ...string) *harness.Screen {
	screen := d.Open(80, 24, append(flags, a.ID)...)
	screen.AwaitLine("▌", a.ID[:8])
	screen.Await("Tasks")
	screen.AwaitGone("loading")
	return screen
}

// openView opens a view by its number, with the cursor on a name.
func openView(d *harness.Drover, number, name string) *harness.Screen {
	screen := d.Open(80, 24)
	screen.Await("live")
	screen.Press(number)
	answerPrompt(screen, "/", "^"+name+"$")
	screen.AwaitLine("▌", name)
	return screen
}

// answerPrompt presses a key that opens a prompt, and answers it.
func answerPrompt(screen *harness.Screen, key, text string) {
	screen.Press(key, "ctrl+u")
	screen.Type(text)
	screen.Press("enter")
}

// A cue holds a task's script back until the test gives it.
type cue string

func newCue(t *testing.T) cue {
	t.Helper()
	// The task may run as another user, who cannot enter t.TempDir.
	dir, err := os.MkdirTemp("", "drover-cue-") //nolint:usetesting // see above
	harness.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	harness.Must(t, os.Chmod(dir, 0o755))
	return cue(filepath.Join(dir, "go"))
}

func (c cue) await() string { return "until [ -e " + string(c) + " ]; do sleep 0.1; done; " }

func (c cue) give(t *testing.T) {
	t.Helper()
	harness.Must(t, os.WriteFile(string(c), nil, 0o600))
}

// containsInOrder reports whether the parts occur in text one after another.
func containsInOrder(text string, parts ...string) bool {
	for _, part := range parts {
		var found bool
		if _, text, found = strings.Cut(text, part); !found {
			return false
		}
	}
	return true
}

func awaitInOrder(screen *harness.Screen, parts ...string) {
	screen.AwaitThat(fmt.Sprintf("%q in this order", parts), func(text string) bool { return containsInOrder(text, parts...) })
}

func mustAtoi(t *testing.T, digits string) int {
	t.Helper()
	n, err := strconv.Atoi(digits)
	harness.Must(t, err)
	return n
}
