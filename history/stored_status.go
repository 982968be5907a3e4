package history

import "time"

// The stored forms of what drover has read or seen for itself. See convert.go.

type status struct {
	Connection  connection  `json:"connection"`
	Access      access      `json:"access"`
	Settings    settings    `json:"settings"`
	Servers     servers     `json:"servers"`
	Loading     []string    `json:"loading"`
	FailedReads []string    `json:"failed_reads"`
	HasServices bool        `json:"has_services"`
	Unchecked   []unchecked `json:"unchecked"`
}

type connection struct {
	State     connectionState `json:"state"`
	Reason    string          `json:"reason"`
	LastHeard time.Time       `json:"last_heard"`
	Address   string          `json:"address"`
	Region    string          `json:"region"`
	Version   string          `json:"version"`
}

type access struct {
	ACLsEnabled      bool             `json:"acls_enabled"`
	IsManagement     bool             `json:"is_management"`
	TokenName        string           `json:"token_name"`
	Namespaces       []string         `json:"namespaces"`
	DeniedNamespaces []string         `json:"denied_namespaces"`
	AllNamespaces    bool             `json:"all_namespaces"`
	CanReadNodes     bool             `json:"can_read_nodes"`
	UnreadableKinds  []unreadableKind `json:"unreadable_kinds"`
}

type settings struct {
	BrokerPaused bool          `json:"broker_paused"`
	Preemption   preemption    `json:"preemption"`
	EvalGC       time.Duration `json:"eval_gc"`
	BatchEvalGC  time.Duration `json:"batch_eval_gc"`
	JobGC        time.Duration `json:"job_gc"`
}

type servers struct {
	Expected      int            `json:"expected"`
	Alive         int            `json:"alive"`
	Peers         int            `json:"peers"`
	Names         []string       `json:"names"`
	Leader        string         `json:"leader"`
	Absent        []absentServer `json:"absent"`
	HasNoLeader   bool           `json:"has_no_leader"`
	DegradedSince time.Time      `json:"degraded_since"`
}

type unchecked struct {
	What           string `json:"what"`
	Why            string `json:"why"`
	Cure           string `json:"cure"`
	IsPending      bool   `json:"is_pending"`
	IsOffByDefault bool   `json:"is_off_by_default"`
}

type unreadableKind struct {
	Kind   string `json:"kind"`
	Plural string `json:"plural"`
	Reason string `json:"reason"`
}

type preemption struct {
	IsKnown  bool `json:"is_known"`
	Service  bool `json:"service"`
	Batch    bool `json:"batch"`
	System   bool `json:"system"`
	Sysbatch bool `json:"sysbatch"`
}

type absentServer struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Status  string `json:"status"`
	IsPeer  bool   `json:"is_peer"`
}

type event struct {
	Seq       uint64    `json:"seq"`
	Time      time.Time `json:"time"`
	Subject   subject   `json:"subject"`
	Job       jobKey    `json:"job"`
	NodeID    string    `json:"node_id"`
	NodeName  string    `json:"node_name"`
	Text      message   `json:"text"`
	IsProblem bool      `json:"is_problem"`
	IsMinor   bool      `json:"is_minor"`
}

type earlierEvents struct {
	ID    string                 `json:"id"`
	Node  []nodeEvent            `json:"node"`
	Tasks map[string][]taskEvent `json:"tasks"`
}

type subject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
	Name      string `json:"name"`
}

type checkReading struct {
	AllocID    string        `json:"alloc_id"`
	Job        jobKey        `json:"job"`
	Results    []checkResult `json:"results"`
	WhyUnknown string        `json:"why_unknown"`
}

type checkResult struct {
	ID           string    `json:"id"`
	Service      string    `json:"service"`
	Check        string    `json:"check"`
	Task         string    `json:"task"`
	Mode         string    `json:"mode"`
	Status       string    `json:"status"`
	StatusCode   int       `json:"status_code"`
	IsConsul     bool      `json:"is_consul"`
	IsImplicit   bool      `json:"is_implicit"`
	RanAt        time.Time `json:"ran_at"`
	FailingSince time.Time `json:"failing_since"`
	PassingSince time.Time `json:"passing_since"`
	HasPassed    bool      `json:"has_passed"`
}

type limitReading struct {
	NodeID     string        `json:"node_id"`
	AllocID    string        `json:"alloc_id"`
	Uses       []resourceUse `json:"uses"`
	WhyUnknown string        `json:"why_unknown"`
}

type resourceUse struct {
	Resource limitedResource `json:"resource"`
	Task     string          `json:"task"`
	Used     int             `json:"used"`
	Limit    int             `json:"limit"`
	Since    time.Time       `json:"since"`
}

type powerOffReading struct {
	NodeID           string      `json:"node_id"`
	At               time.Time   `json:"at"`
	WhySilent        string      `json:"why_silent"`
	Claimed          []volumeKey `json:"claimed"`
	WhyClaimsUnknown string      `json:"why_claims_unknown"`
}

type consulState struct {
	WhyDown     string   `json:"why_down"`
	FailedNodes []string `json:"failed_nodes"`
}
