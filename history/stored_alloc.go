package history

import "time"

// The stored forms of allocations, and of what schedules them. See convert.go.

type alloc struct {
	ID                 string      `json:"id"`
	Name               string      `json:"name"`
	Namespace          string      `json:"namespace"`
	JobID              string      `json:"job_id"`
	Group              string      `json:"group"`
	NodeID             string      `json:"node_id"`
	NodeName           string      `json:"node_name"`
	EvalID             string      `json:"eval_id"`
	JobType            string      `json:"job_type"`
	JobVersion         uint64      `json:"job_version"`
	DesiredStatus      string      `json:"desired_status"`
	ClientStatus       string      `json:"client_status"`
	DesiredDescription message     `json:"desired_description"`
	ClientDescription  message     `json:"client_description"`
	NextID             string      `json:"next_id"`
	PreviousID         string      `json:"previous_id"`
	FollowupEvalID     string      `json:"followup_eval_id"`
	PreemptedBy        string      `json:"preempted_by"`
	Reschedules        []time.Time `json:"reschedules"`
	NextUnknown        bool        `json:"next_unknown"`
	ShouldMigrate      bool        `json:"should_migrate"`
	NoShutdownDelay    bool        `json:"no_shutdown_delay"`
	IsOfPluginJob      bool        `json:"is_of_plugin_job"`
	Canary             bool        `json:"canary"`
	Health             health      `json:"health"`
	HealthAt           time.Time   `json:"health_at"`
	TasksKnown         bool        `json:"tasks_known"`
	Tasks              []task      `json:"tasks"`
	Resources          resources   `json:"resources"`
	StopTimeExact      bool        `json:"stop_time_exact"`
	StoppedAt          time.Time   `json:"stopped_at"`
	Spec               *group      `json:"spec"`
	Created            time.Time   `json:"created"`
	Modified           time.Time   `json:"modified"`
	CreateIndex        uint64      `json:"create_index"`
	ModifyIndex        uint64      `json:"modify_index"`
	AllocModifyIndex   uint64      `json:"alloc_modify_index"`
}

type task struct {
	Name        string      `json:"name"`
	State       string      `json:"state"`
	Failed      bool        `json:"failed"`
	IsPaused    bool        `json:"is_paused"`
	Restarts    int         `json:"restarts"`
	StartedAt   time.Time   `json:"started_at"`
	FinishedAt  time.Time   `json:"finished_at"`
	LastRestart time.Time   `json:"last_restart"`
	Events      []taskEvent `json:"events"`
}

type taskEvent struct {
	Type      string        `json:"type"`
	Time      time.Time     `json:"time"`
	Message   message       `json:"message"`
	Delay     time.Duration `json:"delay"`
	ExitCode  int32         `json:"exit_code"`
	Signal    int16         `json:"signal"`
	OOM       bool          `json:"oom"`
	FailsTask bool          `json:"fails_task"`
}

type ghostAlloc struct {
	Alloc          alloc     `json:"alloc"`
	VanishedAt     time.Time `json:"vanished_at"`
	WhileUnwatched bool      `json:"while_unwatched"`
}

type eval struct {
	ID                string             `json:"id"`
	Namespace         string             `json:"namespace"`
	JobID             string             `json:"job_id"`
	Type              string             `json:"type"`
	TriggeredBy       string             `json:"triggered_by"`
	Status            string             `json:"status"`
	StatusDescription message            `json:"status_description"`
	NodeID            string             `json:"node_id"`
	DeploymentID      string             `json:"deployment_id"`
	PreviousID        string             `json:"previous_id"`
	NextID            string             `json:"next_id"`
	BlockedEvalID     string             `json:"blocked_eval_id"`
	WaitUntil         time.Time          `json:"wait_until"`
	Failures          []placementFailure `json:"failures"`
	Created           time.Time          `json:"created"`
	Modified          time.Time          `json:"modified"`
	CreateIndex       uint64             `json:"create_index"`
	ModifyIndex       uint64             `json:"modify_index"`
}

type placementFailure struct {
	Group          string      `json:"group"`
	Unplaced       int         `json:"unplaced"`
	NodesEvaluated int         `json:"nodes_evaluated"`
	NodesInPool    int         `json:"nodes_in_pool"`
	NodesAvailable []nodeCount `json:"nodes_available"`
	Filtered       []nodeCount `json:"filtered"`
	Exhausted      []nodeCount `json:"exhausted"`
	Quotas         []string    `json:"quotas"`
}

type nodeCount struct {
	Name  string `json:"name"`
	Nodes int    `json:"nodes"`
}

type deployment struct {
	ID                string            `json:"id"`
	Namespace         string            `json:"namespace"`
	JobID             string            `json:"job_id"`
	JobVersion        uint64            `json:"job_version"`
	JobCreateIndex    uint64            `json:"job_create_index"`
	Status            string            `json:"status"`
	StatusDescription message           `json:"status_description"`
	Groups            []deploymentGroup `json:"groups"`
	Created           time.Time         `json:"created"`
	Modified          time.Time         `json:"modified"`
	CreateIndex       uint64            `json:"create_index"`
	ModifyIndex       uint64            `json:"modify_index"`
}

type deploymentGroup struct {
	Name              string        `json:"name"`
	Desired           int           `json:"desired"`
	Placed            int           `json:"placed"`
	Healthy           int           `json:"healthy"`
	Unhealthy         int           `json:"unhealthy"`
	DesiredCanaries   int           `json:"desired_canaries"`
	Canaries          []string      `json:"canaries"`
	Promoted          bool          `json:"promoted"`
	AutoPromote       bool          `json:"auto_promote"`
	AutoRevert        bool          `json:"auto_revert"`
	ProgressDeadline  time.Duration `json:"progress_deadline"`
	RequireProgressBy time.Time     `json:"require_progress_by"`
}

type service struct {
	ID             string    `json:"id"`
	Name           string    `json:"name"`
	Namespace      string    `json:"namespace"`
	JobID          string    `json:"job_id"`
	AllocID        string    `json:"alloc_id"`
	NodeID         string    `json:"node_id"`
	Address        string    `json:"address"`
	Port           int       `json:"port"`
	AllocMissingAt time.Time `json:"alloc_missing_at"`
	CreateIndex    uint64    `json:"create_index"`
	ModifyIndex    uint64    `json:"modify_index"`
}
