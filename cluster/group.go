package cluster

import "time"

// Group is the spec of a task group.
type Group struct {
	Name          string
	Count         int
	Constraints   []Constraint
	ShutdownDelay time.Duration
	Tasks         []TaskSpec // in the order they start
	// Requested is what one allocation needs. Its CPU leaves out tasks that reserve
	// cores, whose MHz depend on the node.
	Requested   Resources
	NetworkMode string    // empty without a network block
	Ports       []PortAsk // the static ones first
	Devices     []DeviceAsk
	// Unmodelled names something that it asks of a node and drover does not read, or is empty.
	Unmodelled    string
	Volumes       []Volume
	HasServices   bool          // whether the group itself registers any
	Services      []ServiceSpec // the group's own, and then its tasks'
	HasSpread     bool          // it or its job has a spread block
	HasAffinity   bool          // it, its job or one of its tasks has an affinity block
	HasStickyDisk bool          // its ephemeral_disk is sticky, or migrates
	MigratesDisk  bool          // its ephemeral_disk is copied to a replacement on another node
	Disconnect    DisconnectPolicy
	Update        UpdatePolicy
	Migrate       MigratePolicy
	Restart       RestartPolicy
	Reschedule    ReschedulePolicy
}

// Task finds a task's spec by name. The group may be nil.
func (g *Group) Task(name string) (TaskSpec, bool) {
	if g == nil {
		return TaskSpec{}, false
	}
	for _, t := range g.Tasks {
		if t.Name == name {
			return t, true
		}
	}
	return TaskSpec{}, false
}

// TaskSpec is the spec of a task.
type TaskSpec struct {
	Name          string
	Driver        string
	Role          Role
	Leader        bool
	KillTimeout   time.Duration // before the node's max_kill_timeout caps it
	ShutdownDelay time.Duration
	Constraints   []Constraint
	Restart       RestartPolicy
	CPU, MemoryMB int
	MemoryMaxMB   int
	CSIPlugin     bool
	CSIPluginID   string
	Image         string // of a container
	UsesVault     bool
	LogsDisabled  bool
	// RestartingTemplates are the destinations of its templates whose change_mode is restart.
	RestartingTemplates []string
}

// Role is a task's place in the lifecycle. Roles are ordered as they start.
type Role uint8

// The roles.
const (
	RolePrestart Role = iota + 1
	RoleSidecar
	RoleMain
	RolePoststart
	RolePoststartSidecar
	RolePoststop
)

// IsSidecar reports whether the task runs beside the main ones and stops last.
func (r Role) IsSidecar() bool { return r == RoleSidecar || r == RolePoststartSidecar }

// IsOneShot reports whether the task is expected to exit by itself.
func (r Role) IsOneShot() bool { return r == RolePrestart || r == RolePoststart || r == RolePoststop }

func (r Role) String() string {
	switch r {
	case RolePrestart:
		return "prestart"
	case RoleSidecar, RolePoststartSidecar:
		return "sidecar"
	case RolePoststart:
		return "poststart"
	case RolePoststop:
		return "poststop"
	default:
		return "main"
	}
}

// Volume is a volume that a group asks for.
type Volume struct {
	Type           string // host or csi
	Source         string
	ReadOnly       bool
	PerAlloc       bool
	Sticky         bool // of a dynamic host volume: the group claims one by its ID
	AccessMode     string
	AttachmentMode string
}

// UpdatePolicy is a group's update block; zero where it has none.
type UpdatePolicy struct {
	MaxParallel, Canary     int
	AutoRevert, AutoPromote bool
	HealthCheck             string // checks, task_states or manual
	MinHealthyTime          time.Duration
	HealthyDeadline         time.Duration
	ProgressDeadline        time.Duration
}

// MigratePolicy is a group's migrate block; zero where it has none.
type MigratePolicy struct {
	MaxParallel     int
	HealthCheck     string // checks or task_states
	MinHealthyTime  time.Duration
	HealthyDeadline time.Duration
}

// DisconnectPolicy is a group's disconnect block, or the fields that came before it.
type DisconnectPolicy struct {
	// LostAfter is how long an allocation on a silent node is unknown before it is lost.
	LostAfter time.Duration
	// StopOnClientAfter is how long a node that has lost the servers lets the allocation
	// run. It is zero for no limit.
	StopOnClientAfter time.Duration
	// IsNeverReplaced is replace = false.
	IsNeverReplaced bool
	// Reconcile says which copy is kept when the node returns; empty for best_score.
	Reconcile string
}

// RestartPolicy is a restart block.
type RestartPolicy struct {
	Attempts        int
	Interval, Delay time.Duration
	Mode            string // fail or delay
}

// ReschedulePolicy is a group's reschedule block; zero where it has none.
type ReschedulePolicy struct {
	Attempts        int
	Unlimited       bool
	Interval, Delay time.Duration
}
