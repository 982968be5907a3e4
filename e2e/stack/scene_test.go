//go:build stack

package stack_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"drover/clock"
	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

// findingTimeout is longer than harness.WaitTimeout, because Nomad looks at Docker and
// at a CSI plugin only every 30 s, and a cured outage is reported for another minute.
const findingTimeout = 2 * time.Minute

// scene is one scenario's cluster. Scenarios run one at a time, so the daemons can have fixed ports.
type scene struct {
	*harness.Cluster
	t      *testing.T
	drover *harness.Drover
	// env is that of the operator's shell.
	env []string
}

// newScene starts a cluster. Unless the options name clients it has none yet, so that
// the daemons which a client looks for can start first.
func newScene(t *testing.T, options sandbox.Options) *scene {
	if options.Clients == nil {
		options.Clients = sandbox.DefaultClients(0)
	}
	c := harness.StartCluster(t, options)
	s := &scene{Cluster: c, t: t, drover: c.Drover()}
	path := []string{filepath.Dir(c.Nomad.Path), filepath.Dir(os.Getenv("DROVER_VAULT")), os.Getenv("PATH")}
	s.env = append(c.Env(), "HOME="+s.drover.Home, "PATH="+strings.Join(path, ":"))
	t.Cleanup(s.releaseMounts)
	return s
}

// run runs a subtest on the same cluster, and purges its jobs afterwards.
func (s *scene) run(name string, story func(*scene)) {
	s.t.Run(name, func(t *testing.T) {
		own := &scene{Cluster: s.ForSubtest(t), t: t, drover: s.ForSubtest(t).Drover(), env: s.env}
		before := own.jobIDs()
		t.Cleanup(func() {
			for _, id := range own.jobIDs() {
				if !slices.Contains(before, id) {
					own.purge(sandbox.Job{Name: id})
				}
			}
		})
		story(own)
	})
}

// purge waits for the job's end first, or the verdict on its node would doubt that end.
func (s *scene) purge(job sandbox.Job) {
	s.Stop(job)
	for _, client := range s.Clients {
		s.awaitEnded(job, client.Name)
	}
	_, _, err := s.API.Jobs().Deregister(job.Name, true, sandbox.WriteOptions(s.Context(), ""))
	harness.Must(s.t, err)
}

func (s *scene) jobIDs() (ids []string) {
	jobs, _, err := s.API.Jobs().List(sandbox.QueryOptions(s.Context(), ""))
	harness.Must(s.t, err)
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

// releaseMounts lets the sandbox remove its folder, in which root daemons have mounted
// things. They are frozen first, so that they mount no more.
func (s *scene) releaseMounts() {
	pids, err := s.PIDs()
	harness.Must(s.t, err)
	for _, pid := range pids {
		_ = unix.Kill(pid, unix.SIGSTOP)
	}
	for _, target := range slices.Backward(s.mountsUnder(s.Dir)) {
		_ = unix.Unmount(target, unix.MNT_DETACH)
	}
}

// mountsUnder reads the kernel's mount table.
func (s *scene) mountsUnder(dir string) (targets []string) {
	table, err := os.ReadFile("/proc/self/mounts")
	harness.Must(s.t, err)
	for line := range strings.Lines(string(table)) {
		if target := strings.Fields(line)[1]; strings.HasPrefix(target, dir+"/") {
			targets = append(targets, target)
		}
	}
	return targets
}

// daemon is a program beside the agents, with a shell command that succeeds once it is ready.
type daemon struct {
	*sandbox.Daemon
	readyCommand string
}

func (s *scene) startDaemon(name, readyCommand string, commandLine ...string) *daemon {
	s.t.Helper()
	d := &daemon{Daemon: s.NewDaemon(name, commandLine...), readyCommand: readyCommand}
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.t.Logf("the log of %s ends:\n%s", name, d.LogTail(4))
		}
	})
	s.start(d)
	return d
}

func (s *scene) start(d *daemon) {
	s.t.Helper()
	harness.Must(s.t, d.Start(s.Context(), func() error {
		_, err := s.tryShell(d.readyCommand)
		return err
	}))
}

