package chaos

import (
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/e2e/harness"
	"drover/sandbox"
)

var jobActions = []*action{
	{
		name: "scale up", jobs: []jobSpec{oldWeb}, args: "scale web 3 -yes",
		writes: 1, requests: 30, promises: runsExactly(3, ""),
	},
	{
		name: "scale down", jobs: []jobSpec{webOf3}, args: "scale web 1 -yes",
		writes: 1, requests: 16, promises: runsExactly(1, ""),
	},
	{
		name: "scale down by a deployment", jobs: []jobSpec{oldWebOf3}, args: "scale web 2 -yes",
		writes: 1, requests: 16, promises: runsExactly(2, ""),
	},
	{
		name: "stop", jobs: []jobSpec{slowWeb}, args: "stop web -yes",
		writes: 1, requests: 20, promises: runsExactly(0, ""),
	},
	{
		name: "start", jobs: []jobSpec{web}, stage: func(r *run) { r.stopAndAwaitEnd(web) }, args: "start web -yes",
		writes: 1, requests: 30, promises: runsExactly(2, ""),
	},
	{
		name: "revert", jobs: []jobSpec{oldWeb}, stage: deployNewWeb, args: "revert web 0 -yes",
		writes: 1, requests: 50, promises: runsExactly(2, oldVersion),
	},
	{
		name: "revert a half-sick version", jobs: []jobSpec{oldWeb}, stage: deployHalfSickWeb, args: "revert web 0 -yes",
		writes: 1, requests: 50, promises: runsExactly(2, oldVersion),
	},
	{
		name: "promote", jobs: []jobSpec{oldWeb}, stage: startCanary, args: "promote web -yes",
		writes: 1, requests: 36, promises: runsExactly(2, newVersion),
	},
	{
		name: "abort", jobs: []jobSpec{oldWeb}, stage: startCanary, args: "abort web -yes",
		writes: 1, requests: 12, promises: newVersionHasEnded,
	},
	{
		name: "abort and go back", jobs: []jobSpec{oldWeb}, stage: startSickRollout, args: "abort web -yes",
		writes: 1, requests: 30, promises: newVersionHasEnded,
	},
	{
		name: "rerun", jobs: []jobSpec{report}, stage: awaitReport, args: "rerun report -yes",
		writes: 2, requests: 16, promises: ranAgain,
	},
}

func deployNewWeb(r *run) {
	spec := oldWeb
	spec.version = newVersion
	spec.atOnce = spec.count
	r.c.Deploy(r.job(spec))
}

// deployHalfSickWeb leaves the first copy as the only one that serves.
func deployHalfSickWeb(r *run) {
	deployNewWeb(r)
	r.noteHarm("a copy is sick")
	r.must(sickenAllButOne(r, ""))
	r.awaitShownServing(1)
}

// startSickRollout leaves a deployment stuck, with one old copy that serves and a new one that does not.
func startSickRollout(r *run) {
	r.noteHarm("new copies are sick")
	r.must(r.raiseFlag(sickNewFlag+r.jobID(web), aWhile))
	spec := oldWeb
	spec.version = newVersion
	spec.autoRevert = true
	r.c.Submit(r.job(spec))
	harness.Await(r.t, "a new copy", func() bool { return isNotLive(isOfNewVersion)(r.observe()) != "" })
}

// awaitShownServing waits until Nomad shows so many copies as serving, or the faults that made it so have ended.
func (r *run) awaitShownServing(count int) {
	began := time.Now()
	harness.Await(r.t, "Nomad to show it", func() bool {
		return len(r.witness.samplesSince(time.Now())[0].servingAllocs()) == count || time.Since(began) > long
	})
}

func isOfNewVersion(c copyState) bool { return c.version == newVersion }

func startCanary(r *run) {
	spec := oldWeb
	spec.version = newVersion
	spec.canaries = 1
	job := r.job(spec)
	r.c.Submit(job)
	r.c.AwaitAllocs(job, "a healthy canary", func(l sandbox.Allocs) bool { return len(l.Where(isUp)) > spec.count })
}

func awaitReport(r *run) {
	r.c.AwaitAllocs(r.job(report), "its end", func(l sandbox.Allocs) bool {
		return len(l.WithStatus(api.AllocDesiredStatusRun, api.AllocClientStatusComplete)) > 0
	})
}

// runsExactly promises that web has so many processes, and that all serve. With a
// version, all are of that version.
func runsExactly(count int, version string) func(*run, *attempt) []claim {
	return func(r *run, _ *attempt) []claim {
		return []claim{func(s state) string {
			copies := s.where(func(c copyState) bool { return c.job == r.jobID(web) })
			isWrong := func(c copyState) bool { return !c.serves || version != "" && c.version != version }
			return problemIf(len(copies) != count || slices.ContainsFunc(copies, isWrong), "the copies are %v", copies)
		}}
	}
}

// newVersionHasEnded allows for an update, after which the deployment to abort is another.
func newVersionHasEnded(r *run, _ *attempt) []claim {
	return []claim{unlessUpdated(r.jobID(web), isNotLive(isOfNewVersion))}
}

// ranAgain allows more than one run only after a fault that can cause one.
func ranAgain(r *run, a *attempt) []claim {
	mayRepeat := r.wasClusterHarmed() || len(r.attempts) > 1
	return []claim{func(s state) string {
		runs := slices.DeleteFunc(slices.Clone(s.finished), func(alloc string) bool { return slices.Contains(a.before.finished, alloc) })
		return problemIf(len(runs) == 0 || len(runs) > 1 && !mayRepeat, "the work was done %d more times", len(runs))
	}}
}
