package poller

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/go-version"
	"golang.org/x/time/rate"

	"drover/cluster"
)

const (
	// usageRoundPause is the wait between two rounds over a node and its allocations.
	usageRoundPause = time.Minute
	// firstUsageDelay is how long a node may take to measure a task that has just started.
	firstUsageDelay = 5 * time.Second
	// usageSampleLimit is how long a single pass spends on usage that it cannot read in full.
	usageSampleLimit = time.Second
)

// usageTurns is the order in which usage is read.
type usageTurns struct {
	limiter *rate.Limiter
	nodes   []*polledNode // those that are ready
	cursor  int
	// measurableAllocs counts those that a round over every node would read.
	measurableAllocs int

	focusCursor int
	sweep       usageSweep
}

// usageRound is a node's progress: first the machine is read, then each allocation.
type usageRound struct {
	dueAt       time.Time
	hasReadHost bool
	allocsRead  int // an index into the node's allocations
	hasEnded    bool
	// These are from the latest reads that could tell.
	publishesNothing bool
	countsCache      bool
	whyRefused       string
	host             cluster.NodeUsage
	hostReadAt       time.Time // on the servers' clock
}

// newUsageLimiter keeps usage to a tenth of the budget, except in a single pass.
func newUsageLimiter(callsPerSecond int, readsOnce bool) *rate.Limiter {
	if readsOnce {
		return rate.NewLimiter(rate.Limit(callsPerSecond), callsPerSecond)
	}
	return rate.NewLimiter(rate.Limit(callsPerSecond)/usageShare, max(1, callsPerSecond/turnShare))
}

func (r *run) nextUsage() *call {
	if r.usage.limiter.TokensAt(r.now) < 1 {
		return nil
	}
	next := r.nextHighUsage()
	if next == nil && !r.isUsageSampleOver() {
		next = inTurn(r.usage.nodes, &r.usage.cursor, r.nextOfRound)
	}
	if next != nil {
		r.usage.limiter.ReserveN(r.now, 1)
	}
	return next
}

// isUsageSampleOver reports whether a single pass has spent enough on a cluster that
// is too large for it.
func (r *run) isUsageSampleOver() bool {
	fitsOnePass := r.usage.measurableAllocs <= r.options.CallsPerSecond*int(firstPassLimit/time.Second)
	return r.ReadsOnce && !fitsOnePass && r.now.Sub(r.startedAt) > usageSampleLimit
}

func (r *run) nextOfRound(node *polledNode) *call {
	round := &node.usage
	if r.now.Before(round.dueAt) || !r.canCall(node) {
		return nil
	}
	if !round.hasReadHost {
		return r.readHostUsage(node, func(err error) { round.hasReadHost = !isNoAnswer(err) })
	}
	allocs := r.snap.NodeAllocs(node.id)
	for round.allocsRead < len(allocs) {
		a := allocs[round.allocsRead]
		round.allocsRead++
		if r.isMeasurable(a) {
			return r.readAllocUsage(node, a)
		}
	}
	round.end(r.now)
	return nil
}

func (u *usageRound) end(now time.Time) {
	u.dueAt = now.Add(usageRoundPause)
	u.hasReadHost = false
	u.allocsRead = 0
	u.hasEnded = true
}

func (r *run) isMeasurable(a *cluster.Alloc) bool {
	return a != nil && a.ClientStatus == cluster.ClientRunning && !a.IsMeantToStop() && r.covers(a.Namespace)
}

// recountMeasurable takes in the change of one allocation. Either version may be nil.
func (r *run) recountMeasurable(old, a *cluster.Alloc) {
	if r.isMeasurable(old) {
		r.usage.measurableAllocs--
	}
	if r.isMeasurable(a) {
		r.usage.measurableAllocs++
	}
}

func (r *run) readHostUsage(node *polledNode, afterwards func(error)) *call {
	r.noteUsageAsked(node.id)
	var usage cluster.NodeUsage
	read := func(ctx context.Context) (err error) {
		usage, err = r.Client.NodeUsage(ctx, node.id)
		return err
	}
	done := func(err error) {
		afterwards(err)
		node.usage.whyRefused = ""
		if err != nil {
			node.usage.whyRefused = whyFailed(err)
			r.noteUsageFailed(node.id, err)
			return
		}
		node.usage.host = usage
		node.usage.hostReadAt = r.serverNow()
		r.noteUsage(cluster.LimitReading{NodeID: node.id, Uses: []cluster.ResourceUse{
			{Resource: cluster.NodeMemory, Used: usage.MemoryUsedMB, Limit: usage.MemoryMB},
			{Resource: cluster.NodeDisk, Used: usage.DiskUsedMB, Limit: usage.DiskMB},
			{Resource: cluster.NodeInodes, Used: usage.InodesUsedPercent, Limit: 100},
		}}, usage.MeasuredAt)
	}
	return &call{node: node, read: read, done: done}
}

