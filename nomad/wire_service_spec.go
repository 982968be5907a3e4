package nomad

import (
	"cmp"

	"drover/cluster"
)

type wireServiceSpec struct {
	Name, Provider, PortLabel string
	Checks                    []struct {
		Name, Type, PortLabel, OnUpdate string
		InitialStatus                   string
		Interval, Timeout               durationNanos
		FailuresBeforeCritical          int
		CheckRestart                    struct {
			Limit int
			Grace durationNanos
		}
	}
}

// appendServiceSpecs adds the service blocks of a task, or with an empty name of a group.
func appendServiceSpecs(specs []cluster.ServiceSpec, task string, blocks []wireServiceSpec, names *interner) []cluster.ServiceSpec {
	for _, w := range blocks {
		spec := cluster.ServiceSpec{
			Name:      intern(names, w.Name),
			Task:      intern(names, task),
			PortLabel: intern(names, w.PortLabel),
			IsConsul:  w.Provider != "nomad",
		}
		for _, check := range w.Checks {
			spec.Checks = append(spec.Checks, cluster.CheckSpec{
				Name:                   intern(names, check.Name),
				Type:                   intern(names, check.Type),
				PortLabel:              intern(names, cmp.Or(check.PortLabel, w.PortLabel)),
				Interval:               check.Interval.duration(),
				Timeout:                check.Timeout.duration(),
				FailuresBeforeCritical: check.FailuresBeforeCritical,
				StartsPassing:          check.InitialStatus == "passing" || check.InitialStatus == "warning",
				OnUpdate:               intern(names, check.OnUpdate),
				RestartLimit:           check.CheckRestart.Limit,
				RestartGrace:           check.CheckRestart.Grace.duration(),
			})
		}
		specs = append(specs, spec)
	}
	return specs
}
