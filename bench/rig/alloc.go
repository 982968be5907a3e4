package rig

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"
)

// Alloc is a simulated allocation. One goroutine at a time may change it.
type Alloc struct {
	// Name is Nomad's, such as "orders-0012.app[3]".
	Name string

	node   *node
	update allocUpdate
}

// allocUpdate is what a client reports. Nomad replaces TaskStates whole.
type allocUpdate struct {
	ID, NodeID, ClientStatus, ClientDescription string

	TaskStates       map[string]*api.TaskState
	DeploymentStatus *api.AllocDeploymentStatus
}

// keptEvents is how many events a real client keeps for a task.
const keptEvents = 10

func record(task *api.TaskState, events ...api.TaskEvent) {
	for _, event := range events {
		event.Time = time.Now().UnixNano()
		task.Events = append(task.Events, &event)
	}
	task.Events = task.Events[max(0, len(task.Events)-keptEvents):]
}

var started = api.TaskEvent{Type: api.TaskStarted, DisplayMessage: "Task started by client"}

func terminated(code int) api.TaskEvent {
	return api.TaskEvent{
		Type: api.TaskTerminated, ExitCode: code, DisplayMessage: "Exit Code: " + strconv.Itoa(code),
		Details: map[string]string{"exit_code": strconv.Itoa(code), "signal": "0", "oom_killed": "false"},
	}
}

func (a *Alloc) start(healthy bool) {
	u := &a.update
	u.ClientStatus, u.ClientDescription = api.AllocClientStatusRunning, "Tasks are running"
	u.TaskStates = map[string]*api.TaskState{}
	for _, name := range taskNames {
		task := &api.TaskState{State: "running", StartedAt: time.Now()}
		record(task,
			api.TaskEvent{Type: api.TaskReceived, DisplayMessage: "Task received by client"},
			api.TaskEvent{Type: api.TaskSetup, DisplayMessage: "Building Task Directory", Message: "Building Task Directory"},
			started)
		u.TaskStates[name] = task
	}
	if healthy {
		u.DeploymentStatus = &api.AllocDeploymentStatus{Healthy: new(true), Timestamp: time.Now()}
	}
}

// restart is what a changed template does to a task.
func (a *Alloc) restart() {
	const reason = "Template with change_mode restart re-rendered"
	task := a.update.TaskStates[taskNames[0]]
	task.Restarts++
	task.LastRestart, task.StartedAt = time.Now(), time.Now()
	record(task,
		api.TaskEvent{Type: api.TaskRestartSignal, DisplayMessage: reason, Details: map[string]string{"restart_reason": reason}},
		terminated(0),
		api.TaskEvent{Type: api.TaskRestarting, DisplayMessage: "Task restarting in 0s"},
		started)
}

func (a *Alloc) exit(code int) {
	u := &a.update
	u.ClientStatus, u.ClientDescription = api.AllocClientStatusComplete, "All tasks have completed"
	if code != 0 {
		u.ClientStatus, u.ClientDescription = api.AllocClientStatusFailed, "Failed tasks"
	}
	for _, task := range u.TaskStates {
		task.State, task.FinishedAt, task.Failed = "dead", time.Now(), code != 0
		record(task, terminated(code))
	}
}

// report sends the allocations' states, in one call for each node as Nomad requires.
func (r *Rig) report(ctx context.Context, allocs ...*Alloc) error {
	byNode := map[*node][]*allocUpdate{}
	for _, a := range allocs {
		byNode[a.node] = append(byNode[a.node], &a.update)
	}
	return each(ctx, connections, slices.Collect(maps.Keys(byNode)), func(ctx context.Context, n *node) error {
		return r.pool.call(ctx, "Node.UpdateAlloc", struct {
			envelope
			Alloc []*allocUpdate
		}{signedBy(n.SecretID), byNode[n]})
	})
}

// Fail has an allocation's tasks exit with an error. It is not replaced.
func (r *Rig) Fail(ctx context.Context, a *Alloc) error {
	a.exit(1)
	return r.report(ctx, a)
}
