package cluster

// TaskUsage is what a task consumes now.
type TaskUsage struct {
	Task     string
	CPU      int // MHz
	MemoryMB int
}

// CheckResult is the last result of a health check that Nomad runs itself. Consul's
// are not visible.
type CheckResult struct{ Service, Check, Mode, Status, Output string }
