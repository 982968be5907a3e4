package cluster

// Kind is a type of object. Its values appear in JSON output.
type Kind string

// The kinds. Each but KindCluster has a Table.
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
func (s Subject) JobKey() JobKey { return JobKey{Namespace: s.Namespace, ID: s.ID} }

// Subject points at the allocation.
func (a *Alloc) Subject() Subject {
	return Subject{Kind: KindAlloc, Namespace: a.Namespace, ID: a.ID, Name: a.Name}
}

// Subject points at the node.
func (n *Node) Subject() Subject {
	return Subject{Kind: KindNode, ID: n.ID, Name: n.Name}
}

// Subject points at the job.
func (k JobKey) Subject() Subject {
	return Subject{Kind: KindJob, Namespace: k.Namespace, ID: k.ID, Name: k.ID}
}

// Subject points at the evaluation, under its job's name.
func (e *Eval) Subject() Subject {
	return Subject{Kind: KindEval, Namespace: e.Namespace, ID: e.ID, Name: e.JobID}
}

// Subject points at the deployment, under its job's name.
func (d *Deployment) Subject() Subject {
	return Subject{Kind: KindDeployment, Namespace: d.Namespace, ID: d.ID, Name: d.JobID}
}

// Subject points at the registration.
func (s *Service) Subject() Subject {
	return Subject{Kind: KindService, Namespace: s.Namespace, ID: s.ID, Name: s.Name}
}
