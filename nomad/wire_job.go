package nomad

import (
	"drover/cluster"
)

// wireJob is a job's stub or its whole spec.
type wireJob struct {
	ID, Namespace, ParentID, NodePool                 string
	Type                                              cluster.JobType
	Status                                            cluster.JobStatus
	Stop, Stable, Dispatched                          bool
	Priority                                          int
	Datacenters                                       []string
	Periodic                                          optionalObject[wirePeriodic]
	ParameterizedJob                                  optionalObject[struct{}]
	Constraints                                       wireConstraints
	Spreads, Affinities                               []struct{}
	TaskGroups                                        []wireGroup
	Meta                                              wireJobMeta
	SubmitTime                                        unixNanos
	Version, CreateIndex, ModifyIndex, JobModifyIndex uint64
}

type wirePeriodic struct {
	Enabled, ProhibitOverlap bool
	Spec, TimeZone           string
	Specs                    []string
}

type wireConstraints []struct{ LTarget, Operand, RTarget string }

func (w wireConstraints) ToRecords(names *interner) []cluster.Constraint {
	var constraints []cluster.Constraint
	for _, c := range w {
		constraints = append(constraints, cluster.Constraint{
			Left:    intern(names, c.LTarget),
			Operand: intern(names, c.Operand),
			Right:   intern(names, c.RTarget),
		})
	}
	return constraints
}

func (w *wireJob) IsValid() bool { return w.ID != "" }

func (w *wireJob) ToRecord(names *interner) *cluster.Job {
	// A dispatched child keeps its parent's parameterized block.
	isParameterized := w.ParameterizedJob.isPresent && !w.Dispatched && w.ParentID == ""
	j := &cluster.Job{
		Namespace:      intern(names, w.Namespace),
		ID:             intern(names, w.ID),
		ParentID:       intern(names, w.ParentID),
		Type:           intern(names, w.Type),
		Status:         intern(names, w.Status),
		Stop:           w.Stop,
		Priority:       w.Priority,
		Periodic:       w.Periodic.isPresent,
		Parameterized:  isParameterized,
		Datacenters:    w.Datacenters,
		NodePool:       intern(names, w.NodePool),
		Submitted:      w.SubmitTime.time(),
		Owner:          intern(names, w.Meta["owner"]),
		CreateIndex:    w.CreateIndex,
		ModifyIndex:    w.ModifyIndex,
		JobModifyIndex: w.JobModifyIndex,
	}
	if w.ParentID != "" {
		j.MetaHash = w.Meta.hash()
	}
	if len(w.TaskGroups) == 0 {
		return j
	}
	j.Spec = &cluster.JobSpec{
		Version:      w.Version,
		Stable:       w.Stable,
		Constraints:  w.Constraints.ToRecords(names),
		IgnoredRules: w.Meta[cluster.IgnoreMetaKey],
	}
	for i := range w.TaskGroups {
		g := w.TaskGroups[i].ToRecord(names)
		g.HasSpread = g.HasSpread || len(w.Spreads) > 0
		g.HasAffinity = g.HasAffinity || len(w.Affinities) > 0
		j.Spec.Groups = append(j.Spec.Groups, g)
	}
	if w.Periodic.isPresent {
		j.Spec.Schedule = w.Periodic.value.ToRecord()
	}
	return j
}

func (w *wirePeriodic) ToRecord() *cluster.Schedule {
	crons := w.Specs
	if w.Spec != "" {
		crons = append(crons, w.Spec)
	}
	return &cluster.Schedule{
		Enabled:         w.Enabled,
		Crons:           crons,
		TimeZone:        w.TimeZone,
		ProhibitOverlap: w.ProhibitOverlap,
	}
}
