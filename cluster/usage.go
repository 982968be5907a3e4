package cluster

// TaskUsage is what a task consumes now.
type TaskUsage struct {
	Task     string
	CPU      int // MHz
	MemoryMB int
}
