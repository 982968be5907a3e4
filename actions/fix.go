package actions

import "drover/rules"

// ForFix is the request that carries out a finding's fix. It is nil where the
// fix is nothing that drover can do.
func ForFix(fix rules.Fix) Request {
	r := fix.Remedy
	switch r.Kind {
	case rules.MakeEligible:
		return Eligibility{Nodes: []string{r.NodeID}, Eligible: true}
	case rules.MakeIneligible:
		return Eligibility{Nodes: []string{r.NodeID}}
	case rules.ReplaceAlloc:
		return Restart{Allocs: []string{r.AllocID}}
	case rules.KillAlloc:
		return Kill{Allocs: []string{r.AllocID}}
	case rules.StopDuplicate:
		return StopDuplicate{Alloc: r.AllocID, Keep: r.KeepAllocID}
	case rules.ResendDrainDeadline:
		return NudgeDrain{Nodes: []string{r.NodeID}}
	case rules.EvaluateJob:
		return Evaluate{Job: r.Job}
	case rules.ForceReschedule:
		return Evaluate{Job: r.Job, ForceReschedule: true}
	case rules.PromoteDeployment:
		return PromoteDeployment{ID: r.DeploymentID}
	case rules.ResumeDeployment:
		return ResumeDeployment{ID: r.DeploymentID}
	case rules.FailDeployment:
		return FailDeployment{ID: r.DeploymentID}
	case rules.RevertJob:
		return Revert{Job: r.Job, Version: &r.Version, From: &r.FromVersion}
	case rules.ResumeBroker:
		return ResumeBroker{}
	case rules.DeleteRegistration:
		return DeleteRegistration{ID: r.ServiceID}
	case rules.StopChildJob:
		return StopChild{Job: r.Job}
	case rules.PurgeNode:
		return PurgeNode{Node: r.NodeID}
	case rules.SystemGC:
		return SystemGC{}
	default:
		return nil
	}
}
