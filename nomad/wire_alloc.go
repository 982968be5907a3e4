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
		Events []struct{ RescheduleTime nanos }
	}
	DeploymentStatus struct {
		Healthy   *bool
		Canary    bool
		Timestamp time.Time
	}

	TaskStates         members[wireTask]
	AllocatedResources block[wireAllocated]

	CreateTime, ModifyTime                     nanos
	CreateIndex, ModifyIndex, AllocModifyIndex uint64
}

func (w *wireAlloc) reset() {
	tasks, resources := w.TaskStates, w.AllocatedResources.body
	*w = wireAlloc{TaskStates: tasks[:0]}
	kept := &w.AllocatedResources.body
	kept.Tasks, kept.TaskLifecycles, kept.Shared.Ports = resources.Tasks[:0], resources.TaskLifecycles[:0], resources.Shared.Ports[:0]
}

type wireTask struct {
	State                              cluster.TaskState
	Failed                             bool
	Restarts                           int
	StartedAt, FinishedAt, LastRestart time.Time
	Events                             []struct {
		Type                    cluster.TaskEventType
		Time                    nanos
		DisplayMessage, Message string
		ExitCode, Signal        int64
		KillTimeout, StartDelay span
		FailsTask               bool
		Details                 struct {
			OOM string `json:"oom_killed"`
		}
	}
}

func (w *wireTask) reset() { *w = wireTask{Events: w.Events[:0]} }

type wireAllocated struct {
	Tasks members[struct {
		CPU struct {
			Shares        int `json:"CpuShares"`
			ReservedCores []int
		} `json:"Cpu"`
		Memory   struct{ MemoryMB int }
		Networks []wireNetwork
		Devices  []struct {
			Vendor, Type, Name string
			DeviceIDs          []string
		}
	}]
	TaskLifecycles members[wireLifecycle]
	Shared         struct {
		DiskMB int
		Ports  []wirePort
	}
}

type wirePort struct{ Value int }

type wireNetwork struct {
	Mode                        string
	ReservedPorts, DynamicPorts []wirePort
}

func appendPorts(numbers []int, ports []wirePort) []int {
	for _, p := range ports {
		if p.Value > 0 {
			numbers = append(numbers, p.Value)
		}
	}
	return numbers
}

func (w *wireAlloc) Valid() bool { return w.ID != "" && w.DesiredStatus != "" }

func (w *wireAlloc) Record(names *interner) *cluster.Alloc {
	a := &cluster.Alloc{
		ID: w.ID, Name: w.Name, Namespace: names.of(w.Namespace), JobID: names.of(w.JobID), Group: names.of(w.TaskGroup),
		NodeID: names.of(w.NodeID), NodeName: names.of(w.NodeName), EvalID: names.of(w.EvalID),
		JobType: intern(names, w.JobType), JobVersion: w.JobVersion,
		Desired: intern(names, w.DesiredStatus), Client: intern(names, w.ClientStatus),
		DesiredDescription: names.of(w.DesiredDescription), ClientDescription: names.of(w.ClientDescription),
		Previous: w.PreviousAllocation, FollowupEval: w.FollowupEvalID, PreemptedBy: w.PreemptedByAllocation,
		Migrate: w.DesiredTransition.Migrate, NoShutdownDelay: w.DesiredTransition.NoShutdownDelay,
		Canary: w.DeploymentStatus.Canary, HealthAt: local(w.DeploymentStatus.Timestamp),
		// Only the light listing leaves out resources, and it alone leaves out tasks.
		TasksKnown: w.AllocatedResources.present || len(w.TaskStates) > 0,
		Created:    w.CreateTime.time(), Modified: w.ModifyTime.time(),
		CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex, AllocModifyIndex: w.AllocModifyIndex,
	}
	if w.NextAllocation != nil {
		a.Next = *w.NextAllocation
	} else {
		// Only stubs have a JobType. The whole object leaves out what is empty.
		a.NextUnknown = w.JobType != ""
	}
	if healthy := w.DeploymentStatus.Healthy; healthy != nil && *healthy {
		a.Health = cluster.Healthy
	} else if healthy != nil {
		a.Health = cluster.Unhealthy
	}
	for _, e := range w.RescheduleTracker.Events {
		a.Reschedules = append(a.Reschedules, e.RescheduleTime.time())
	}
	a.Tasks = slices.Grow(a.Tasks, len(w.TaskStates))
	for i := range w.TaskStates {
		t := &w.TaskStates[i]
		a.Tasks = append(a.Tasks, t.value.Record(t.name, names))
	}
	slices.SortFunc(a.Tasks, func(x, y cluster.Task) int { return cmp.Compare(x.Name, y.Name) })
	if w.AllocatedResources.present {
		a.Resources = w.AllocatedResources.body.total()
	}
	if w.Job != nil {
		a.JobType, a.JobVersion = intern(names, w.Job.Type), w.Job.Version
		a.Spec = w.Job.Record(names).Group(w.TaskGroup)
	}
	if a.MeantToStop() {
		a.StoppedAt = a.Modified
		for _, t := range a.Tasks {
			// A Killing event from before the task last started belongs to an earlier run.
			if e, ok := t.Last(cluster.TaskKilling); ok && e.Time.Before(a.StoppedAt) && e.Time.After(t.StartedAt) {
				a.StoppedAt = e.Time
			}
		}
	}
	return a
}

func (w *wireTask) Record(name string, names *interner) cluster.Task {
	t := cluster.Task{
		Name: names.of(name), State: intern(names, w.State), Failed: w.Failed, Restarts: w.Restarts,
		StartedAt: local(w.StartedAt), FinishedAt: local(w.FinishedAt), LastRestart: local(w.LastRestart),
	}
	t.Events = slices.Grow(t.Events, len(w.Events))
	for _, e := range w.Events {
		t.Events = append(t.Events, cluster.TaskEvent{
			Type: intern(names, e.Type), Time: e.Time.time(), Message: names.of(cmp.Or(e.DisplayMessage, e.Message)),
			Delay:    cmp.Or(e.KillTimeout, e.StartDelay).duration(),
			ExitCode: int32(e.ExitCode), Signal: int16(e.Signal), OOM: e.Details.OOM == "true", FailsTask: e.FailsTask,
		})
	}
	return t
}

func (w *wireAllocated) total() cluster.Resources {
	var peak cluster.PeakResources
	for _, task := range w.Tasks {
		t := task.value
		r := cluster.Resources{CPU: t.CPU.Shares, Cores: len(t.CPU.ReservedCores), MemoryMB: t.Memory.MemoryMB}
		for _, n := range t.Networks {
			r.Ports = appendPorts(appendPorts(r.Ports, n.ReservedPorts), n.DynamicPorts)
		}
		for _, d := range t.Devices {
			r.Devices = append(r.Devices, cluster.Device{Name: deviceName(d.Vendor, d.Type, d.Name), Count: len(d.DeviceIDs)})
		}
		peak.Add(w.TaskLifecycles.get(task.name).role(), r)
	}
	total := peak.Total()
	total.DiskMB = w.Shared.DiskMB
	total.Ports = appendPorts(total.Ports, w.Shared.Ports)
	slices.Sort(total.Ports)
	slices.SortFunc(total.Devices, func(x, y cluster.Device) int { return cmp.Compare(x.Name, y.Name) })
	return total
}

func deviceName(vendor, kind, model string) string { return vendor + "/" + kind + "/" + model }
