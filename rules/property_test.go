package rules

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"drover/cluster"
)

func oneOf[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "") }

func someAge(t *rapid.T) time.Duration {
	return oneOf(t, 0, second, minute, 5*minute, 2*hour, 2*day, -hour, now.Sub(time.Time{}))
}

func someText(t *rapid.T) string {
	return oneOf(t, "", "app", "other", "\x1b[2J\n", "Missing: (", "Missing: nomad.var.block(@)", "healthcheck", "${meta.", "*", "%s", "\xff")
}

func someTime(t *rapid.T) time.Time { return oneOf(t, ago(someAge(t)), time.Time{}) }

// changeAtRandom makes one change of any kind, sensible or not.
func changeAtRandom(t *rapid.T, w *world) {
	node, job, a := oneOf(t, w.nodes...), oneOf(t, w.jobs...), oneOf(t, w.allocs...)
	kind := oneOf(t, cluster.ServiceJob, cluster.BatchJob, cluster.SystemJob, cluster.SysbatchJob, "")
	oneOf(t,
		func() { w.node(someText(t)) },
		func() { w.job(someText(t), kind, oneOf(t, -1, 0, 1, 3), oneOf(t, 0, 3000, 9000)) },
		func() { w.run(job, oneOf(t, -1, 0, 1), node) },
		func() { w.place(job, oneOf(t, 0, 1), node, someAge(t)) },
		func() { w.update(job, someAge(t)) },
		func() { w.block(job, someAge(t)).NodeID = node.ID },
		func() {
			w.eval(job, oneOf(t, cluster.EvalPending, cluster.EvalBlocked, cluster.EvalComplete), someAge(t))
		},
		func() {
			status := oneOf(t, cluster.DeploymentRunning, cluster.DeploymentPaused, cluster.DeploymentFailed, cluster.DeploymentSuccessful)
			w.deploy(job, status, someAge(t), oneOf(t, 0, 1)).Groups[0].DesiredCanaries = oneOf(t, 0, 1)
		},
		func() { drain(node, someAge(t)) },
		func() { drained(node, someAge(t)) },
		func() { makeIneligible(node, someAge(t)) },
		func() { w.down(node, someAge(t)) },
		func() {
			node.HasDetails, node.Drain, node.StatusSince, node.Capacity = false, nil, time.Time{}, oneOf(t, node.Capacity, cluster.Resources{})
		},
		func() {
			node.Drivers = []cluster.Driver{{Name: "docker", Detected: oneOf(t, true, false), Description: someText(t)}}
		},
		func() { stop(a, someAge(t)).ShouldMigrate = oneOf(t, true, false) },
		func() { end(a, someAge(t)) },
		func() {
			a.ClientStatus = oneOf(t, cluster.ClientPending, cluster.ClientRunning, cluster.ClientFailed, cluster.ClientLost, cluster.ClientUnknown, "new")
		},
		func() { a.NextID, a.PreviousID = oneOf(t, w.allocs...).ID, oneOf(t, "", oneOf(t, w.allocs...).ID) },
		func() {
			a.Name, a.Group, a.JobType = oneOf(t, a.Name, someText(t)), oneOf(t, a.Group, someText(t)), kind
		},
		func() { a.Tasks, a.TasksKnown = nil, oneOf(t, true, false) },
		func() { a.Reschedules, a.Health = []time.Time{someTime(t), now, now}, cluster.HealthUnset },
		func() {
			a.Tasks = append(a.Tasks, cluster.Task{Name: someText(t), State: cluster.TaskPending, StartedAt: someTime(t)})
			addEvents(&a.Tasks[0], cluster.TaskEvent{
				Type: oneOf(t, cluster.TaskKilling, cluster.TaskTemplate, cluster.TaskTerminated, cluster.TaskDriver, cluster.TaskDriverFailure),
				Time: someTime(t), Message: someText(t), Delay: someAge(t),
			})
		},
		func() { restart(start(a), exit3, someAge(t), minute, second) },
		func() {
			operand := oneOf(t, "=", "<", "regexp", "semver", "version", "distinct_hosts", "distinct_property", "new")
			group(job).Constraints = []cluster.Constraint{{Left: someText(t), Operand: operand, Right: someText(t)}}
		},
		func() {
			group(job).Requested = cluster.Resources{Cores: 1}
			group(job).Ports = []cluster.PortAsk{{Number: 80}}
			group(job).Devices = []cluster.DeviceAsk{{Name: someText(t)}}
		},
		func() {
			job.Periodic, job.Spec.Schedule = true, &cluster.Schedule{Enabled: true, ProhibitOverlap: true, Crons: []string{oneOf(t, "@daily", "*/0 * * * *", someText(t))}}
			w.job(job.ID+"/periodic-"+oneOf(t, "1767570000", "x", "-9223372036854775808"), kind, 1, 1).ParentID = job.ID
		},
		func() {
			w.services = append(w.services, &cluster.Service{ID: w.id(), Name: someText(t), Namespace: a.Namespace, JobID: a.JobID, AllocID: oneOf(t, a.ID, ""), AllocMissingAt: someTime(t)})
		},
		func() {
			w.ghosts = append(w.ghosts, cluster.GhostAlloc{Alloc: &cluster.Alloc{ID: w.id(), DesiredStatus: a.DesiredStatus, ClientStatus: a.ClientStatus}, VanishedAt: someTime(t)})
		},
		func() { w.Settings.BrokerPaused, w.Access.AllNamespaces = oneOf(t, true, false), oneOf(t, true, false) },
	)()
}

func TestNoSnapshotBreaksARule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		for range 40 {
			changeAtRandom(t, w)
			w.opts = Options{Grace: oneOf(t, Grace{}, GraceOf(0)), Ignore: Ignores{{Rule: oneOf(t, Catalogue()...).Rule}}}
			checkResult(t, w)
		}
		for _, job := range w.jobs {
			job.Spec = oneOf(t, job.Spec, nil)
		}
		checkResult(t, w)
		w.jobs, w.nodes = w.jobs[1:], w.nodes[1:]
		checkResult(t, w)
	})
}

func checkResult(t *rapid.T, w *world) {
	snap := w.snapshot()
	result := Evaluate(snap, now, w.opts)
	first, err := json.Marshal(result.Findings)
	if again, _ := json.Marshal(Evaluate(snap, now, w.opts).Findings); err != nil || string(first) != string(again) {
		t.Fatalf("two evaluations differ (%v):\n%s\n%s", err, first, again)
	}
	seen := map[string]bool{}
	for _, row := range append(result.Findings, result.Hidden...) {
		for f := range row.All() {
			text := strings.ReplaceAll(ownText(f), "\n", " ")
			switch {
			case seen[f.ID] || f != row && len(f.Related) > 0 || f.Severity > row.Severity:
				t.Fatalf("%s is folded wrongly under %s", f.ID, row.ID)
			case f.Summary == "" || len(f.Causes) == 0 || f.Fix.Summary == "":
				t.Fatalf("%s lacks a summary, a cause or a fix:\n%s", f.ID, ownText(f))
			case cluster.Clean(text) != text || strings.Contains(text, "%!"):
				t.Fatalf("%s is not fit to show: %q", f.ID, text)
			}
			seen[f.ID] = true
		}
	}
	if len(seen) != len(result.byID) {
		t.Fatalf("%d of %d findings are neither shown nor hidden", len(result.byID)-len(seen), len(result.byID))
	}
}
