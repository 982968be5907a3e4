package history

import "time"

// The stored forms of jobs. See convert.go.

type jobKey struct {
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
}

type job struct {
	Namespace      string    `json:"namespace"`
	ID             string    `json:"id"`
	ParentID       string    `json:"parent_id"`
	Type           string    `json:"type"`
	Status         string    `json:"status"`
	Stop           bool      `json:"stop"`
	Priority       int       `json:"priority"`
	Periodic       bool      `json:"periodic"`
	Parameterized  bool      `json:"parameterized"`
	Datacenters    []string  `json:"datacenters"`
	NodePool       string    `json:"node_pool"`
	Submitted      time.Time `json:"submitted"`
	Owner          string    `json:"owner"`
	MetaHash       uint64    `json:"meta_hash"`
	Spec           *jobSpec  `json:"spec"`
	CreateIndex    uint64    `json:"create_index"`
	ModifyIndex    uint64    `json:"modify_index"`
	JobModifyIndex uint64    `json:"job_modify_index"`
}

type jobSpec struct {
	Version      uint64       `json:"version"`
	Stable       bool         `json:"stable"`
	Constraints  []constraint `json:"constraints"`
	Groups       []group      `json:"groups"`
	Schedule     *schedule    `json:"schedule"`
	IgnoredRules string       `json:"ignored_rules"`
}

type constraint struct {
	Left    string `json:"left"`
	Operand string `json:"operand"`
	Right   string `json:"right"`
}

type group struct {
	Name          string           `json:"name"`
	Count         int              `json:"count"`
	Constraints   []constraint     `json:"constraints"`
	ShutdownDelay time.Duration    `json:"shutdown_delay"`
	Tasks         []taskSpec       `json:"tasks"`
	Requested     resources        `json:"requested"`
	NetworkMode   string           `json:"network_mode"`
	Ports         []portAsk        `json:"ports"`
	Devices       []deviceAsk      `json:"devices"`
	Unmodelled    string           `json:"unmodelled"`
	Volumes       []volume         `json:"volumes"`
	HasServices   bool             `json:"has_services"`
	Services      []serviceSpec    `json:"services"`
	HasSpread     bool             `json:"has_spread"`
	HasAffinity   bool             `json:"has_affinity"`
	HasStickyDisk bool             `json:"has_sticky_disk"`
	MigratesDisk  bool             `json:"migrates_disk"`
	Disconnect    disconnectPolicy `json:"disconnect"`
	Update        updatePolicy     `json:"update"`
	Migrate       migratePolicy    `json:"migrate"`
	Restart       restartPolicy    `json:"restart"`
	Reschedule    reschedulePolicy `json:"reschedule"`
}

type schedule struct {
	Enabled         bool     `json:"enabled"`
	Crons           []string `json:"crons"`
	TimeZone        string   `json:"time_zone"`
	ProhibitOverlap bool     `json:"prohibit_overlap"`
}

type taskSpec struct {
	Name                string        `json:"name"`
	Driver              string        `json:"driver"`
	Role                role          `json:"role"`
	Leader              bool          `json:"leader"`
	KillTimeout         time.Duration `json:"kill_timeout"`
	ShutdownDelay       time.Duration `json:"shutdown_delay"`
	Constraints         []constraint  `json:"constraints"`
	Restart             restartPolicy `json:"restart"`
	CPU                 int           `json:"cpu"`
	MemoryMB            int           `json:"memory_mb"`
	MemoryMaxMB         int           `json:"memory_max_mb"`
	CSIPlugin           bool          `json:"csi_plugin"`
	CSIPluginID         string        `json:"csi_plugin_id"`
	Image               string        `json:"image"`
	UsesVault           bool          `json:"uses_vault"`
	LogsDisabled        bool          `json:"logs_disabled"`
	RestartingTemplates []string      `json:"restarting_templates"`
}

type resources struct {
	CPU      int        `json:"cpu"`
	MemoryMB int        `json:"memory_mb"`
	DiskMB   int        `json:"disk_mb"`
	Cores    int        `json:"cores"`
	Ports    []port     `json:"ports"`
	Devices  []device   `json:"devices"`
	OldSum   adjustment `json:"old_sum"`
}

