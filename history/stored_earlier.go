package history

import "time"

// The stored forms of the failures that Nomad has forgotten. See convert.go.

type earlierReschedules struct {
	AllocID string      `json:"alloc_id"`
	Times   []time.Time `json:"times"`
}

type collectedLaunches struct {
	Job      jobKey            `json:"job"`
	Launches []collectedLaunch `json:"launches"`
}

type collectedLaunch struct {
	JobID       string    `json:"job_id"`
	CreateIndex uint64    `json:"create_index"`
	EndedAt     time.Time `json:"ended_at"`
	HasFailed   bool      `json:"has_failed"`
	Failure     message   `json:"failure"`
}
