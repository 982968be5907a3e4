package history

import "time"

// The stored forms of nodes and volumes. See convert.go.

type node struct {
	ID                string            `json:"id"`
	Name              string            `json:"name"`
	Address           string            `json:"address"`
	Datacenter        string            `json:"datacenter"`
	Pool              string            `json:"pool"`
	Class             string            `json:"class"`
	Version           string            `json:"version"`
	Status            string            `json:"status"`
	StatusDescription message           `json:"status_description"`
	Eligible          bool              `json:"eligible"`
	Draining          bool              `json:"draining"`
	LastDrain         lastDrain         `json:"last_drain"`
	Capacity          resources         `json:"capacity"`
	CoreMHz           int               `json:"core_mhz"`
	Network           nodeNetwork       `json:"network"`
	Devices           []nodeDevice      `json:"devices"`
	Drivers           []driver          `json:"drivers"`
	HostVolumes       []hostVolume      `json:"host_volumes"`
	HasDetails        bool              `json:"has_details"`
	Drain             *drain            `json:"drain"`
	StatusSince       time.Time         `json:"status_since"`
	Events            []nodeEvent       `json:"events"`
	CSIPlugins        []nodePlugin      `json:"csi_plugins"`
	MaxAllocs         int               `json:"max_allocs"`
	ComputedClass     string            `json:"computed_class"`
	Attributes        map[string]string `json:"attributes"`
	Meta              map[string]string `json:"meta"`
	CreateIndex       uint64            `json:"create_index"`
	ModifyIndex       uint64            `json:"modify_index"`
}

type lastDrain struct {
	Status     string            `json:"status"`
	StartedAt  time.Time         `json:"started_at"`
	UpdatedAt  time.Time         `json:"updated_at"`
	Meta       map[string]string `json:"meta"`
	AccessorID string            `json:"accessor_id"`
}

type nodeNetwork struct {
	Modes        []string      `json:"modes"`
	Addresses    []hostAddress `json:"addresses"`
	DynamicPorts portRange     `json:"dynamic_ports"`
}

type nodeDevice struct {
	Device     device                     `json:"device"`
	Attributes map[string]deviceAttribute `json:"attributes"`
}

type driver struct {
	Name        string    `json:"name"`
	Detected    bool      `json:"detected"`
	Healthy     bool      `json:"healthy"`
	Description message   `json:"description"`
	Updated     time.Time `json:"updated"`
}

type hostVolume struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	ReadOnly bool   `json:"read_only"`
}

type drain struct {
	StartedAt        time.Time     `json:"started_at"`
	Deadline         time.Duration `json:"deadline"`
	ForceAt          time.Time     `json:"force_at"`
	IgnoreSystemJobs bool          `json:"ignore_system_jobs"`
}

type nodeEvent struct {
	VolumeID        string    `json:"volume_id"`
	HasFailed       bool      `json:"has_failed"`
	Time            time.Time `json:"time"`
	Subsystem       string    `json:"subsystem"`
	Message         message   `json:"message"`
	DeadlineReached bool      `json:"deadline_reached"`
}

type nodePlugin struct {
	ID           string            `json:"id"`
	AllocID      string            `json:"alloc_id"`
	IsController bool              `json:"is_controller"`
	Healthy      bool              `json:"healthy"`
	Description  message           `json:"description"`
	Updated      time.Time         `json:"updated"`
	MaxVolumes   int               `json:"max_volumes"`
	Topology     map[string]string `json:"topology"`
}

type hostAddress struct {
	Network  string      `json:"network"`
	Address  string      `json:"address"`
	Reserved []portRange `json:"reserved"`
}

type portRange struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

type deviceAttribute struct {
	Value any    `json:"value"`
	Unit  string `json:"unit"`
}

type volumeKey struct {
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
}

type csiVolume struct {
	Namespace          string              `json:"namespace"`
	ID                 string              `json:"id"`
	PluginID           string              `json:"plugin_id"`
	ControllerRequired bool                `json:"controller_required"`
	AccessMode         string              `json:"access_mode"`
	WriterCount        int                 `json:"writer_count"`
	Topologies         []map[string]string `json:"topologies"`
	HasClaims          bool                `json:"has_claims"`
	Readers            []string            `json:"readers"`
	Writers            []string            `json:"writers"`
	Capabilities       []volumeCapability  `json:"capabilities"`
	ModifyIndex        uint64              `json:"modify_index"`
}

type volumeCapability struct {
	AccessMode     string `json:"access_mode"`
	AttachmentMode string `json:"attachment_mode"`
}

type dynamicVolume struct {
	ID           string             `json:"id"`
	Namespace    string             `json:"namespace"`
	Capabilities []volumeCapability `json:"capabilities"`
	ModifyIndex  uint64             `json:"modify_index"`
}

type stickyClaims struct {
	Job    jobKey        `json:"job"`
	Claims []stickyClaim `json:"claims"`
}

type stickyClaim struct {
	ID         string `json:"id"`
	Group      string `json:"group"`
	VolumeID   string `json:"volume_id"`
	VolumeName string `json:"volume_name"`
}
