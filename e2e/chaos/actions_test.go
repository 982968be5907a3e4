package chaos

import (
	"slices"
	"time"

	"drover/sandbox"
)

// action is a command of drover's, with the scene that it runs in.
type action struct {
	name string
	// jobs are deployed first. The faults aim at the first of them, unless they say otherwise.
	jobs []jobSpec
	// isTogether puts every copy on c1.
	isTogether bool
	// stage, if set, begins what is under way when drover starts.
	stage func(*run)
	// args is the command line. The name of one of jobs stands for its ID.
	args string
	// moreArgs, if set, gives those that differ from run to run.
	moreArgs func(*run) []string
	// nodes are those that the action empties.
	nodes []string
	// drain, if set, is how somebody else drains nodes: at the start, and after a reopening.
	drain *time.Duration
	// writes is how many changes a run sends, and requests about how many follow each.
	writes, requests int
	// promises lists what exit code 0 means.
	promises func(*run, *attempt) []claim
}

var (
	firstNode = []string{"c1"}
	// These are drain deadlines, as Nomad takes them.
	inAnHour = new(time.Hour)
	forced   = new(-time.Second)
)

var actions = slices.Concat(allocAndNodeActions, jobActions, rollActions)

var allocAndNodeActions = []*action{
	{
		name: "restart", jobs: []jobSpec{web}, args: "restart web -yes",
		writes: 2, requests: 36, promises: restarted,
	},
	{
		name: "restart in batches", jobs: []jobSpec{webOf3}, args: "restart web -yes -batch 2",
		writes: 3, requests: 36, promises: restarted,
	},
	{
		name: "restart in place", jobs: []jobSpec{web}, args: "restart web -yes -mode in-place -settle 100ms",
		writes: 2, requests: 30, promises: restarted,
	},
	{
		name: "restart three in place", jobs: []jobSpec{webOf3}, args: "restart web -yes -mode in-place -settle 1s",
		writes: 3, requests: 30, promises: restarted,
	},
	{
		name: "restart with a disk", jobs: []jobSpec{db}, args: "restart db -yes",
		writes: 1, requests: 36, promises: restarted,
	},
	{
		name: "drain every copy", jobs: []jobSpec{web}, isTogether: true, args: "drain c1 -yes", nodes: firstNode,
		writes: 1, requests: 90, promises: drained,
	},
	{
		name: "drain every copy in a hurry", jobs: []jobSpec{web}, isTogether: true, args: "drain c1 -yes -deadline 2s",
		nodes: firstNode, writes: 1, requests: 60, promises: drained,
	},
	{
		name: "drain", jobs: []jobSpec{web, db}, args: "drain c1 -yes", nodes: firstNode,
		writes: 1, requests: 60, promises: drained,
	},
	{
		name: "drain by force", jobs: []jobSpec{web, db}, args: "drain c1 -yes -force", nodes: firstNode,
		writes: 1, requests: 60, promises: drained,
	},
	{
		name: "drain with a system job", jobs: []jobSpec{web, shipper}, args: "drain c1 -yes -no-deadline",
		nodes: firstNode, writes: 1, requests: 50, promises: drained,
	},
	{
		name: "drain but for system jobs", jobs: []jobSpec{db, shipper}, args: "drain c1 -yes -ignore-system",
		nodes: firstNode, writes: 1, requests: 50, promises: drained,
	},
	{
		name: "drain with batch work", jobs: []jobSpec{web, backup, sweep}, args: "drain c1 -yes", nodes: firstNode,
		writes: 1, requests: 50, promises: drained,
	},
	{
		name: "drain two nodes", jobs: []jobSpec{web}, args: "drain c1 c2 -yes", nodes: []string{"c1", "c2"},
		writes: 2, requests: 50, promises: drained,
	},
	{
		name: "wait", jobs: []jobSpec{db, web}, args: "wait c1", nodes: firstNode, drain: inAnHour,
		requests: 50, promises: safeToPowerOff,
	},
	{
		name: "wait after a forced drain", jobs: []jobSpec{db, shipper}, args: "wait c1", nodes: firstNode,
		drain: forced, requests: 50, promises: safeToPowerOff,
	},
	{
		name: "wait while a disk waits", jobs: []jobSpec{db}, stage: freezeSecondNode, args: "wait c1", nodes: firstNode,
		drain: forced, requests: 50, promises: safeToPowerOff,
	},
	{
		name: "cleanup", jobs: []jobSpec{slow, retired}, stage: stopBoth, args: "cleanup -yes -purge-jobs",
		writes: 2, requests: 4, promises: retiredIsPurged,
	},
	{
		name: "cleanup while a disk waits", jobs: []jobSpec{db, retired}, stage: holdUpDisk, args: "cleanup c1 -yes",
		writes: 1, requests: 3, promises: retiredIsCollected,
	},
	{
		name: "system GC while a disk waits", jobs: []jobSpec{db, retired}, stage: holdUpDisk,
		args: "cleanup -yes -system-gc", writes: 2, requests: 4, promises: retiredIsCollected,
	},
}

