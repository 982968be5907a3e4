package faults_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestOnlyTheNamedTargetIsChanged(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(0)})
	d := c.Drover()
	c.CreateNamespace("staging")
	oddIDs := []string{"api", "api/scale", "api/versions", "..", ".", "a/../api", "a//b", "b/", "a?b#c", "100%"}
	stopped := func(j *api.Job) { j.Stop = new(true) }
	for _, id := range oddIDs {
		c.Submit(sandbox.Job{Name: id, Namespace: "staging", Edit: stopped})
	}
	c.Submit(sandbox.Job{Name: "kept", Edit: stopped})
	deadJobs := func() []string {
		jobs, _, err := c.API.Jobs().List(&api.QueryOptions{Namespace: "*"})
		harness.Must(t, err)
		var ids []string
		for _, job := range jobs {
			if job.Status == "dead" {
				ids = append(ids, job.ID)
			}
		}
		slices.Sort(ids)
		return ids
	}
	areAllThere := func() bool { return len(deadJobs()) == len(oddIDs)+1 }
	harness.Await(t, "the jobs to be dead", areAllThere)
	d.Run("check").Expect(0)

	// An unset variable does not widen a purge, and a proxy's 404 does not verify one.
	d.With("NOMAD_NAMESPACE=staging").Run("cleanup", "-namespace", "", "-purge-jobs", "-yes").Expect(2, "-namespace is empty")
	proxy := harness.NewProxy(t, c.Addr)
	screen := d.Open(100, 40, "cleanup", "kept", "-purge-jobs", "-address", proxy.URL)
	screen.Await("[y/N]")
	proxy.Fail("/", http.StatusNotFound, "404 page not found")
	screen.Type("y\n")
	screen.Await("still trying")
	screen.Press("ctrl+c")
	if code := screen.Wait(); code != 1 || !areAllThere() {
		screen.Fatalf("exit %d, and the jobs left are %q", code, deadJobs())
	}

	auditPath := filepath.Join(d.StateDir, "drover", "audit.jsonl")
	expectSecondSignalToEndAPurge(t, c, d, auditPath)

	// A line that a crash cut short spoils no other.
	const cutLine = `{"v":1,"ti`
	harness.Must(t, os.WriteFile(auditPath, []byte(cutLine), 0o600))
	d.Run("cleanup", "-namespace", "staging", "-purge-jobs", "-yes").Expect(0, "cannot stop or purge a job whose ID ends in /scale")
	if got := deadJobs(); !slices.Equal(got, []string{"api/scale", "api/versions", "kept"}) {
		t.Errorf("the jobs left are %q", got)
	}
	audit, err := os.ReadFile(auditPath)
	harness.Must(t, err)
	for line := range strings.Lines(strings.TrimPrefix(string(audit), cutLine+"\n")) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the audit log has %q", line)
		}
	}

	// A printed command goes where -address did, though the shell's NOMAD_ADDR is another.
	var report struct {
		Plan struct{ Steps []struct{ Command string } }
	}
	elsewhere := "NOMAD_ADDR=" + harness.RefusingAddr(t)
	d.With(elsewhere).Run("cleanup", "kept", "-purge-jobs", "-dry-run", "-json", "-address", c.Addr).Expect(0).DecodeJSON(&report)
	pasted := exec.CommandContext(c.Context(), "/bin/sh", "-c", report.Plan.Steps[0].Command)
	pasted.Env = []string{elsewhere, "NOMAD_NAMESPACE=staging", "HOME=" + d.Home, "PATH=" + filepath.Dir(c.Nomad.Path)}
	out, err := pasted.CombinedOutput()
	if slices.Contains(deadJobs(), "kept") {
		t.Errorf("%s: %v\n%s", report.Plan.Steps[0].Command, err, out)
	}
}

// expectSecondSignalToEndAPurge signals drover while a proxy holds back its call.
func expectSecondSignalToEndAPurge(t *testing.T, c *harness.Cluster, d *harness.Drover, auditPath string) {
	t.Helper()
	proxy := harness.NewProxy(t, c.Addr)
	var isHeld atomic.Bool
	proxy.Answer("/v1/job/kept", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodDelete {
			proxy.Forward(w, r)
			return
		}
		isHeld.Store(true)
		<-r.Context().Done()
	})
	p := d.Start("cleanup", "kept", "-purge-jobs", "-yes", "-address", proxy.URL)
	harness.Await(t, "the call", isHeld.Load)
	harness.Await(t, "drover to end", func() bool {
		return !p.IsRunning() || syscall.Kill(p.PID(), syscall.SIGTERM) != nil
	})
	p.Wait().Expect(-1)
	audit, err := os.ReadFile(auditPath)
	harness.Must(t, err)
	expectCount(t, string(audit), "drover was ended during this step", 1)
}
