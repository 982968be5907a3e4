//go:build linux

package demo_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{})
	c.CreateNamespace("staging")
	slow := sandbox.Job{Name: "slow", Script: sandbox.IgnoreSignalsScript, KillTimeout: time.Hour}
	c.Deploy(slow)
	c.Stop(slow)
	stopping := c.AwaitAllocs(slow, "a stop", func(l sandbox.Allocs) bool { return len(l.WithStatus("stop", "running")) == 1 })[0]
	for _, job := range []sandbox.Job{{Name: "web"}, {Name: "web", Namespace: "staging"}, {Name: "worker", Namespace: "staging"}, {Name: "pay$(day):1"}, {Name: "x\x1b[2J"}} {
		job.Node = "nowhere"
		c.Submit(job)
	}

	t.Run("words", func(t *testing.T) {
		d := c.ForSubtest(t).Drover()
		for line, want := range map[string]string{
			"d":                              "demo drain",
			"_":                              "",
			"-region x che":                  "check",
			"help res":                       "restart",
			"completion ":                    "bash fish zsh",
			"drain -dead":                    "-deadline",
			"drain --dry":                    "--dry-run",
			"drain ":                         "c1 c2",
			"drain c1 -deadline 1h ":         "c2",
			"drain -deadline ":               "",
			"wait c1 ":                       "",
			"restart w":                      "web worker",
			"restart -namespace default w":   "web",
			"restart x":                      "",
			"restart web -mode ":             "in-place replace",
			"restart web -mode=r":            "-mode=replace",
			"cleanup ":                       "c1 c2 pay$(day):1 slow web worker",
			"kill ":                          stopping.ID[:8],
			"check -namespace ":              "default staging",
			"check -ignore drain-st":         "drain-stalled",
			"check -ca-cert ":                ":files",
			"drain -debug log -nonsense=1 c": "c1 c2",
			"drain -address " + harness.RefusingAddr(t) + " ": "",
		} {
			result := d.Run(append([]string{"__complete", "--"}, strings.Split(line, " ")...)...).Expect(0)
			var got []string
			for offer := range strings.Lines(result.Stdout) {
				got = append(got, strings.Fields(offer)[0])
			}
			if !slices.Equal(got, strings.Fields(want)) || result.Stderr != "" {
				t.Errorf("after %q want %q from %v", line, want, result)
			}
		}
		if _, err := os.Stat(filepath.Join(d.Home, "log")); err == nil {
			t.Error("completion wrote the debug log")
		}
		d.Run("completion", "tcsh").Expect(2, "bash, zsh or fish")
	})

	t.Run("bash", func(t *testing.T) {
		bash, err := exec.LookPath("bash")
		harness.Must(t, err)
		d := harness.NewDrover(t, "PS1=ready> ", "PATH="+filepath.Dir(harness.BinaryPath(t)))
		d.Prepare = func(cmd *exec.Cmd) { cmd.Path, cmd.Args = bash, []string{"bash", "--norc"} }
		screen := d.Open(120, 24)
		screen.Await("ready>")
		screen.Type("eval \"$(drover completion bash)\"; PS1='loaded> '\r")
		screen.AwaitMatch(`(?m)^loaded>`)

		screen.Type("drover rest\t-addr\t\x7f=" + c.Addr + " -mode=in\tpa\t")
		screen.Await("drover restart -address=" + c.Addr + ` -mode=in-place pay\$\(day\):1`)
	})
}
