package actions

import (
	"slices"

	"drover/cluster"
	"drover/rules"
)

// DeleteRegistration removes one orphaned service registration.
type DeleteRegistration struct{ ID string }

var deleteRegistrationAction = declare(declaration[DeleteRegistration]{name: cleanupName})

func (d DeleteRegistration) plan(p *planner) {
	p.setTitle("Delete an orphaned registration")
	for _, service := range findByID(p, "registration", []string{d.ID}, p.snap.Service) {
		p.setTitle("Delete an orphaned registration of %s", Target(service.Subject()))
		addDeleteStepIfOrphaned(p, service)
	}
	if len(p.Steps) == 0 {
		p.refuseAllLeftOut("delete the registration of", "its allocation has not ended")
	}
}

func addDeleteStepIfOrphaned(p *planner, service *cluster.Service) {
	allocID := service.AllocID
	a := p.snap.Alloc(allocID)
	if a != nil && !a.IsTerminal() {
		return
	}
	p.toRead.allocs = append(p.toRead.allocs, allocID)
	if p.facts.isRead {
		a = p.facts.allocs[allocID]
	}
	t := Target(service.Subject())
	shortID := cluster.ShortID(allocID)
	proof := "Nomad does not know its allocation " + shortID
	switch {
	case a != nil && !a.IsTerminal():
		return
	case a != nil && !a.HasNoProcesses():
		p.leaveOut(t, "its allocation %s is %s, and may still serve", shortID, a.ClientStatus)
		return
	case slices.ContainsFunc(p.snap.GhostAllocs(), func(v cluster.GhostAlloc) bool { return v.Alloc.ID == allocID }):
		p.leaveOut(t, "its allocation %s vanished while it ran, and may still serve", shortID)
		return
	case a != nil:
		proof = "its allocation " + shortID + " is " + string(a.ClientStatus)
	}
	p.addStep(Step{
		Op: OpDeleteService, Target: p.addTarget(t), Args: Args{Job: service.JobID, Node: service.NodeID, Alloc: allocID},
		Summary: cleanf("delete the registration of service %s at %s:%d", t, service.Address, service.Port),
		Proof:   cluster.Clean(proof),
		Command: rules.NomadCommand("service delete", service.Namespace, service.Name, service.ID),
	})
	p.addConsequence("A registration is deleted only after a second read, some seconds later, has shown the same.")
}
