package cli

import (
	"context"
	"time"

	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

// whyDrain is a node's latest drain. By and LaterBy are empty where the record does not tell.
type whyDrain struct {
	Status  cluster.DrainStatus `json:"status"`
	Began   time.Time           `json:"began"`
	By      string              `json:"by"`
	LaterBy string              `json:"later_by"`
	Message string              `json:"message"`

	text string
}

// describeDrain fills in the drain of a subject that is a node. tokenName may be empty.
func (r *whyReport) describeDrain(tokenName string) {
	record, wasDrained := rules.DrainRecordOf(r.snap.Node(r.Subject.ID), tokenName)
	if !wasDrained {
		return
	}
	r.Drain = &whyDrain{
		Status:  cluster.DrainStatus(cluster.Clean(string(record.Status))),
		Began:   lineTime(record.StartedAt),
		By:      cluster.Clean(record.By),
		LaterBy: cluster.Clean(record.LaterBy),
		Message: cluster.Clean(record.Message),
		text:    cluster.Clean(record.Describe(r.now)),
	}
}

// nameDrainToken names the token behind a drain, which only a management token may look up.
func (r *whyReport) nameDrainToken(ctx context.Context, client *nomad.Client) {
	if r.Drain == nil || !r.snap.Access.IsManagement {
		return
	}
	if accessor := rules.DrainTokenOf(r.snap.Node(r.Subject.ID)); accessor != "" {
		r.describeDrain(client.TokenName(ctx, accessor))
	}
}
