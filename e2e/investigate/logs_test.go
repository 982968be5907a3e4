package investigate

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

const logsPath = "/v1/client/fs/logs/"

// awaitWritten waits until the log of the task "main" holds a text.
func awaitWritten(t *testing.T, c *harness.Cluster, a *api.AllocationListStub, stream, text string) {
	t.Helper()
	harness.Await(t, text, func() bool {
		body, err := c.LiveAPI().Raw().Response(logsPath+a.ID+"?task=main&plain=true&type="+stream, sandbox.QueryOptions(c.Context(), a.Namespace))
		if err != nil {
			return false
		}
		written, _ := io.ReadAll(body)
		return body.Close() == nil && strings.Contains(string(written), text)
	})
}

func logsFollowAndPause(t *testing.T, c *harness.Cluster) {
	more := newCue(t)
	a := startJob(t, c, sandbox.Job{Name: "chatty", Script: "seq -f 'line %g.' 200; echo 'disk is slow' >&2; " +
		more.await() + "seq -f 'late %g.' 5; printf 'no line break'; " + sandbox.IdleScript})[0]
	awaitWritten(t, c, a, "stdout", "line 200.")
	awaitWritten(t, c, a, "stderr", "disk is slow")
	screen := openOnAlloc(c.Drover(), a)

	screen.Press("l")
	screen.Await("following", "line 200.", "! disk is slow", "not in time order")
	screen.Press("g")
	screen.Await("paused", "line 1.")
	more.give(t)
	screen.Await("6 new lines", "line 1.")
	screen.Press("G")
	screen.Await("following", "late 5.", "no line break")

	answerPrompt(screen, "/", "77.")
	screen.AwaitLine("▌", "line 177.")
	screen.Await("2 of 2")
	screen.Press("n")
	screen.AwaitLine("▌", "line 77.")
	screen.Press("esc", "G")
	answerPrompt(screen, "f", "late !3")
	screen.Await("late 2.", "late 4.", "4 of 208")
	screen.AwaitGone("late 3.", "line 200.")

	screen.Press("esc", "e")
	screen.AwaitGone("stdout", "late 5.")
	screen.Await("disk is slow")
	screen.Press("e")
	screen.Await("late 5.")
	screen.AwaitGone("disk is slow")
	screen.Press("esc")
	screen.AwaitLine("▌", a.ID[:8])
}

func logsSwitchTask(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "pair", Tasks: []sandbox.Task{
		{Name: "envoy", Hook: "prestart", Sidecar: true, Script: "echo proxying; " + sandbox.IdleScript},
		{Name: "server", Script: "echo serving; " + sandbox.IdleScript},
	}})[0]
	screen := openOnAlloc(c.Drover(), a)

	screen.Press("l")
	screen.Await("[server]", "serving")
	screen.Press("T")
	screen.AwaitLine("envoy", "│ proxying")
	screen.AwaitLine("server", "│ serving")
	screen.Press("T")
	screen.Await("[envoy]", "proxying")
	screen.AwaitGone("serving")
}

func logsAreSaved(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "saver", Script: "seq -f 'kept %g' 3; echo dropped; " + sandbox.IdleScript})[0]
	d := c.Drover()
	screen := openOnAlloc(d, a)
	screen.Press("l")
	screen.Await("dropped")

	answerPrompt(screen, "f", "kept")
	answerPrompt(screen, "S", "out.log")
	screen.Await("Saved 3 lines")
	screen.Press("esc")
	answerPrompt(screen, "S", "~/out.log")
	screen.Await("exists already")
	answerPrompt(screen, "S", "nowhere/out.log")
	screen.Await("Not saved: no such file")

	path := filepath.Join(d.Home, "out.log")
	saved, err := os.ReadFile(path)
	harness.Must(t, err)
	info, err := os.Stat(path)
	harness.Must(t, err)
	if string(saved) != "kept 1\nkept 2\nkept 3\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("saved %q with mode %v", saved, info.Mode())
	}
}

func logsSurviveBadOutput(t *testing.T, c *harness.Cluster) {
	binary, long := newCue(t), newCue(t)
	a := startJob(t, c, sandbox.Job{Name: "noisy", Script: `printf '\033]0;owned\007\033[2J\033[31mred\033[0m\n'; ` +
		binary.await() + "head -c 100000 /dev/urandom; echo; echo after the noise; " +
		long.await() + `printf begin; head -c 1048576 /dev/zero | tr '\0' x; echo; echo after the long line; ` + sandbox.IdleScript})[0]
	// Another story's trouble would ring the bell too.
	var noAlarms []string
	for _, about := range rules.Catalogue() {
		noAlarms = append(noAlarms, "-ignore", string(about.Rule))
	}
	screen := openOnAlloc(c.Drover(), a, noAlarms...)

	screen.Press("l")
	screen.Await(`\x1b]0;owned\x07\x1b[2Jred`)
	binary.give(t)
	screen.Await("after the noise", "logs of noisy", "following")
	long.give(t)
	screen.Await("after the long line", "bytes]", "logs of noisy", "following")
	// A pause of the writer may have split the line. From the file it comes whole.
	screen.Press("H")
	screen.Await("after the long line", "1032197", "logs of noisy", "following")
	screen.Press("w")
	screen.AwaitLine("beginxxx", "…")
	screen.Press("right")
	screen.AwaitGone("beginxxx")
	if screen.Title() == "owned" || screen.BellCount() > 0 || !screen.IsOnAltScreen() {
		screen.Fatalf("the output reached the terminal: title %q, %d bells", screen.Title(), screen.BellCount())
	}
}

