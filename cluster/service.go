package cluster

import "time"

// Service is one registration in Nomad's own service catalogue. Consul's are
// not visible.
type Service struct {
	ID, Name         string
	Namespace, JobID string
	AllocID, NodeID  string
	Address          string
	Port             int
	// AllocMissing is when a read by ID showed that the server does not know
	// the allocation; zero otherwise.
	AllocMissing time.Time

	CreateIndex, ModifyIndex uint64
}

// Job is the key of the job that registered it.
func (s *Service) Job() JobKey { return JobKey{s.Namespace, s.JobID} }
