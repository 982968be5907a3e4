package cluster

import "time"

// Kind is a type of object. Its values appear in JSON output.
type Kind string

// The kinds.
const (
	KindAlloc      Kind = "alloc"
	KindNode       Kind = "node"
	KindJob        Kind = "job"
	KindEval       Kind = "eval"
	KindDeployment Kind = "deployment"
	KindService    Kind = "service"
	KindCluster    Kind = "cluster"
)

// Subject points at one object.
type Subject struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
	Name      string `json:"name"`
}

// JobKey is the key of a subject that is a job.
func (s Subject) JobKey() JobKey { return JobKey{s.Namespace, s.ID} }

// Subject points at the allocation.
func (a *Alloc) Subject() Subject { return Subject{KindAlloc, a.Namespace, a.ID, a.Name} }

// Subject points at the node.
func (n *Node) Subject() Subject { return Subject{KindNode, "", n.ID, n.Name} }

// Subject points at the job.
func (k JobKey) Subject() Subject { return Subject{KindJob, k.Namespace, k.ID, k.ID} }

// Subject points at the evaluation, under its job's name.
func (e *Eval) Subject() Subject { return Subject{KindEval, e.Namespace, e.ID, e.JobID} }

// Subject points at the deployment, under its job's name.
func (d *Deployment) Subject() Subject { return Subject{KindDeployment, d.Namespace, d.ID, d.JobID} }

// Subject points at the registration.
func (s *Service) Subject() Subject { return Subject{KindService, s.Namespace, s.ID, s.Name} }

// Event is one change in the cluster, in words.
type Event struct {
	Seq      uint64 // rises by one with each event, and so identifies it
	Time     time.Time
	Subject  Subject
	Job      JobKey // zero for a node or the cluster
	NodeID   string
	NodeName string
	Text     string
	Trouble  bool // a failure, a loss or a block
}

// MaxEvents is how many events a snapshot keeps.
const MaxEvents = 5000
