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

	job    string
	node   *Node
	update allocUpdate
}

// allocUpdate is what a client reports. Nomad replaces TaskStates whole.
type allocUpdate struct {
	ID, NodeID, ClientStatus, ClientDescription string

	TaskStates       map[string]*api.TaskState
	DeploymentStatus *api.AllocDeploymentStatus
}

// maxTaskEvents is how many events a real client keeps for a task.
const maxTaskEvents = 10

func addEvents(task *api.TaskState, events ...api.TaskEvent) {
	for _, event := range events {
		event.Time = time.Now().UnixNano()
		task.Events = append(task.Events, &event)
	}
	task.Events = task.Events[max(0, len(task.Events)-maxTaskEvents):]
}

var startedEvent = api.TaskEvent{Type: api.TaskStarted, DisplayMessage: "Task started by client"}

func terminatedEvent(code int) api.TaskEvent {
	return api.TaskEvent{
		Type:           api.TaskTerminated,
		ExitCode:       code,
		DisplayMessage: "Exit Code: " + strconv.Itoa(code),
		Details:        map[string]string{"exit_code": strconv.Itoa(code), "signal": "0", "oom_killed": "false"},
	}
}

func (a *Alloc) markRunning() {
	const setupMessage = "Building Task Directory"
	u := &a.update
	u.ClientStatus = api.AllocClientStatusRunning
	u.ClientDescription = "Tasks are running"
	u.TaskStates = map[string]*api.TaskState{}
	for _, name := range taskNames {
		task := &api.TaskState{State: "running", StartedAt: time.Now()}
		addEvents(task,
			api.TaskEvent{Type: api.TaskReceived, DisplayMessage: "Task received by client"},
			api.TaskEvent{Type: api.TaskSetup, DisplayMessage: setupMessage, Message: setupMessage},
			startedEvent)
		u.TaskStates[name] = task
	}
}

func (a *Alloc) markHealthy() {
	a.update.DeploymentStatus = &api.AllocDeploymentStatus{Healthy: new(true), Timestamp: time.Now()}
}

// markRestarted records what a changed template does to a task.
func (a *Alloc) markRestarted() {
	const reason = "Template with change_mode restart re-rendered"
	task := a.update.TaskStates[taskNames[0]]
	task.Restarts++
	task.LastRestart = time.Now()
	task.StartedAt = time.Now()
	addEvents(task,
		api.TaskEvent{
			Type:           api.TaskRestartSignal,
			DisplayMessage: reason,
			Details:        map[string]string{"restart_reason": reason},
		},
		terminatedEvent(0),
		api.TaskEvent{Type: api.TaskRestarting, DisplayMessage: "Task restarting in 0s"},
		startedEvent)
}

func (a *Alloc) markExited(code int) {
	u := &a.update
	u.ClientStatus = api.AllocClientStatusComplete
	u.ClientDescription = "All tasks have completed"
	if code != 0 {
		u.ClientStatus = api.AllocClientStatusFailed
		u.ClientDescription = "Failed tasks"
	}
	for _, task := range u.TaskStates {
		task.State = "dead"
		task.FinishedAt = time.Now()
		task.Failed = code != 0
		addEvents(task, terminatedEvent(code))
	}
}

type updateAllocRequest struct {
	requestHeader
	Alloc []*allocUpdate
}

// sendUpdates sends the allocations' states, in one call for each node as Nomad requires.
func (r *Rig) sendUpdates(ctx context.Context, allocs ...*Alloc) error {
	byNode := map[*Node][]*allocUpdate{}
	for _, a := range allocs {
		byNode[a.node] = append(byNode[a.node], &a.update)
	}
	nodes := slices.Collect(maps.Keys(byNode))
	return forEachParallel(ctx, poolSize, nodes, func(ctx context.Context, n *Node) error {
		request := updateAllocRequest{requestHeader: newRequestHeader(n.SecretID), Alloc: byNode[n]}
		return r.pool.call(ctx, "Node.UpdateAlloc", request)
	})
}

// Fail has an allocation's tasks exit with an error. It is not replaced.
func (r *Rig) Fail(ctx context.Context, a *Alloc) error {
	a.markExited(1)
	return r.sendUpdates(ctx, a)
}
