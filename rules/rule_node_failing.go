package rules

import (
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
)

// NodeFailing reports a ready node on which the work of several jobs fails to start.
// What fails there frees its room at once, so the scheduler goes on choosing the node.
const NodeFailing Rule = "node-failing"

var nodeFailingRule = Definition{
	Rule:  NodeFailing,
	Title: "node failing",
	Wait:  30 * time.Second,
	newChecks: func(d *diagnosis) checks {
		c := &nodeFailingCheck{diagnosis: d}
		return checks{group: c.collectFailures, link: c.checkNodes}
	},
}

const (
	// nodeFailureWindow is how long a failure counts once Nomad has stopped trying.
	nodeFailureWindow = time.Hour
	// minJobsFailing is how many jobs it takes to blame something that they share.
	minJobsFailing = 2
	// minJobsFailingAlike applies where the only evidence is that their errors are the same.
	minJobsFailingAlike = 3
	// sameMomentWindow is how long before a failure a start elsewhere counts as simultaneous.
	sameMomentWindow = 5 * time.Minute
)

// hostFaultPhrases are in errors that no job can cause, in lower case.
var hostFaultPhrases = []string{
	`hook "alloc_dir"`, "task_dir:", "logmon:", "no space left on device", "read-only file system", "input/output error",
	"disk quota exceeded", "too many open files", "cannot connect to the docker daemon", "connect to the docker daemon socket",
	"no ip addresses available", "failed to initialize table forwarding rules", "failed to create cgroup",
}

type nodeFailingCheck struct {
	*diagnosis
	startsByNodeID map[string][]failedStart
	// failedNodeIDs has the nodes on which each group has failed to start.
	failedNodeIDs map[groupKey][]string
	// elsewhere caches latestStartsByNode.
	elsewhere map[groupVersion]map[string]time.Time
}

type groupVersion struct {
	groupKey
	version uint64
}

func (c *nodeFailingCheck) collectFailures(g *groupState) {
	if !g.wantsAllocs() {
		return
	}
	for a := range g.troubledAllocs {
		if !isStillTried(a) && c.age(a.Modified) > nodeFailureWindow {
			continue
		}
		failure, ok := currentFailure(a)
		if !ok || failure.Kind != cluster.FailedToStart {
			continue
		}
		if c.startsByNodeID == nil {
			c.startsByNodeID = map[string][]failedStart{}
			c.failedNodeIDs = map[groupKey][]string{}
			c.elsewhere = map[groupVersion]map[string]time.Time{}
		}
		c.startsByNodeID[a.NodeID] = append(c.startsByNodeID[a.NodeID], failedStart{alloc: a, task: failure.Task.Name, event: failure.Event})
		if key := groupKeyOf(a); !slices.Contains(c.failedNodeIDs[key], a.NodeID) {
			c.failedNodeIDs[key] = append(c.failedNodeIDs[key], a.NodeID)
		}
	}
}

func (c *nodeFailingCheck) checkNodes() {
	if len(c.startsByNodeID) == 0 {
		return
	}
	for _, node := range c.snap.Nodes() {
		starts := c.startsByNodeID[node.ID]
		if node.Status != cluster.NodeReady || len(starts) < minJobsFailing {
			continue
		}
		blamed := c.blamedOnNode(c.withoutCured(node, starts))
		if len(c.jobNamesOf(blamed)) >= minJobsFailing {
			c.reportFailingNode(node, blamed)
		}
	}
}

// withoutCured leaves out the failures after which like work has started on the node.
func (c *nodeFailingCheck) withoutCured(node *cluster.Node, starts []failedStart) []failedStart {
	latest := map[string]time.Time{}
	for _, a := range c.snap.NodeAllocs(node.ID) {
		spec, _ := c.snap.SpecOf(a)
		at := provenStart(a)
		for _, t := range a.Tasks {
			kind := kindOfWork(spec, t.Name)
			latest[kind] = later(latest[kind], at)
		}
	}
	return slices.DeleteFunc(starts, func(s failedStart) bool {
		spec, _ := c.snap.SpecOf(s.alloc)
		return latest[kindOfWork(spec, s.task)].After(s.event.Time)
	})
}

// kindOfWork is the same for tasks that need the same parts of a node. A script that
// starts says nothing of Docker, nor host networking of a bridge.
func kindOfWork(spec *cluster.Group, task string) string {
	taskSpec, _ := spec.Task(task)
	if spec == nil || spec.NetworkMode == "host" {
		return taskSpec.Driver + "/"
	}
	return taskSpec.Driver + "/" + spec.NetworkMode
}

