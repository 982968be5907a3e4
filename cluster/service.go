package cluster

import (
	"cmp"
	"time"
)

// Service is one registration in Nomad's own service catalogue. Consul's are
// not visible.
type Service struct {
	ID, Name         string
	Namespace, JobID string
	AllocID, NodeID  string
	Address          string
	Port             int
	// AllocMissingAt is when a read by ID showed that the server does not know
	// the allocation; zero otherwise.
	AllocMissingAt time.Time

	CreateIndex, ModifyIndex uint64
}

// ServiceTable holds the registrations, each job's by name.
var ServiceTable = &Table[string, Service]{
	Kind:        KindService,
	Key:         func(s *Service) string { return s.ID },
	ModifyIndex: func(s *Service) uint64 { return s.ModifyIndex },
	Namespace:   func(s *Service) string { return s.Namespace },
	field:       func(s *Snapshot) *tableData[string, Service] { return &s.services },
	compare: func(x, y *Service) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.ID, y.ID))
	},
	job: (*Service).JobKey,
}

// JobKey is the key of the job that registered it.
func (s *Service) JobKey() JobKey { return JobKey{Namespace: s.Namespace, ID: s.JobID} }
