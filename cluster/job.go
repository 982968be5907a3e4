package cluster

import (
	"cmp"
	"time"
)

// JobKey names a job. The same ID may exist in several namespaces.
type JobKey struct{ Namespace, ID string }

// Compare orders keys by ID, then namespace.
func (k JobKey) Compare(o JobKey) int {
	if k.ID != o.ID {
		return cmp.Compare(k.ID, o.ID)
	}
	return cmp.Compare(k.Namespace, o.Namespace)
}

// DefaultNamespace is where jobs go that name no namespace.
const DefaultNamespace = "default"

// String is the ID, followed by the namespace unless that is the default one.
func (k JobKey) String() string { return Qualify(k.ID, k.Namespace) }

// Path is namespace/ID. It is unique, because a namespace's name cannot hold a slash.
func (k JobKey) Path() string { return k.Namespace + "/" + k.ID }

// Qualify writes name@namespace, or the name alone in the default namespace.
func Qualify(name, namespace string) string {
	if namespace == DefaultNamespace || namespace == "" {
		return name
	}
	return name + "@" + namespace
}

// JobType is the scheduler that a job uses.
type JobType string

// The job types.
const (
	ServiceJob  JobType = "service"
	BatchJob    JobType = "batch"
	SystemJob   JobType = "system"
	SysbatchJob JobType = "sysbatch"
)

// IsBatch reports whether the work is expected to end by itself.
func (t JobType) IsBatch() bool { return t == BatchJob || t == SysbatchJob }

// RunsOnEveryNode reports whether the job runs one copy on every suitable node.
func (t JobType) RunsOnEveryNode() bool { return t == SystemJob || t == SysbatchJob }

// JobStatus is Nomad's word for a job. It misleads: a job reads running with
// nothing started, and dead with a task alive.
type JobStatus string

// The job statuses.
const (
	JobPending JobStatus = "pending"
	JobRunning JobStatus = "running"
	JobDead    JobStatus = "dead"
)

// Job is one job.
type Job struct {
	Namespace, ID string
	ParentID      string // of a periodic or dispatched child
	Type          JobType
	Status        JobStatus
	Stop          bool
	Priority      int
	Periodic      bool // a parent: it launches children and runs nothing itself
	Parameterized bool // likewise
	Datacenters   []string
	NodePool      string // empty before Nomad 1.6
	Submitted     time.Time
	Owner         string // the owner key of its meta
	// MetaHash tells apart the runs of one parent by their meta. It is 0 without any.
	MetaHash uint64

	// Spec is nil until it has been read. It is never read for a job that is
	// stopped, or has run and finished, with nothing left running.
	Spec *JobSpec

	CreateIndex, ModifyIndex uint64
	JobModifyIndex           uint64 // moves with the spec only
}

// JobTable holds the jobs, by ID and namespace.
var JobTable = &Table[JobKey, Job]{
	Kind:        KindJob,
	Key:         (*Job).Key,
	ModifyIndex: func(j *Job) uint64 { return j.ModifyIndex },
	Namespace:   func(j *Job) string { return j.Namespace },
	field:       func(s *Snapshot) *tableData[JobKey, Job] { return &s.jobs },
	compare: func(x, y *Job) int {
		return x.Key().Compare(y.Key())
	},
}

// Key names the job.
func (j *Job) Key() JobKey { return JobKey{Namespace: j.Namespace, ID: j.ID} }

// IsParent reports whether the job only launches other jobs.
func (j *Job) IsParent() bool { return j.Periodic || j.Parameterized }

// Group finds a group of the current spec, or returns nil. The job may be nil.
func (j *Job) Group(name string) *Group {
	if j == nil || j.Spec == nil {
		return nil
	}
	for _, g := range j.Spec.Groups {
		if g.Name == name {
			return g
		}
	}
	return nil
}

// JobSpec is the part of a job that listings omit. It holds no environment,
// template or driver configuration, since those carry secrets.
type JobSpec struct {
	Version      uint64
	Stable       bool
	Constraints  []Constraint
	Groups       []*Group
	Schedule     *Schedule // of a periodic job
	IgnoredRules string    // the drover.ignore meta key
}

// Schedule says when a periodic job launches.
type Schedule struct {
	Enabled         bool
	Crons           []string
	TimeZone        string
	ProhibitOverlap bool
}

// Constraint limits the nodes that work may run on.
type Constraint struct{ Left, Operand, Right string }