func (s *scene) addClients(n int, hcl string) {
	s.t.Helper()
	harness.Must(s.t, s.AddRootClients(s.Context(), n, hcl))
}

// writeFile writes a file in the cluster's folder, and returns its path.
func (s *scene) writeFile(name, text string) string {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	harness.Must(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *scene) tryShell(command string) (string, error) {
	cmd := exec.CommandContext(s.Context(), "/bin/sh", "-c", command)
	cmd.Env = s.env
	cmd.Dir = s.drover.Home
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", command, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

// shell runs a command as an operator would paste it.
func (s *scene) shell(command string) string {
	s.t.Helper()
	out, err := s.tryShell(command)
	harness.Must(s.t, err)
	return out
}

// fixCommand is a finding's command, which must start as wanted.
func (s *scene) fixCommand(f *rules.Finding, wanted string) string {
	s.t.Helper()
	if !strings.HasPrefix(f.Fix.Command, wanted) {
		s.t.Fatalf("the fix is %+v, want a command that starts %q", f.Fix, wanted)
	}
	return f.Fix.Command
}

// report is what check -json prints.
type report struct {
	Status    rules.Status
	Findings  []*rules.Finding
	Unchecked []struct{ What, Why, Cure string }
}

// find returns a finding of the rule whose own text holds all the words.
func (r report) find(rule rules.Rule, words ...string) *rules.Finding {
	for _, row := range r.Findings {
		for f := range row.All() {
			own := *f
			own.Related = nil
			text, err := json.Marshal(own)
			isMissing := func(word string) bool { return !strings.Contains(string(text), word) }
			if err == nil && f.Rule == rule && !slices.ContainsFunc(words, isMissing) {
				return f
			}
		}
	}
	return nil
}

func (r report) problems() []*rules.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f *rules.Finding) bool { return f.Severity == rules.Info })
}

// await runs check until its report meets a condition, and logs what it then prints.
func (s *scene) await(what string, isDone func(report) bool) report {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), findingTimeout)
	defer cancel()
	for {
		var r report
		s.drover.Run("check", "-grace", "0s", "-json").DecodeJSON(&r)
		if isDone(r) {
			s.t.Logf("%s:\n%s", what, s.drover.Run("check", "-grace", "0s").Stdout)
			return r
		}
		if clock.Sleep(ctx, time.Second) != nil {
			s.t.Fatalf("gave up waiting for %s; the last run was %v", what, s.drover.Run("check", "-grace", "0s"))
		}
	}
}

// awaitFinding waits for a finding, or a symptom, whose own text holds the words.
func (s *scene) awaitFinding(rule rules.Rule, words ...string) *rules.Finding {
	s.t.Helper()
	return s.await(string(rule), func(r report) bool { return r.find(rule, words...) != nil }).find(rule, words...)
}

// awaitOnlyProblem waits until there is one row above info, of that rule and with those words.
func (s *scene) awaitOnlyProblem(rule rules.Rule, words ...string) *rules.Finding {
	s.t.Helper()
	return s.await(fmt.Sprintf("only %s with %q", rule, words), func(r report) bool {
		rows := r.problems()
		return len(rows) == 1 && rows[0] == r.find(rule, words...)
	}).problems()[0]
}

// awaitClear waits until nothing ranks above info, and the given rules are silent.
func (s *scene) awaitClear(silent ...rules.Rule) {
	s.t.Helper()
	s.await("all to clear", func(r report) bool {
		return r.Status == rules.StatusOK && !slices.ContainsFunc(silent, func(rule rules.Rule) bool { return r.find(rule) != nil })
	})
}

// expectFix fails the test unless the summary of a finding's fix holds the text.
func (s *scene) expectFix(f *rules.Finding, text string) {
	s.t.Helper()
	if !strings.Contains(f.Fix.Summary, text) {
		s.t.Errorf("the fix is %+v, want %q in it", f.Fix, text)
	}
}
