package rules

import (
	"drover/cluster"
	"drover/fit"
)

// Room forwards to fit.Simulator.
type Room struct{ *fit.Simulator }

// NodeClosed forwards to fit.NodeClosed.
const NodeClosed = fit.NodeClosed

// NewRoom forwards to fit.NewSimulator.
func NewRoom(snap *cluster.Snapshot) *Room { return &Room{fit.NewSimulator(snap)} }

// Close forwards to MarkDraining.
func (r *Room) Close(nodeID string) { r.MarkDraining(nodeID) }

// Fit forwards to Check.
func (r *Room) Fit(job *cluster.Job, group *cluster.Group, node *cluster.Node) fit.Result {
	return r.Check(job, group, node)
}

// Choose forwards to BestNode.
func (r *Room) Choose(job *cluster.Job, group *cluster.Group) (*cluster.Node, fit.Result) {
	return r.BestNode(job, group)
}