// The task writes 80,000 lines at about 10,000 a second, through files of 1 MB.
func logsSurviveAFlood(t *testing.T, c *harness.Cluster) {
	const total, kept = 80_000, 50_000
	flood, rest := newCue(t), newCue(t)
	burst := func(from, to int) string {
		return "for i in $(seq " + strconv.Itoa(from) + " " + strconv.Itoa(to) + "); do " +
			"seq -f 'request %g took 12 ms and went well, thank you' $((i*1000+1)) $((i*1000+1000)); sleep 0.09; done; "
	}
	a := startJob(t, c, sandbox.Job{
		Name: "flood", Script: "echo ready; " + flood.await() + burst(0, 9) + rest.await() + burst(10, 79) + sandbox.IdleScript,
		Edit: func(j *api.Job) {
			j.TaskGroups[0].Tasks[0].LogConfig = &api.LogConfig{MaxFiles: new(8), MaxFileSizeMB: new(1)}
		},
	})[0]
	d := c.Drover()
	screen := openOnAlloc(d, a)
	screen.Press("l")
	screen.Await("ready")

	flood.give(t)
	screen.Await("request 10000 ")
	screen.Press("g")
	screen.Await("paused", "│ ready")
	rest.give(t)
	screen.AwaitMatch(`paused, \d{4,} new lines`)
	screen.Press("j")
	screen.AwaitGone("│ ready")
	screen.Await("paused, 70000 new lines", "│ request 1 took")
	screen.Press("G")
	screen.Await("request 80000 ", "following")

	answerPrompt(screen, "S", "flood.log")
	screen.Await("Saved 50000 lines")
	saved, err := os.ReadFile(filepath.Join(d.Home, "flood.log"))
	harness.Must(t, err)
	for i, line := range strings.Split(strings.TrimSpace(string(saved)), "\n") {
		if want := "request " + strconv.Itoa(total-kept+1+i) + " took 12 ms and went well, thank you"; line != want {
			t.Fatalf("line %d is %q, want %q", i, line, want)
		}
	}

	// A fresh look starts in the middle of a rotated file.
	screen.Press("esc", "l")
	screen.Await("request 80000 ")
	screen.Press("g")
	screen.AwaitMatch(`earlier stdout is not loaded.*\n │ request \d+ took`)
	screen.Press("H")
	answerPrompt(screen, "f", `request\ 40000`)
	screen.Await("request 40000 took")
}

// On a slow link, output drawn for the old size arrives after the resize.
func logsSurviveAResize(t *testing.T, c *harness.Cluster) {
	a := startJob(t, c, sandbox.Job{Name: "tall", Script: "seq -f 'line %g of a log that is long enough to scroll' 200 | awk '{print $0, $2*7919}'; " + sandbox.IdleScript})[0]
	screen := openOnAlloc(c.Drover(), a)
	screen.Press("l")
	screen.Await("line 200 ")

	screen.StopReading()
	screen.Press("k", "k")
	time.Sleep(300 * time.Millisecond) // if it has not drawn by now, the test only gets easier
	screen.Resize(100, 40)
	screen.ResumeReading()
	screen.Await("1 Problems", "logs of tall", "line 170 ", "line 198 ", "q quit")
}

func logsMergeWithReplacements(t *testing.T, c *harness.Cluster) {
	job := sandbox.Job{Name: "fleet", Count: 2, Script: `echo "hello from $NOMAD_SHORT_ALLOC_ID"; ` + sandbox.IdleScript}
	old := startJob(t, c, job)
	whole := openView(c.Drover(), "4", "fleet")
	marked := c.Drover().Open(80, 24, "job:fleet")
	marked.Await(old[0].ID[:8], old[1].ID[:8])
	marked.Press("space", "j", "space")

	screens := []*harness.Screen{whole, marked}
	greeted := func(allocs sandbox.Allocs) {
		for _, screen := range screens {
			for _, a := range allocs {
				screen.AwaitLine(strings.TrimPrefix(a.Name, "fleet.")+" "+a.ID[:8], "hello from "+a.ID[:8])
			}
		}
	}
	whole.Press("l")
	marked.Press("l")
	greeted(old)
	stopAlloc(t, c, old[0])
	greeted(c.AwaitAllocs(job, "a replacement", func(l sandbox.Allocs) bool { return len(l) == 3 }))
}