// blamedOnNode keeps the failures of one node that point at the node and not at their job.
func (c *nodeFailingCheck) blamedOnNode(starts []failedStart) []failedStart {
	var blamed []failedStart
	unprovenByError := map[string][]failedStart{}
	for _, s := range starts {
		message := strings.ToLower(s.event.Message)
		isHostFault := containsAnyOf(message, hostFaultPhrases...)
		isRemote := !isHostFault && fetchesFromElsewhere(s.event)
		switch {
		case !isHostFault && containsAnyOf(message, "csi_hook", "consul", "vault"): // other rules explain these
		case c.startsElsewhere(s, isRemote):
			blamed = append(blamed, s)
		case len(c.failedNodeIDs[groupKeyOf(s.alloc)]) > 1: // it fails wherever it is tried
		case isHostFault:
			blamed = append(blamed, s)
		case containsAnyOf(message, "could not be found", "file not found"): // the jobs may share a wrong command
		case !isRemote && s.event.Type != cluster.TaskFailedValidation:
			text := errorWithoutNames(s)
			unprovenByError[text] = append(unprovenByError[text], s)
		}
	}
	for _, alike := range unprovenByError {
		if len(c.jobNamesOf(alike)) >= minJobsFailingAlike {
			blamed = append(blamed, alike...)
		}
	}
	slices.SortFunc(blamed, compareStartTimes)
	return blamed
}

func fetchesFromElsewhere(e cluster.TaskEvent) bool {
	return e.Type == cluster.TaskDownloadFailed || strings.Contains(e.Message, pullFailurePrefix)
}

// errorWithoutNames is the same for allocations that fail in the same way.
func errorWithoutNames(s failedStart) string {
	return strings.NewReplacer(s.alloc.ID+"/"+s.task, "", s.task+"-"+s.alloc.ID, "", s.alloc.ID, "").Replace(s.event.Message)
}

// startsElsewhere reports whether the same version of the group has lately started on
// another node. For a download that must not be after the failure, since its source may
// only have been down for a while.
func (c *nodeFailingCheck) startsElsewhere(s failedStart, isRemote bool) bool {
	for nodeID, at := range c.latestStartsByNode(s.alloc) {
		switch {
		case nodeID == s.alloc.NodeID:
		case isRemote && !at.Before(s.alloc.Created) && at.Before(s.event.Time):
			return true
		case !isRemote && at.After(s.event.Time.Add(-sameMomentWindow)):
			return true
		}
	}
	return false
}

func (c *nodeFailingCheck) latestStartsByNode(a *cluster.Alloc) map[string]time.Time {
	key := groupVersion{groupKey: groupKeyOf(a), version: a.JobVersion}
	if c.elsewhere[key] == nil {
		latest := map[string]time.Time{}
		for _, other := range c.sameVersionAllocs(a) {
			latest[other.NodeID] = later(latest[other.NodeID], provenStart(other))
		}
		c.elsewhere[key] = latest
	}
	return c.elsewhere[key]
}

// reportFailingNode takes the failures oldest first.
func (c *nodeFailingCheck) reportFailingNode(node *cluster.Node, starts []failedStart) {
	jobs := c.jobNamesOf(starts)
	last := starts[len(starts)-1]
	failure, _ := last.alloc.LastFailure()
	f := c.reportNode(NodeFailing, node, firstFailureTime(starts))
	f.Summary = human.Count(len(jobs), "job") + " fail to start on it"
	f.addCause(0, "%s reads ready, but the work of %s fails to start there: %s", node.Name, human.Count(len(jobs), "job"), listText(jobs))
	f.addCause(1, "%s last failed %s: %s", last.alloc.QualifiedName(), c.agoText(last.event.Time), failure.Detail())
	f.addCause(1, "%s failed there, and no such work has started there since", human.Count(len(starts), "allocation"))
	const repair = "repair what the error names"
	switch {
	case !node.IsSchedulable():
		f.Summary = "closed after " + human.Count(len(jobs), "job") + " failed on it"
		f.addCause(0, "it is closed to new work now")
		f.Fix = nodeStatusFix(node.ID, repair+" before "+node.Name+" is made eligible")
	case c.canCloseNode(node):
		f.addCause(0, "it is still eligible, so Nomad goes on placing work there")
		f.Fix = closeNodeFix(node, repair)
	default:
		f.Fix = nodeStatusFix(node.ID, repair+"; no other node is open to take the work")
	}
	if node.IsSchedulable() {
		f.harm = harmDegraded
		c.setSeverityAfterWait(f, Warning)
	}
	allocs := make([]*cluster.Alloc, 0, len(starts))
	for _, s := range slices.Backward(starts) {
		allocs = append(allocs, s.alloc)
	}
	c.foldUnderNodeFault(f, last.alloc)
	c.foldSymptomsOf(f, allocs)
	c.foldIneligibleUnder(f)
}
