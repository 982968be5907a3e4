package nomad

import (
	"cmp"
	"slices"

	"drover/cluster"
)

type wireLifecycle struct {
	Hook    string
	Sidecar bool
}

func (w wireLifecycle) role() cluster.Role {
	switch {
	case w.Hook == "prestart" && w.Sidecar:
		return cluster.RoleSidecar
	case w.Hook == "prestart":
		return cluster.RolePrestart
	case w.Hook == "poststart" && w.Sidecar:
		return cluster.RolePoststartSidecar
	case w.Hook == "poststart":
		return cluster.RolePoststart
	case w.Hook == "poststop":
		return cluster.RolePoststop
	}
	return cluster.RoleMain
}

type wireRestartPolicy struct {
	Attempts        int
	Interval, Delay durationNanos
	Mode            string
}

func (w wireRestartPolicy) ToRecord(names *interner) cluster.RestartPolicy {
	return cluster.RestartPolicy{
		Attempts: w.Attempts,
		Interval: w.Interval.duration(),
		Delay:    w.Delay.duration(),
		Mode:     intern(names, w.Mode),
	}
}

type wireGroup struct {
	Name          string
	Count         int
	Constraints   wireConstraints
	ShutdownDelay durationNanos
	Tasks         []wireTaskSpec
	EphemeralDisk struct {
		SizeMB          int
		Sticky, Migrate bool
	}
	Networks            []wireNetwork
	Services            []wireServiceSpec
	Spreads, Affinities []struct{}
	Disconnect          struct {
		LostAfter, StopOnClientAfter durationNanos
		Replace                      *bool
		Reconcile                    string
	}
	// Before Nomad 1.8, these stood for the disconnect block.
	MaxClientDisconnect, StopAfterClientDisconnect durationNanos
	PreventRescheduleOnLost                        bool
	Volumes                                        map[string]cluster.Volume
	RestartPolicy                                  wireRestartPolicy
	Update                                         struct {
		HealthCheck                                       string
		MaxParallel, Canary                               int
		AutoRevert, AutoPromote                           bool
		MinHealthyTime, HealthyDeadline, ProgressDeadline durationNanos
	}
	Migrate struct {
		HealthCheck                     string
		MaxParallel                     int
		MinHealthyTime, HealthyDeadline durationNanos
	}
	ReschedulePolicy struct {
		Attempts        int
		Unlimited       bool
		Interval, Delay durationNanos
	}
}

type wireTaskSpec struct {
	Name, Driver               string
	Leader                     bool
	Lifecycle                  wireLifecycle
	KillTimeout, ShutdownDelay durationNanos
	Constraints                wireConstraints
	RestartPolicy              wireRestartPolicy
	CSIPluginConfig            *struct{ ID string }
	Services                   []wireServiceSpec
	Affinities                 []struct{}
	Vault                      *struct{}
	LogConfig                  struct{ Disabled bool }
	Secrets                    []struct{ Provider string }
	Templates                  []struct{ DestPath, ChangeMode string }
	Config                     struct {
		Image any `json:"image"` // a driver may give it any type
	}
	Resources struct {
		CPU, Cores, MemoryMB, MemoryMaxMB, SecretsMB int
		Networks                                     []wireNetwork
		Devices                                      []struct {
			Name        string
			Count       int
			Constraints wireConstraints
		}
		NUMA struct{ Affinity string }
	}
}

func (w *wireGroup) ToRecord(names *interner) *cluster.Group {
	g := &cluster.Group{
		Name:          intern(names, w.Name),
		Count:         w.Count,
		Constraints:   w.Constraints.ToRecords(names),
		ShutdownDelay: w.ShutdownDelay.duration(),
		HasServices:   len(w.Services) > 0,
		Restart:       w.RestartPolicy.ToRecord(names),
		Services:      appendServiceSpecs(nil, "", w.Services, names),
		HasSpread:     len(w.Spreads) > 0,
		HasAffinity:   len(w.Affinities) > 0,
		MigratesDisk:  w.EphemeralDisk.Migrate,
		HasStickyDisk: w.EphemeralDisk.Sticky || w.EphemeralDisk.Migrate,
		Disconnect:    w.disconnectPolicy(names),
		Update: cluster.UpdatePolicy{
			HealthCheck:      intern(names, w.Update.HealthCheck),
			MaxParallel:      w.Update.MaxParallel,
			Canary:           w.Update.Canary,
			AutoRevert:       w.Update.AutoRevert,
			AutoPromote:      w.Update.AutoPromote,
			MinHealthyTime:   w.Update.MinHealthyTime.duration(),
			HealthyDeadline:  w.Update.HealthyDeadline.duration(),
			ProgressDeadline: w.Update.ProgressDeadline.duration(),
		},
		Migrate: cluster.MigratePolicy{
			HealthCheck:     intern(names, w.Migrate.HealthCheck),
			MaxParallel:     w.Migrate.MaxParallel,
			MinHealthyTime:  w.Migrate.MinHealthyTime.duration(),
			HealthyDeadline: w.Migrate.HealthyDeadline.duration(),
		},
		Reschedule: cluster.ReschedulePolicy{
			Attempts:  w.ReschedulePolicy.Attempts,
			Unlimited: w.ReschedulePolicy.Unlimited,
			Interval:  w.ReschedulePolicy.Interval.duration(),
			Delay:     w.ReschedulePolicy.Delay.duration(),
		},
	}
	for i := range w.Tasks {
		task := &w.Tasks[i]
		g.Tasks = append(g.Tasks, task.ToRecord(names))
		g.Services = appendServiceSpecs(g.Services, task.Name, task.Services, names)
		g.HasAffinity = g.HasAffinity || len(task.Affinities) > 0
	}
	slices.SortStableFunc(g.Tasks, func(x, y cluster.TaskSpec) int { return cmp.Compare(x.Role, y.Role) })
	w.setAsks(g, names)
	g.Volumes = sortedByKey(w.Volumes, func(_ string, v cluster.Volume) cluster.Volume { return v })
	return g
}

