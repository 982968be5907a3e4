package watch

import (
	"context"
	"math/bits"
	"slices"
	"strconv"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/logs"
)

const (
	// logFlushDelay is how long a task's last output may take to reach its log file.
	logFlushDelay = 500 * time.Millisecond
	// minLogInterval keeps a task that fails every second from being read as often.
	minLogInterval = 10 * time.Second
	// maxLogsPerJob counts a parent and its children as one job.
	maxLogsPerJob = 4
)

type logRequest = evidenceRequest[cluster.TaskLogKey, cluster.TaskLog]

// troubledTask is a task whose log may say what is wrong.
type troubledTask struct {
	key   cluster.TaskLogKey
	alloc *cluster.Alloc
	since time.Time
}

// revision changes with each failure. A task that still runs may write more, so its
// revision changes too whenever the age of its trouble doubles, from a minute on.
func (t troubledTask) revision(now time.Time) uint64 {
	if t.key.Failure != "" {
		return uint64(t.since.UnixNano())
	}
	minutes := uint64(max(0, now.Sub(t.since)/time.Minute))
	return uint64(t.since.Unix()) + uint64(bits.Len64(minutes))
}

// readFailureLogs reads the end of the logs of tasks that failed, fail a check, or hold up a start.
func (s *session) readFailureLogs(report uncheckedReporter) {
	reader := evidenceReader[cluster.TaskLogKey, cluster.TaskLog]{
		session:     s,
		table:       cluster.TaskLogTable,
		choose:      s.chooseLogs,
		explain:     func(key cluster.TaskLogKey, err error) cluster.Unchecked { return logs.Unchecked(key.Job, err) },
		minInterval: minLogInterval,
		overLimit: cluster.Unchecked{
			What: cluster.UncheckedLogs,
			Why:  "drover reads " + strconv.Itoa(maxEvidence) + " at most",
			Cure: "run drover why JOB",
		},
	}
	reader.run(report)
}

// chooseLogs takes one copy for each way in which a task fails: the latest whose node is up.
func (s *session) chooseLogs(snap *cluster.Snapshot, now time.Time) []logRequest {
	tasks := findTroubledTasks(snap, now)
	slices.SortStableFunc(tasks, func(a, b troubledTask) int {
		aIsDown := snap.Node(a.alloc.NodeID).IsDown()
		switch {
		case aIsDown == snap.Node(b.alloc.NodeID).IsDown():
			return b.since.Compare(a.since)
		case aIsDown:
			return 1
		}
		return -1
	})
	var requests []logRequest
	isChosen := map[cluster.TaskLogKey]bool{}
	countByJob := map[*cluster.Job]int{}
	for _, task := range tasks {
		job := parentOrSelf(snap, snap.Job(task.key.Job))
		if isChosen[task.key] || countByJob[job] == maxLogsPerJob {
			continue
		}
		isChosen[task.key] = true
		countByJob[job]++
		requests = append(requests, logRequest{
			key:      task.key,
			revision: task.revision(now),
			queue:    task.alloc.NodeID,
			read:     func(ctx context.Context) (*cluster.TaskLog, error) { return s.readTaskLog(ctx, snap, task) },
		})
	}
	return requests
}

func findTroubledTasks(snap *cluster.Snapshot, now time.Time) []troubledTask {
	var tasks []troubledTask
	addRunning := func(a *cluster.Alloc, task string, since time.Time) {
		key := cluster.TaskLogKey{Job: a.JobKey(), Group: a.Group, Task: task}
		tasks = append(tasks, troubledTask{key: key, alloc: a, since: since})
	}
	for _, job := range snap.Jobs() {
		if job.Stop || !snap.InScope(job.Namespace) {
			continue
		}
		for _, a := range snap.JobAllocs(job.Key()) {
			failure, hasFailed := unresolvedFailure(job, a, now)
			if hasFailed && failure.ProcessRan() {
				tasks = append(tasks, troubledTask{key: cluster.TaskLogKeyOf(a, failure), alloc: a, since: failure.Event.Time})
			} else if task, ok := slowPrestartTask(snap, a, now); ok {
				addRunning(a, task.Name, task.StartedAt)
			}
		}
	}
	for reading := range cluster.CheckReadingTable.All(snap) {
		since, isFailing := failingCheckSince(reading)
		if !isFailing {
			continue
		}
		a := snap.Alloc(reading.AllocID)
		if a != nil && a.IsLive() && snap.InScope(a.Namespace) && snap.Job(a.JobKey()) != nil {
			addRunning(a, snap.MostRelevantTask(a), since)
		}
	}
	return tasks
}

// slowPrestartTask finds a prestart task that keeps the main tasks waiting.
func slowPrestartTask(snap *cluster.Snapshot, a *cluster.Alloc, now time.Time) (cluster.Task, bool) {
	if len(a.Tasks) < 2 || a.IsTerminal() || !slices.ContainsFunc(a.Tasks, func(t cluster.Task) bool { return !t.HasStarted() }) {
		return cluster.Task{}, false
	}
	group, _ := snap.SpecOf(a)
	for _, t := range a.Tasks {
		spec, _ := group.Task(t.Name)
		if spec.Role == cluster.RolePrestart && t.State == cluster.TaskRunning && now.Sub(t.StartedAt) >= slowStart {
			return t, true
		}
	}
	return cluster.Task{}, false
}

func (s *session) readTaskLog(ctx context.Context, snap *cluster.Snapshot, task troubledTask) (*cluster.TaskLog, error) {
	age := snap.ServerTime(time.Now()).Sub(task.since)
	if task.key.Failure != "" && age.Abs() < logFlushDelay {
		if err := clock.Sleep(ctx, logFlushDelay-age.Abs()); err != nil {
			return nil, err
		}
	}
	return logs.ReadTaskLog(ctx, s.client, snap, task.alloc, task.key)
}
