// Package diagnosis_test stages incidents on real agents, sees drover check name
// them, runs the command that it offers, and sees them clear.
package diagnosis_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/rules"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

// report is what check -json prints.
type report struct {
	Status     rules.Status
	Incomplete []string
	Findings   []*rules.Finding
	Hidden     int
}

func parse(result harness.Result) (r report) {
	result.DecodeJSON(&r)
	return r
}

// find returns a finding of the rule whose own text holds all the words.
func (r report) find(rule rules.Rule, words ...string) *rules.Finding {
	for _, row := range r.Findings {
		for f := range row.All() {
			own := *f
			own.Related = nil
			text, err := json.Marshal(own)
			if err == nil && f.Rule == rule && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(string(text), w) }) {
				return f
			}
		}
	}
	return nil
}

func (r report) problems() []*rules.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f *rules.Finding) bool { return f.Severity == rules.Info })
}

// scene is one scenario's view of a cluster: all of it, or one namespace.
type scene struct {
	*harness.Cluster
	t         *testing.T
	drover    *harness.Drover
	namespace string
}

func newScene(t *testing.T, options sandbox.Options) *scene {
	t.Parallel()
	c := harness.StartCluster(t, options)
	return &scene{Cluster: c, t: t, drover: c.Drover()}
}

// runInNamespace runs a subtest that has a namespace of the scene's cluster to itself.
func (s *scene) runInNamespace(name string, run func(*scene)) {
	s.t.Run(name, func(t *testing.T) {
		t.Parallel()
		c := s.ForSubtest(t)
		namespace := regexp.MustCompile(`\W+`).ReplaceAllString(name, "-")
		c.CreateNamespace(namespace)
		own := &scene{Cluster: c, t: t, drover: c.Drover().With("NOMAD_NAMESPACE=" + namespace), namespace: namespace}
		t.Cleanup(own.stopJobs)
		run(own)
	})
}

func (s *scene) stopJobs() {
	jobs, _, err := s.API.Jobs().List(sandbox.QueryOptions(s.Context(), s.namespace))
	harness.Must(s.t, err)
	for _, job := range jobs {
		s.Stop(s.job(sandbox.Job{Name: job.ID}))
	}
}

// job puts a job in the scene's namespace.
func (s *scene) job(job sandbox.Job) sandbox.Job {
	job.Namespace = s.namespace
	return job
}

func (s *scene) await(isDone func(report) bool) report {
	s.t.Helper()
	return parse(s.drover.RunUntil(func(r harness.Result) bool { return isDone(parse(r)) }, "check", "-grace", "0s", "-json"))
}

// awaitFinding waits for a finding whose own text holds the words.
func (s *scene) awaitFinding(rule rules.Rule, words ...string) *rules.Finding {
	s.t.Helper()
	return s.await(func(r report) bool { return r.find(rule, words...) != nil }).find(rule, words...)
}

// awaitOnlyProblem waits until there is one problem, of that rule and with those words, and
// with the given rules among its symptoms.
func (s *scene) awaitOnlyProblem(rule rules.Rule, symptoms []rules.Rule, words ...string) *rules.Finding {
	s.t.Helper()
	r := s.await(func(r report) bool {
		rows := r.problems()
		return len(rows) == 1 && rows[0] == r.find(rule, words...) &&
			!slices.ContainsFunc(symptoms, func(symptom rules.Rule) bool { return report{Findings: rows}.find(symptom) == nil })
	})
	if testing.Verbose() {
		s.t.Log(s.drover.Run("check", "-grace", "0s").Stdout)
	}
	return r.problems()[0]
}

// awaitClear waits until nothing ranks above info, and the given rules are silent.
func (s *scene) awaitClear(silent ...rules.Rule) {
	s.t.Helper()
	s.await(func(r report) bool {
		return r.Status == rules.StatusOK && !slices.ContainsFunc(silent, func(rule rules.Rule) bool { return r.find(rule) != nil })
	})
}

// applyFix runs a finding's command as an operator would paste it.
func (s *scene) applyFix(f *rules.Finding, wanted string) string {
	s.t.Helper()
	if !strings.HasPrefix(f.Fix.Command, wanted) {
		s.t.Fatalf("the fix is %+v, want a command that starts %q", f.Fix, wanted)
	}
	return s.shell(f.Fix.Command)
}

func (s *scene) shell(command string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.Context(), "/bin/sh", "-c", command)
	cmd.Env = append(s.Env(), "HOME="+s.drover.Home, "PATH="+filepath.Dir(s.Nomad.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	cmd.Env = append(cmd.Env, "VAR_ITEM=KEY=1") // what a fix asks the operator to supply
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	wasKilled := strings.Contains(command, "-s SIGKILL") && strings.Contains(string(out), harness.ExecutorGoneMessage)
	if err != nil && !wasKilled {
		s.t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}

// touch makes a file that the scene's tasks see as $SHARED/name.
func (s *scene) touch(name string) {
	s.t.Helper()
	harness.Must(s.t, os.WriteFile(filepath.Join(s.SharedDir, name), nil, 0o644))
}

// slowToStop is a job that only SIGKILL ends within the test.
func slowToStop(name string) sandbox.Job {
	return sandbox.Job{Name: name, Script: sandbox.IgnoreSignalsScript, KillTimeout: 30 * time.Minute}
}

func editGroup(edit func(*api.TaskGroup)) func(*api.Job) {
	return func(job *api.Job) { edit(job.TaskGroups[0]) }
}

func symptoms(list ...rules.Rule) []rules.Rule { return list }
