package nomad

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// wireJob is a job's stub or its whole spec.
type wireJob struct {
	ID, Namespace, ParentID, NodePool string
	Type                              cluster.JobType
	Status                            cluster.JobStatus
	Stop, Stable, Dispatched          bool
	Priority                          int
	Datacenters                       []string
	Periodic                          block[wirePeriodic]
	ParameterizedJob                  block[struct{}]
	Constraints                       wireConstraints
	TaskGroups                        []wireGroup
	Meta                              struct {
		Ignore string `json:"drover.ignore"`
	}
	SubmitTime                                        nanos
	Version, CreateIndex, ModifyIndex, JobModifyIndex uint64
}

// block is a field that is an object in one form of a record and something else
// in another: a job's stub sends a bool where its spec has an object or null.
type block[T any] struct {
	present bool
	body    T
}

func (b *block[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '{' {
		b.present = true
		return json.UnmarshalDecode(dec, &b.body)
	}
	b.present = dec.PeekKind() == 't'
	return dec.SkipValue()
}

type wirePeriodic struct {
	Enabled, ProhibitOverlap bool
	Spec, TimeZone           string
	Specs                    []string
}

type wireConstraints []struct{ LTarget, Operand, RTarget string }

func (w wireConstraints) records(names *interner) []cluster.Constraint {
	var out []cluster.Constraint
	for _, c := range w {
		out = append(out, cluster.Constraint{Left: names.of(c.LTarget), Operand: names.of(c.Operand), Right: names.of(c.RTarget)})
	}
	return out
}

type wireLifecycle struct {
	Hook    string
	Sidecar bool
}

func (w wireLifecycle) role() cluster.Role {
	switch w {
	case wireLifecycle{"prestart", false}:
		return cluster.RolePrestart
	case wireLifecycle{"prestart", true}:
		return cluster.RoleSidecar
	case wireLifecycle{"poststart", false}:
		return cluster.RolePoststart
	case wireLifecycle{"poststart", true}:
		return cluster.RolePoststartSidecar
	case wireLifecycle{"poststop", false}, wireLifecycle{"poststop", true}:
		return cluster.RolePoststop
	}
	return cluster.RoleMain
}

type wireRestart struct {
	Attempts        int
	Interval, Delay span
	Mode            string
}

func (w wireRestart) Record(names *interner) cluster.RestartPolicy {
	return cluster.RestartPolicy{Attempts: w.Attempts, Interval: w.Interval.duration(), Delay: w.Delay.duration(), Mode: names.of(w.Mode)}
}

type wireGroup struct {
	Name          string
	Count         int
	Constraints   wireConstraints
	ShutdownDelay span
	Tasks         []wireTaskSpec
	EphemeralDisk struct{ SizeMB int }
	Networks      []wireNetwork
	Services      []struct{}
	Volumes       map[string]cluster.Volume
	RestartPolicy wireRestart
	Update        struct {
		MaxParallel, Canary                               int
		AutoRevert, AutoPromote                           bool
		MinHealthyTime, HealthyDeadline, ProgressDeadline span
	}
	Migrate struct {
		MaxParallel                     int
		MinHealthyTime, HealthyDeadline span
	}
	ReschedulePolicy struct {
		Attempts        int
		Unlimited       bool
		Interval, Delay span
	}
}

type wireTaskSpec struct {
	Name, Driver               string
	Leader                     bool
	Lifecycle                  wireLifecycle
	KillTimeout, ShutdownDelay span
	Constraints                wireConstraints
	RestartPolicy              wireRestart
	CSIPluginConfig            *struct{}
	Resources                  struct {
		CPU, Cores, MemoryMB, MemoryMaxMB int
		Networks                          []wireNetwork
		Devices                           []cluster.Device
	}
}

func (w *wireJob) Valid() bool { return w.ID != "" }

func (w *wireJob) Record(names *interner) *cluster.Job {
	// A dispatched child keeps its parent's parameterized block.
	parameterized := w.ParameterizedJob.present && !w.Dispatched && w.ParentID == ""
	j := &cluster.Job{
		Namespace: names.of(w.Namespace), ID: names.of(w.ID), ParentID: names.of(w.ParentID),
		Type: intern(names, w.Type), Status: intern(names, w.Status), Stop: w.Stop, Priority: w.Priority,
		Periodic: w.Periodic.present, Parameterized: parameterized,
		Datacenters: w.Datacenters, NodePool: names.of(w.NodePool), Submitted: w.SubmitTime.time(),
		CreateIndex: w.CreateIndex, ModifyIndex: w.ModifyIndex, JobModifyIndex: w.JobModifyIndex,
	}
	if len(w.TaskGroups) == 0 {
		return j
	}
	j.Spec = &cluster.JobSpec{Version: w.Version, Stable: w.Stable, Constraints: w.Constraints.records(names), Ignore: w.Meta.Ignore}
	for i := range w.TaskGroups {
		j.Spec.Groups = append(j.Spec.Groups, w.TaskGroups[i].Record(names))
	}
	if p := w.Periodic.body; w.Periodic.present {
		if p.Spec != "" {
			p.Specs = append(p.Specs, p.Spec)
		}
		j.Spec.Schedule = &cluster.Schedule{Enabled: p.Enabled, Crons: p.Specs, TimeZone: p.TimeZone, ProhibitOverlap: p.ProhibitOverlap}
	}
	return j
}

func (w *wireGroup) Record(names *interner) *cluster.Group {
	g := &cluster.Group{
		Name: names.of(w.Name), Count: w.Count, Constraints: w.Constraints.records(names),
		ShutdownDelay: w.ShutdownDelay.duration(), Services: len(w.Services) > 0,
		Restart: w.RestartPolicy.Record(names),
		Update: cluster.UpdatePolicy{
			MaxParallel: w.Update.MaxParallel, Canary: w.Update.Canary, AutoRevert: w.Update.AutoRevert, AutoPromote: w.Update.AutoPromote,
			MinHealthyTime: w.Update.MinHealthyTime.duration(), HealthyDeadline: w.Update.HealthyDeadline.duration(),
			ProgressDeadline: w.Update.ProgressDeadline.duration(),
		},
		Migrate: cluster.MigratePolicy{
			MaxParallel:    w.Migrate.MaxParallel,
			MinHealthyTime: w.Migrate.MinHealthyTime.duration(), HealthyDeadline: w.Migrate.HealthyDeadline.duration(),
		},
		Reschedule: cluster.ReschedulePolicy{
			Attempts: w.ReschedulePolicy.Attempts, Unlimited: w.ReschedulePolicy.Unlimited,
			Interval: w.ReschedulePolicy.Interval.duration(), Delay: w.ReschedulePolicy.Delay.duration(),
		},
	}
	var peak cluster.PeakResources
	for _, t := range w.Tasks {
		r := t.Resources
		ask := cluster.Resources{CPU: r.CPU, Cores: r.Cores, MemoryMB: r.MemoryMB, Devices: r.Devices}
		if r.Cores > 0 {
			ask.CPU = 0
		}
		for _, n := range r.Networks {
			ask.Ports = appendPorts(ask.Ports, n.ReservedPorts)
		}
		peak.Add(t.Lifecycle.role(), ask)
		g.Tasks = append(g.Tasks, cluster.TaskSpec{
			Name: names.of(t.Name), Driver: names.of(t.Driver), Role: t.Lifecycle.role(), Leader: t.Leader,
			KillTimeout: t.KillTimeout.duration(), ShutdownDelay: t.ShutdownDelay.duration(),
			Constraints: t.Constraints.records(names), Restart: t.RestartPolicy.Record(names),
			CPU: r.CPU, MemoryMB: r.MemoryMB, MemoryMaxMB: r.MemoryMaxMB, CSIPlugin: t.CSIPluginConfig != nil,
		})
	}
	slices.SortStableFunc(g.Tasks, func(x, y cluster.TaskSpec) int { return cmp.Compare(x.Role, y.Role) })
	g.Ask = peak.Total()
	g.Ask.DiskMB = w.EphemeralDisk.SizeMB
	for _, n := range w.Networks {
		g.NetworkMode = names.of(n.Mode)
		g.Ask.Ports = appendPorts(g.Ask.Ports, n.ReservedPorts)
	}
	g.Volumes = byKey(w.Volumes, func(_ string, v cluster.Volume) cluster.Volume { return v })
	return g
}
