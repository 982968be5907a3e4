package nomad

import (
	"cmp"
	"slices"
	"time"

	"drover/cluster"
)

// wireAlloc is an allocation in any of its forms: a list's stub, an event's
// payload, or the whole object with its own copy of the job.
type wireAlloc struct {
	ID, Name, Namespace, JobID, TaskGroup string
	NodeID, NodeName, EvalID              string
	JobType                               cluster.JobType
	JobVersion                            uint64
	Job                                   *wireJob

	DesiredStatus                         cluster.DesiredStatus
	ClientStatus                          cluster.ClientStatus
	DesiredDescription, ClientDescription string
	DesiredTransition                     struct{ Migrate, NoShutdownDelay bool }

	NextAllocation                        *string
	PreviousAllocation                    string
	FollowupEvalID, PreemptedByAllocation string
	RescheduleTracker                     struct {
		Events []struct{ RescheduleTime unixNanos }
	}
	DeploymentStatus struct {
		Healthy   *bool
		Canary    bool
		Timestamp time.Time
	}

	TaskStates         reusableMap[wireTaskState]
	AllocatedResources optionalObject[wireAllocatedResources]

	CreateTime, ModifyTime                     unixNanos
	CreateIndex, ModifyIndex, AllocModifyIndex uint64
}

func (w *wireAlloc) reset() {
	resources := w.AllocatedResources.value
	*w = wireAlloc{TaskStates: w.TaskStates[:0]}
	emptied := &w.AllocatedResources.value
	emptied.Tasks = resources.Tasks[:0]
	emptied.TaskLifecycles = resources.TaskLifecycles[:0]
	emptied.Shared.Ports = resources.Shared.Ports[:0]
}

type wireTaskState struct {
	State                              cluster.TaskState
	Failed                             bool
	Paused                             string
	Restarts                           int
	StartedAt, FinishedAt, LastRestart time.Time
	Events                             []struct {
		Type                    cluster.TaskEventType
		Time                    unixNanos
		DisplayMessage, Message string
		ExitCode, Signal        int64
		KillTimeout, StartDelay durationNanos
		FailsTask               bool
		Details                 struct {
			OOM string `json:"oom_killed"`
		}
	}
}

func (w *wireTaskState) reset() { *w = wireTaskState{Events: w.Events[:0]} }

func (w *wireAlloc) IsValid() bool { return w.ID != "" && w.DesiredStatus != "" }

func (w *wireAlloc) ToRecord(names *interner) *cluster.Alloc {
	a := &cluster.Alloc{
		ID:                 w.ID,
		Name:               w.Name,
		Namespace:          intern(names, w.Namespace),
		JobID:              intern(names, w.JobID),
		Group:              intern(names, w.TaskGroup),
		NodeID:             intern(names, w.NodeID),
		NodeName:           intern(names, w.NodeName),
		EvalID:             intern(names, w.EvalID),
		JobType:            intern(names, w.JobType),
		JobVersion:         w.JobVersion,
		DesiredStatus:      intern(names, w.DesiredStatus),
		ClientStatus:       intern(names, w.ClientStatus),
		DesiredDescription: intern(names, w.DesiredDescription),
		ClientDescription:  intern(names, w.ClientDescription),
		PreviousID:         w.PreviousAllocation,
		FollowupEvalID:     w.FollowupEvalID,
		PreemptedBy:        w.PreemptedByAllocation,
		ShouldMigrate:      w.DesiredTransition.Migrate,
		NoShutdownDelay:    w.DesiredTransition.NoShutdownDelay,
		Canary:             w.DeploymentStatus.Canary,
		Health:             w.health(),
		HealthAt:           localTime(w.DeploymentStatus.Timestamp),
		// Only the light listing leaves out resources, and it alone leaves out tasks.
		TasksKnown:       w.AllocatedResources.isPresent || len(w.TaskStates) > 0,
		Created:          w.CreateTime.time(),
		Modified:         w.ModifyTime.time(),
		CreateIndex:      w.CreateIndex,
		ModifyIndex:      w.ModifyIndex,
		AllocModifyIndex: w.AllocModifyIndex,
	}
	if w.NextAllocation != nil {
		a.NextID = *w.NextAllocation
	} else {
		// Only stubs have a JobType. The whole object leaves out what is empty.
		a.NextUnknown = w.JobType != ""
	}
	for _, e := range w.RescheduleTracker.Events {
		a.Reschedules = append(a.Reschedules, e.RescheduleTime.time())
	}
	a.Tasks = slices.Grow(a.Tasks, len(w.TaskStates))
	for i := range w.TaskStates {
		t := &w.TaskStates[i]
		a.Tasks = append(a.Tasks, t.value.ToRecord(t.key, names))
	}
	slices.SortFunc(a.Tasks, func(x, y cluster.Task) int { return cmp.Compare(x.Name, y.Name) })
	if w.AllocatedResources.isPresent {
		a.Resources = w.AllocatedResources.value.total(names)
	}
	if w.Job != nil {
		a.JobType = intern(names, w.Job.Type)
		a.JobVersion = w.Job.Version
		job := w.Job.ToRecord(names)
		a.Spec = job.Group(w.TaskGroup)
		a.IsOfPluginJob = job.Spec != nil && slices.ContainsFunc(job.Spec.Groups, (*cluster.Group).HasCSIPlugin)
	}
	if a.IsMeantToStop() {
		a.StoppedAt = estimateStopTime(a)
	}
	return a
}

func (w *wireAlloc) health() cluster.Health {
	isHealthy := w.DeploymentStatus.Healthy
	switch {
	case isHealthy == nil:
		return cluster.HealthUnset
	case *isHealthy:
		return cluster.Healthy
	}
	return cluster.Unhealthy
}

// estimateStopTime is the earliest sign that an allocation was told to stop.
func estimateStopTime(a *cluster.Alloc) time.Time {
	earliest := a.Modified
	for _, t := range a.Tasks {
		// A Killing event from before the task last started belongs to an earlier run.
		killing, ok := t.LastEvent(cluster.TaskKilling)
		if ok && killing.Time.Before(earliest) && killing.Time.After(t.StartedAt) {
			earliest = killing.Time
		}
	}
	return earliest
}

func (w *wireTaskState) ToRecord(name string, names *interner) cluster.Task {
	t := cluster.Task{
		Name:        intern(names, name),
		State:       intern(names, w.State),
		Failed:      w.Failed,
		IsPaused:    w.Paused == "scheduled_pause" || w.Paused == "force_pause",
		Restarts:    w.Restarts,
		StartedAt:   localTime(w.StartedAt),
		FinishedAt:  localTime(w.FinishedAt),
		LastRestart: localTime(w.LastRestart),
	}
	t.Events = slices.Grow(t.Events, len(w.Events))
	for _, e := range w.Events {
		t.Events = append(t.Events, cluster.TaskEvent{
			Type:      intern(names, e.Type),
			Time:      e.Time.time(),
			Message:   intern(names, cmp.Or(e.DisplayMessage, e.Message)),
			Delay:     cmp.Or(e.KillTimeout, e.StartDelay).duration(),
			ExitCode:  int32(e.ExitCode),
			Signal:    int16(e.Signal),
			OOM:       e.Details.OOM == "true",
			FailsTask: e.FailsTask,
		})
	}
	return t
}