func (r *run) readAllocUsage(node *polledNode, a *cluster.Alloc) *call {
	r.noteUsageAsked(a.ID)
	var usage []cluster.TaskUsage
	read := func(ctx context.Context) (err error) {
		usage, err = r.Client.Usage(ctx, a)
		return err
	}
	done := func(err error) {
		if err != nil {
			r.noteUsageFailed(a.ID, err)
			r.keepAllocUsage(a.ID, &cluster.AllocUsage{WhyFailed: whyFailed(err)})
			return
		}
		r.applyAllocUsage(node, a, usage)
	}
	return &call{node: node, read: read, done: done}
}

func (r *run) applyAllocUsage(node *polledNode, a *cluster.Alloc, usage []cluster.TaskUsage) {
	shouldHaveUsage := func(t cluster.Task) bool {
		return t.State == cluster.TaskRunning && r.serverNow().Sub(t.StartedAt) > firstUsageDelay
	}
	if len(usage) > 0 {
		node.usage.publishesNothing = false
	} else if slices.ContainsFunc(a.Tasks, shouldHaveUsage) {
		node.usage.publishesNothing = true
		node.usage.end(r.now)
	}
	reading := cluster.LimitReading{NodeID: a.NodeID, AllocID: a.ID}
	var total *cluster.AllocUsage
	var measuredAt time.Time
	for _, u := range usage {
		node.usage.countsCache = node.usage.countsCache || u.MayIncludeCache
		if task, _ := a.Task(u.Task); task.State != cluster.TaskRunning {
			continue
		}
		if total == nil {
			total = &cluster.AllocUsage{ReadAt: r.serverNow()}
		}
		memory := r.taskMemory(a, u)
		addTaskUsage(total, u, memory)
		if u.MayIncludeCache || memory.Limit == 0 {
			continue
		}
		reading.Uses = append(reading.Uses, memory)
		if u.MeasuredAt.After(measuredAt) {
			measuredAt = u.MeasuredAt
		}
	}
	r.keepAllocUsage(a.ID, total)
	if !a.IsMeantToStop() {
		r.noteUsage(reading, measuredAt)
	}
}

// taskMemory is a task's own memory against its limit, which is 0 if there is none.
func (r *run) taskMemory(a *cluster.Alloc, u cluster.TaskUsage) cluster.ResourceUse {
	group, _ := r.snap.SpecOf(a)
	spec, _ := group.Task(u.Task)
	memory := cluster.ResourceUse{Resource: cluster.TaskMemory, Task: u.Task, Used: u.MemoryMB}
	// A memory_max of -1 lifts the limit.
	if spec.MemoryMaxMB >= 0 {
		memory.Limit = max(spec.MemoryMB, spec.MemoryMaxMB)
	}
	if spec.Driver == "raw_exec" && mayCountExecutor(r.snap.Node(a.NodeID)) {
		memory.Used -= u.FirstProcessMB
	}
	return memory
}

func addTaskUsage(total *cluster.AllocUsage, u cluster.TaskUsage, memory cluster.ResourceUse) {
	total.CPU += u.CPU
	total.MemoryMB += memory.Used
	total.MayIncludeCache = total.MayIncludeCache || u.MayIncludeCache
	fullest := total.FullestTask
	if memory.Limit > 0 && (fullest.Limit == 0 || memory.Used*fullest.Limit > fullest.Used*memory.Limit) {
		total.FullestTask = memory
	}
}

var firstWithoutExecutor = version.Must(version.NewVersion("1.11.0"))

// mayCountExecutor reports whether a node may count Nomad's own executor, some 35 MB,
// as the first process of a raw_exec task. Nomad 1.4 does, and 1.11 does not.
func mayCountExecutor(node *cluster.Node) bool {
	if node == nil {
		return true
	}
	v, err := version.NewVersion(node.Version)
	return err != nil || v.Core().LessThan(firstWithoutExecutor)
}

// awaitsUsage reports whether a single pass has usage left to read.
func (r *run) awaitsUsage() bool {
	if !r.ReadsOnce || r.options.NeverCallsNodes {
		return false
	}
	return r.hasUnconfirmedUsage() || r.awaitsUsageInFocus() || !r.isUsageSampleOver() && r.hasUnfinishedRound()
}

// hasUnfinishedRound reports whether a node that answers has yet to be read in full.
func (r *run) hasUnfinishedRound() bool {
	return slices.ContainsFunc(r.usage.nodes, func(node *polledNode) bool {
		return !node.usage.hasEnded && node.whyFailing == ""
	})
}