func stopAlloc(t *testing.T, c *harness.Cluster, a *api.AllocationListStub) {
	t.Helper()
	_, err := c.LiveAPI().Allocations().Stop(&api.Allocation{ID: a.ID}, sandbox.QueryOptions(c.Context(), a.Namespace))
	harness.Must(t, err)
}

func logsKeepToTheConnectionLimit(t *testing.T, c *harness.Cluster) {
	startJob(t, c, sandbox.Job{Name: "crowd", Count: 7, Script: "echo present >&2; " + sandbox.IdleScript})
	proxy := harness.NewProxy(t, c.Addr)
	screen := openView(c.Drover().With("NOMAD_ADDR="+proxy.URL), "4", "crowd")
	present := func(n int) {
		screen.AwaitThat(strconv.Itoa(n)+" lines", func(text string) bool { return strings.Count(text, "present") == n })
	}

	screen.Press("l")
	screen.Await("Left out: 1 of 7 allocations")
	present(6)
	harness.Await(t, "12 logs to be read", func() bool { return proxy.CountInFlight(logsPath) == 12 })
	screen.Press("e")
	present(7)
	screen.AwaitGone("Left out")
}

func logsResumeAfterABreak(t *testing.T, c *harness.Cluster) {
	more := newCue(t)
	a := startJob(t, c, sandbox.Job{Name: "broken", Script: "echo before; " + more.await() + "echo afterwards; " + sandbox.IdleScript})[0]
	proxy := harness.NewProxy(t, c.Addr)
	screen := openOnAlloc(c.Drover().With("NOMAD_ADDR="+proxy.URL), a)
	screen.Press("l")
	screen.Await("before")

	mend := proxy.Refuse(logsPath)
	proxy.Cut(logsPath)
	screen.Await("Cannot read the logs", "retrying", "before")
	mend()
	screen.Await("stdout written meanwhile is missing")
	more.give(t)
	screen.Await("afterwards", "following")
	if strings.Count(screen.Text(), "before") != 1 {
		screen.Fatalf("a line is shown twice")
	}
}

const readOnlyPolicy = `namespace "*" { policy = "read" }
node { policy = "read" }`

func logsNeedAPermission(t *testing.T, c *harness.Cluster) {
	job := failingJob("private", 4, "a secret")
	submitJob(t, c, job)
	a := awaitFailed(c, job, 1)[0]
	drover := c.Drover().With("NOMAD_TOKEN=" + c.CreateToken("no-logs", readOnlyPolicy).SecretID)
	drover.Run("logs", "private").Expect(1, "lacks read-logs in namespace default").ExpectNone("a secret")
	drover.Run("logs", "private", "-f").Expect(1, "lacks read-logs in namespace default")

	screen := openOnAlloc(drover, a)
	screen.Await("exited with code 4", "lacks read-logs in namespace default")
	screen.Press("l")
	screen.Await("logs of private", "lacks read-logs in namespace default")
}

func awaitFailed(c *harness.Cluster, job sandbox.Job, n int) sandbox.Allocs {
	return c.AwaitAllocs(job, "failures", func(l sandbox.Allocs) bool {
		return len(l.Where(func(a *api.AllocationListStub) bool { return a.ClientStatus == "failed" })) == n
	})
}

func TestLogsThatAreOutOfReach(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ServerHCL: []string{sandbox.QuickHeartbeatsHCL}})
	done := sandbox.Job{Name: "done", Type: "batch", Script: "echo all done"}
	c.Submit(done)
	stranded := startJob(t, c, sandbox.Job{Name: "stranded", Script: "echo still here; " + sandbox.IdleScript})[0]
	finished := c.AwaitAllocs(done, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("run", "complete")) == 1 })[0]

	screen := openOnAlloc(c.Drover(), finished)
	screen.Press("l")
	screen.Await("all done", "complete")
	harness.Await(t, "the node to collect it", func() bool {
		_, err := c.LiveAPI().Raw().Query("/v1/client/allocation/"+finished.ID+"/gc", &struct{}{}, sandbox.QueryOptions(c.Context(), ""))
		return err == nil || err.Error() == "EOF"
	})
	harness.Await(t, "its logs to go", func() bool {
		_, _, err := c.LiveAPI().AllocFS().List(&api.Allocation{ID: finished.ID}, "alloc/logs", sandbox.QueryOptions(c.Context(), ""))
		return err != nil
	})
	screen.Press("H")
	screen.Await("garbage-collected this allocation")
	screen.Press("b")
	screen.Await("garbage-collected this allocation, so its files are gone")

	screen = openOnAlloc(c.Drover(), stranded)
	screen.Press("l")
	screen.Await("still here")
	c.Kill("c1")
	screen.Await("still here", "c1", "only it has the logs")
	screen.Await("is lost")
	screen.Press("3")
	screen.AwaitLine("c1", "down")
	screen.Press("2", "l")
	screen.Await("Node c1 is down, and only it has the logs")
	screen.Press("b")
	screen.Await("Node c1 is down, and only it has the files")
}