func (w *wireGroup) disconnectPolicy(names *interner) cluster.DisconnectPolicy {
	replaceIsOff := w.Disconnect.Replace != nil && !*w.Disconnect.Replace
	return cluster.DisconnectPolicy{
		LostAfter:         cmp.Or(w.Disconnect.LostAfter, w.MaxClientDisconnect).duration(),
		StopOnClientAfter: cmp.Or(w.Disconnect.StopOnClientAfter, w.StopAfterClientDisconnect).duration(),
		IsNeverReplaced:   replaceIsOff || w.PreventRescheduleOnLost,
		Reconcile:         intern(names, w.Disconnect.Reconcile),
	}
}

// setAsks fills in what one allocation needs of a node.
func (w *wireGroup) setAsks(g *cluster.Group, names *interner) {
	// The scheduler looks at the first network block only.
	if len(w.Networks) > 0 {
		g.NetworkMode = intern(names, cmp.Or(w.Networks[0].Mode, "host"))
		g.Ports = appendPortAsks(nil, w.Networks[0], names)
	}
	var peak cluster.PeakResources
	for i := range w.Tasks {
		peak.Add(w.Tasks[i].Lifecycle.role(), w.Tasks[i].requested())
		r := &w.Tasks[i].Resources
		for _, d := range r.Devices {
			g.Devices = append(g.Devices, cluster.DeviceAsk{Name: d.Name, Count: d.Count, Constraints: d.Constraints.ToRecords(names)})
		}
		if len(r.Networks) > 0 {
			g.Ports = appendPortAsks(g.Ports, r.Networks[0], names)
			if r.Networks[0].MBits > 0 {
				g.Unmodelled = "a task's mbits"
			}
		}
		if r.NUMA.Affinity == "require" {
			g.Unmodelled = "NUMA placement"
		}
	}
	slices.SortStableFunc(g.Ports, func(x, y cluster.PortAsk) int { return cmp.Compare(min(y.Number, 1), min(x.Number, 1)) })
	g.Requested = peak.Total()
	g.Requested.DiskMB = w.EphemeralDisk.SizeMB
}

// requested leaves out the CPU of a task that reserves cores, whose MHz depend on the node.
func (w *wireTaskSpec) requested() cluster.Resources {
	r := &w.Resources
	requested := cluster.Resources{CPU: r.CPU, Cores: r.Cores, MemoryMB: r.MemoryMB + r.SecretsMB}
	if r.Cores > 0 {
		requested.CPU = 0
	}
	return requested
}

// constraints adds one for each secrets provider, which the scheduler checks in the same way.
func (w *wireTaskSpec) constraints(names *interner) []cluster.Constraint {
	constraints := w.Constraints.ToRecords(names)
	for _, secret := range w.Secrets {
		attribute := intern(names, "${attr.plugins.secrets."+secret.Provider+".version}")
		constraints = append(constraints, cluster.Constraint{Left: attribute, Operand: "is_set"})
	}
	return constraints
}

func (w *wireTaskSpec) ToRecord(names *interner) cluster.TaskSpec {
	image, _ := w.Config.Image.(string)
	spec := cluster.TaskSpec{
		Name:          intern(names, w.Name),
		Driver:        intern(names, w.Driver),
		Role:          w.Lifecycle.role(),
		Leader:        w.Leader,
		KillTimeout:   w.KillTimeout.duration(),
		ShutdownDelay: w.ShutdownDelay.duration(),
		Constraints:   w.constraints(names),
		Restart:       w.RestartPolicy.ToRecord(names),
		CPU:           w.Resources.CPU,
		MemoryMB:      w.Resources.MemoryMB,
		MemoryMaxMB:   w.Resources.MemoryMaxMB,
		CSIPlugin:     w.CSIPluginConfig != nil,
		Image:         intern(names, image),
		UsesVault:     w.Vault != nil,
		LogsDisabled:  w.LogConfig.Disabled,
	}
	if w.CSIPluginConfig != nil {
		spec.CSIPluginID = intern(names, w.CSIPluginConfig.ID)
	}
	for _, template := range w.Templates {
		if template.ChangeMode == "restart" {
			spec.RestartingTemplates = append(spec.RestartingTemplates, intern(names, template.DestPath))
		}
	}
	return spec
}