type portAsk struct {
	Number          int    `json:"number"`
	HostNetwork     string `json:"host_network"`
	IgnoreCollision bool   `json:"ignore_collision"`
}

type deviceAsk struct {
	Name        string       `json:"name"`
	Count       int          `json:"count"`
	Constraints []constraint `json:"constraints"`
}

type volume struct {
	Type           string `json:"type"`
	Source         string `json:"source"`
	ReadOnly       bool   `json:"read_only"`
	PerAlloc       bool   `json:"per_alloc"`
	Sticky         bool   `json:"sticky"`
	AccessMode     string `json:"access_mode"`
	AttachmentMode string `json:"attachment_mode"`
}

type serviceSpec struct {
	Name      string      `json:"name"`
	Task      string      `json:"task"`
	PortLabel string      `json:"port_label"`
	IsConsul  bool        `json:"is_consul"`
	Checks    []checkSpec `json:"checks"`
}

type disconnectPolicy struct {
	LostAfter         time.Duration `json:"lost_after"`
	StopOnClientAfter time.Duration `json:"stop_on_client_after"`
	IsNeverReplaced   bool          `json:"is_never_replaced"`
	Reconcile         string        `json:"reconcile"`
}

type updatePolicy struct {
	MaxParallel      int           `json:"max_parallel"`
	Canary           int           `json:"canary"`
	AutoRevert       bool          `json:"auto_revert"`
	AutoPromote      bool          `json:"auto_promote"`
	HealthCheck      string        `json:"health_check"`
	MinHealthyTime   time.Duration `json:"min_healthy_time"`
	HealthyDeadline  time.Duration `json:"healthy_deadline"`
	ProgressDeadline time.Duration `json:"progress_deadline"`
}

type migratePolicy struct {
	MaxParallel     int           `json:"max_parallel"`
	HealthCheck     string        `json:"health_check"`
	MinHealthyTime  time.Duration `json:"min_healthy_time"`
	HealthyDeadline time.Duration `json:"healthy_deadline"`
}

type restartPolicy struct {
	Attempts int           `json:"attempts"`
	Interval time.Duration `json:"interval"`
	Delay    time.Duration `json:"delay"`
	Mode     string        `json:"mode"`
}

type reschedulePolicy struct {
	Attempts  int           `json:"attempts"`
	Unlimited bool          `json:"unlimited"`
	Interval  time.Duration `json:"interval"`
	Delay     time.Duration `json:"delay"`
}

type port struct {
	IgnoreCollision bool   `json:"ignore_collision"`
	Number          int    `json:"number"`
	Address         string `json:"address"`
}

type device struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

type adjustment struct {
	CPU      int32 `json:"cpu"`
	MemoryMB int32 `json:"memory_mb"`
}

type checkSpec struct {
	Name                   string        `json:"name"`
	Type                   string        `json:"type"`
	PortLabel              string        `json:"port_label"`
	Interval               time.Duration `json:"interval"`
	Timeout                time.Duration `json:"timeout"`
	FailuresBeforeCritical int           `json:"failures_before_critical"`
	StartsPassing          bool          `json:"starts_passing"`
	OnUpdate               string        `json:"on_update"`
	RestartLimit           int           `json:"restart_limit"`
	RestartGrace           time.Duration `json:"restart_grace"`
}

type jobHistory struct {
	Job      jobKey       `json:"job"`
	Versions []jobVersion `json:"versions"`
}

type jobVersion struct {
	Version        uint64        `json:"version"`
	Submitted      time.Time     `json:"submitted"`
	Stable         bool          `json:"stable"`
	Stop           bool          `json:"stop"`
	Changes        []fieldChange `json:"changes"`
	JobModifyIndex uint64        `json:"job_modify_index"`
	IsStart        bool          `json:"is_start"`
	Accessor       string        `json:"accessor"`
	TokenName      string        `json:"token_name"`
}

type fieldChange struct {
	Field      string `json:"field"`
	ShortField string `json:"short_field"`
	Type       string `json:"type"`
	Old        string `json:"old"`
	New        string `json:"new"`
}
