package rules

import (
	"fmt"
	"time"

	"drover/cluster"
)

// NearLimit reports a task that stays near its memory limit, and a node that is nearly
// out of memory, disk or inodes. The readings leave out the page cache, and each rests
// on more than one measurement.
const NearLimit Rule = "near-limit"

var nearLimitRule = Definition{
	Rule:      NearLimit,
	Title:     "near limit",
	Wait:      5 * time.Minute,
	hasData:   isStillMeasured,
	newChecks: func(d *diagnosis) checks { return checks{cluster: d.checkLimits} },
}

// unenforcedPercent is a use of memory at which an enforced limit would have killed the task.
const unenforcedPercent = 105

// isStillMeasured reports whether the lack of a reading means that the use has fallen.
func isStillMeasured(snap *cluster.Snapshot, f *Finding) bool {
	id := f.NodeID
	if len(f.AllocIDs) > 0 {
		id = f.AllocIDs[0]
	}
	reading := cluster.LimitReadingTable.Get(snap, id)
	return reading == nil || reading.WhyUnknown == ""
}

func (d *diagnosis) checkLimits() {
	for reading := range cluster.LimitReadingTable.All(d.snap) {
		node := d.snap.Node(reading.NodeID)
		a := d.snap.Alloc(reading.AllocID)
		for _, use := range reading.Uses {
			switch {
			case node == nil:
			case use.Resource == cluster.NodeMemory:
				d.reportNodeMemory(node, use)
			case use.Resource != cluster.TaskMemory:
				d.reportNodeDisk(node, use)
			case a != nil && a.ClientStatus == cluster.ClientRunning && !a.IsMeantToStop():
				d.reportTaskMemory(a, use)
			}
		}
	}
}

func (d *diagnosis) reportTaskMemory(a *cluster.Alloc, use cluster.ResourceUse) {
	group, _ := d.snap.SpecOf(a)
	task, _ := group.Task(use.Task)
	setting := "memory"
	if task.MemoryMaxMB > task.MemoryMB {
		setting = "memory_max"
	}
	f := d.report(NearLimit, a.ID+"/"+use.Task, a.Subject(), use.Since)
	f.IsSinceFirstLook = true
	f.Job = a.JobKey()
	f.NodeID = a.NodeID
	f.AllocIDs = []string{a.ID}
	f.Summary = fmt.Sprintf("uses %d of %d MB of memory (%d%%)", use.Used, use.Limit, use.Percent())
	f.addCause(0, "task %s of %s uses %d MB of memory, and has %s = %d", use.Task, a.QualifiedName(), use.Used, setting, use.Limit)
	if use.Percent() >= unenforcedPercent {
		f.addCause(1, "the driver %s does not enforce that limit, so it takes memory that Nomad counts as free on %s", task.Driver, a.NodeLabel())
	} else {
		f.addCause(1, "where the driver enforces the limit, the task is killed on reaching it")
		d.setSeverityAfterWait(f, Warning)
	}
	f.Fix = Fix{
		Summary: fmt.Sprintf("raise %s of task %s to %d or more, or find why it uses so much", setting, use.Task, roomyMemoryMB(use.Used)),
		Command: NomadCommand("alloc status -stats", a.Namespace, a.ID),
	}
	d.foldWithSameKey(f, a.JobKey().Path()+"/"+a.Group+"/"+use.Task)
}

// roomyMemoryMB is a round limit of which a use is at most three quarters.
func roomyMemoryMB(usedMB int) int {
	const stepMB = 32
	return (usedMB*4/3/stepMB + 1) * stepMB
}

func (d *diagnosis) reportNodeMemory(node *cluster.Node, use cluster.ResourceUse) {
	f := d.reportNodeLimit(node, "memory", use)
	f.Summary = fmt.Sprintf("memory is %d%% used: %s left", use.Percent(), sizeText(use.Limit-use.Used))
	f.addCause(0, "%s has %s of %s of memory left, counting the page cache as free", node.Name, sizeText(use.Limit-use.Used), sizeText(use.Limit))
	f.addCause(1, "when it runs out, the kernel kills processes, whichever job they belong to")
	if reserved := d.snap.ReservedOnNode(node.ID).MemoryMB; reserved < use.Used && d.snap.Access.AllNamespaces {
		f.addCause(1, "its allocations reserve only %s: the rest is taken by tasks above their reservation, or by other programs", sizeText(reserved))
	}
	f.Fix = nodeStatsFix(node, "stop or move what takes the memory on "+node.Name)
	d.setSeverityAfterWait(f, Warning)
}

// reportNodeDisk does not wait, since a disk does not empty again as memory does.
func (d *diagnosis) reportNodeDisk(node *cluster.Node, use cluster.ResourceUse) {
	var f *Finding
	if use.Resource == cluster.NodeInodes {
		f = d.reportNodeLimit(node, "inodes", use)
		f.Summary = fmt.Sprintf("disk has %d%% of its inodes used", use.Percent())
		f.addCause(0, "the disk that holds the allocations of %s has too many files: %d%% of its inodes are used", node.Name, use.Percent())
	} else {
		f = d.reportNodeLimit(node, "disk", use)
		f.Summary = fmt.Sprintf("disk is %d%% full: %s left", use.Percent(), sizeText(use.Limit-use.Used))
		f.addCause(0, "the disk that holds the allocations of %s has %s of %s left", node.Name, sizeText(use.Limit-use.Used), sizeText(use.Limit))
	}
	f.addCause(1, "when it is full, tasks there cannot write or start; Nomad does not enforce ephemeral_disk, and goes on placing work")
	f.Fix = nodeStatsFix(node, "delete files on the disk of the Nomad data folder on "+node.Name)
	d.setSeverityAfter(f, Warning, d.grace.Or(0))
}

func (d *diagnosis) reportNodeLimit(node *cluster.Node, resource string, use cluster.ResourceUse) *Finding {
	f := d.report(NearLimit, node.ID+"/"+resource, node.Subject(), use.Since)
	f.IsSinceFirstLook = true
	f.NodeID = node.ID
	d.foldWithSameKey(f, node.ID)
	return f
}

func nodeStatsFix(node *cluster.Node, summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("node status -stats", "", node.ID)}
}

// sizeText writes an amount of memory or disk: "900 MB", "12 GB".
func sizeText(mb int) string {
	const mbPerGB = 1 << 10
	if mb < 10*mbPerGB {
		return fmt.Sprintf("%d MB", mb)
	}
	return fmt.Sprintf("%d GB", mb/mbPerGB)
}