func emptiesNodes(a *action) bool { return len(a.nodes) > 0 }

func changesSomething(a *action) bool { return a.writes > 0 }

func stopsCopiesOfWeb(a *action) bool { return changesSomething(a) && a.jobs[0].name == web.name }

// stopAndAwaitEnd stops a job, and waits until its node has reported the end.
func (r *run) stopAndAwaitEnd(spec jobSpec) {
	r.c.Stop(r.job(spec))
	r.awaitFirstCopyEnded(spec)
}

func (r *run) awaitFirstCopyEnded(spec jobSpec) {
	r.c.AwaitAllocs(r.job(spec), "the first to end", func(l sandbox.Allocs) bool {
		return len(l.WithStatus("stop", "complete")) > 0
	})
}

// stopBoth leaves one job ended, and one stopped with its process still alive.
func stopBoth(r *run) {
	r.stopAndAwaitEnd(retired)
	r.c.Stop(r.job(slow))
}

// freezeSecondNode keeps what moves to c2 from starting there for a while.
func freezeSecondNode(r *run) {
	r.must(r.disable(r.c.Agent("c2"), (*sandbox.Agent).Freeze, 4*time.Second))
}

// holdUpDisk moves db to a node that is frozen, so that its disk stays on c1 for a while.
func holdUpDisk(r *run) {
	r.c.Stop(r.job(retired))
	freezeSecondNode(r)
	r.must(r.drain("c1", *forced))
	r.awaitFirstCopyEnded(retired)
	r.awaitFirstCopyEnded(db)
}

func restarted(r *run, a *attempt) []claim {
	var claims []claim
	for _, old := range a.before.copies {
		// Nothing reaches a copy whose agent is gone, and a copy that is stopping needs no restart.
		isExempt := r.wasDisabled[old.node] || r.wasStoppedEarlier(old, a) || a.isLeftOut(old.alloc)
		if old.job == r.jobID(r.action.jobs[0]) && !isExempt {
			claims = append(claims, hasEnded(old))
		}
	}
	for _, stop := range a.stops {
		claims = append(claims, isServed(stop.copy.name, nil))
	}
	return claims
}

func safeToPowerOff(r *run, _ *attempt) []claim { return r.isSafeToPowerOff(r.action.nodes) }

func (r *run) isSafeToPowerOff(nodes []string) []claim {
	leftRunning := ""
	if slices.Contains(r.args(), "-ignore-system") {
		leftRunning = r.jobID(shipper)
	}
	isOnNodes := func(_ state, d directory) bool { return slices.Contains(nodes, d.node) }
	claims := []claim{sparesDisk(r.jobID(db), isOnNodes)}
	for _, node := range nodes {
		claims = append(claims, runsNothing(node, leftRunning), isClosed(node))
	}
	return claims
}

func drained(r *run, a *attempt) []claim {
	claims := safeToPowerOff(r, a)
	for _, moved := range a.before.copies {
		if moved.hasPort && slices.Contains(r.action.nodes, moved.node) {
			claims = append(claims, unlessPurged(moved.job, isServed(moved.name, r.action.nodes)))
		}
	}
	return claims
}

func retiredIsCollected(r *run, a *attempt) []claim {
	var claims []claim
	for _, ended := range r.deployed.copies {
		if ended.job == r.jobID(retired) && !a.isLeftOut(ended.alloc) {
			claims = append(claims, unlessPurged(ended.job, hasNoDirectory(ended.alloc)))
		}
	}
	return claims
}

func retiredIsPurged(r *run, a *attempt) []claim {
	claims := retiredIsCollected(r, a)
	if job := r.jobID(retired); !a.isLeftOut("job " + job) {
		claims = append(claims, isPurged(job))
	}
	return claims
}
