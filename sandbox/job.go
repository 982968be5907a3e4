package sandbox

import (
	"cmp"
	"time"

	"github.com/hashicorp/nomad/api"
)

// Job describes a job of one group. With only a Name, it is a service of one idle
// task, "main", in a group "app". It is healthy after a second, and its deployment
// waits for hours.
type Job struct {
	Name, Namespace string
	// Type is "service", "batch", "system" or "sysbatch".
	Type  string
	Group string
	// Count defaults to 1. For 0, use Edit.
	Count int
	// Node constrains the job to the client of that name.
	Node string
	// Datacenters defaults to dc1.
	Datacenters []string
	NodePool    string
	Meta        map[string]string
	// Service registers the group under that name, with a dynamic port labelled "http".
	Service string
	// ServiceProvider is "nomad", the default, or "consul", which needs Options.Consul.
	ServiceProvider string
	// HTTPCheckPath gives the service a check, "ready", that asks for this path every
	// second. HTTPServerScript answers it.
	HTTPCheckPath string

	Restart    *api.RestartPolicy
	Reschedule *api.ReschedulePolicy

	// These describe the one task, as in Task, when Tasks is empty.
	Script                     string
	MemoryMB, CPU              int
	KillTimeout, ShutdownDelay time.Duration
	Env                        map[string]string
	Template                   string

	Tasks []Task
	// SkipEmptyLogs disables the logs of each task whose script writes nothing, which
	// spares the task one of its two helper processes. Nomad before 1.5.4 ignores it.
	SkipEmptyLogs bool
	// Edit, if set, changes the finished job before it is submitted.
	Edit func(*api.Job)
}

// Task describes a raw_exec task. The defaults are "main", IdleScript, 32 MB and 20 MHz.
type Task struct {
	Name, Script               string
	MemoryMB, CPU              int
	KillTimeout, ShutdownDelay time.Duration
	Env                        map[string]string
	// Template is rendered to local/rendered before the task starts.
	Template string
	Leader   bool
	// Hook is "prestart", "poststart" or "poststop".
	Hook    string
	Sidecar bool
}

// NoRestarts is a policy under which an allocation fails with its first crash.
func NoRestarts() *api.RestartPolicy {
	return &api.RestartPolicy{Attempts: new(0), Mode: new("fail")}
}

// RestartForever is a policy that starts a crashed task again after a second.
func RestartForever() *api.RestartPolicy {
	return &api.RestartPolicy{
		Attempts: new(500),
		Interval: new(10 * time.Minute),
		Delay:    new(time.Second),
		Mode:     new("delay"),
	}
}

// NoRescheduling is a policy under which a failed allocation is not replaced.
func NoRescheduling() *api.ReschedulePolicy {
	return &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
}

// ToAPI returns the job as Nomad takes it.
func (j Job) ToAPI() *api.Job {
	job := &api.Job{
		ID:          &j.Name,
		Name:        &j.Name,
		Namespace:   new(cmp.Or(j.Namespace, api.DefaultNamespace)),
		Type:        new(cmp.Or(j.Type, api.JobTypeService)),
		Meta:        j.Meta,
		Datacenters: j.Datacenters,
	}
	if job.Datacenters == nil {
		job.Datacenters = []string{"dc1"} // Nomad has no default before 1.5
	}
	if j.NodePool != "" {
		job.NodePool = &j.NodePool
	}
	if j.Node != "" {
		job.Constrain(api.NewConstraint("${node.unique.name}", "=", j.Node))
	}
	job.AddTaskGroup(j.taskGroup(*job.Type))
	if j.Edit != nil {
		j.Edit(job)
	}
	return job
}

func (j Job) taskGroup(jobType string) *api.TaskGroup {
	group := api.NewTaskGroup(cmp.Or(j.Group, "app"), cmp.Or(j.Count, 1))
	group.RestartPolicy = j.Restart
	group.ReschedulePolicy = j.Reschedule
	group.EphemeralDisk = &api.EphemeralDisk{SizeMB: new(20)}
	if jobType == api.JobTypeService || jobType == api.JobTypeSystem {
		// Nomad refuses a kill_timeout that is not below the progress deadline.
		group.Update = &api.UpdateStrategy{
			MinHealthyTime:   new(time.Second),
			HealthyDeadline:  new(2 * time.Hour),
			ProgressDeadline: new(3 * time.Hour),
		}
	}
	if jobType == api.JobTypeService {
		group.Migrate = &api.MigrateStrategy{MinHealthyTime: new(time.Second)}
	}
	if j.Service != "" {
		j.addService(group)
	}
	for _, task := range j.tasksOrDefault() {
		apiTask := task.ToAPI()
		if j.SkipEmptyLogs && writesNothing(task.Script) {
			apiTask.LogConfig.Disabled = new(true)
		}
		group.AddTask(apiTask)
	}
	return group
}

func (j Job) addService(group *api.TaskGroup) {
	service := &api.Service{Name: j.Service, Provider: cmp.Or(j.ServiceProvider, "nomad"), PortLabel: "http"}
	if j.HTTPCheckPath != "" {
		service.Checks = []api.ServiceCheck{{
			Name:     "ready",
			Type:     "http",
			Path:     j.HTTPCheckPath,
			Interval: time.Second,
			Timeout:  time.Second,
		}}
	}
	if service.Provider == "consul" {
		// Nomad requires Consul 1.8 unless the group has its own constraint on the
		// version, and DefaultConsulVersion is older.
		group.Constrain(api.NewConstraint("${attr.consul.version}", api.ConstraintAttributeIsSet, ""))
	}
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	group.Services = []*api.Service{service}
}

func (j Job) tasksOrDefault() []Task {
	if len(j.Tasks) > 0 {
		return j.Tasks
	}
	return []Task{{
		Script:        j.Script,
		MemoryMB:      j.MemoryMB,
		CPU:           j.CPU,
		KillTimeout:   j.KillTimeout,
		ShutdownDelay: j.ShutdownDelay,
		Env:           j.Env,
		Template:      j.Template,
	}}
}

// ToAPI returns the task as Nomad takes it.
func (t Task) ToAPI() *api.Task {
	task := api.NewTask(cmp.Or(t.Name, "main"), "raw_exec").
		SetConfig("command", "/bin/sh").
		SetConfig("args", []string{"-c", cmp.Or(t.Script, IdleScript)})
	task.Resources = &api.Resources{CPU: new(cmp.Or(t.CPU, 20)), MemoryMB: new(cmp.Or(t.MemoryMB, 32))}
	task.LogConfig = &api.LogConfig{MaxFiles: new(3), MaxFileSizeMB: new(5)}
	task.Env = t.Env
	task.Leader = t.Leader
	task.ShutdownDelay = t.ShutdownDelay
	if t.KillTimeout != 0 {
		task.KillTimeout = &t.KillTimeout
	}
	if t.Hook != "" {
		task.Lifecycle = &api.TaskLifecycle{Hook: t.Hook, Sidecar: t.Sidecar}
	}
	if t.Template != "" {
		task.Templates = []*api.Template{{EmbeddedTmpl: &t.Template, DestPath: new("local/rendered")}}
	}
	return task
}
