package actions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"drover/cluster"
	"drover/human"
)

// OpReopenNode ends a node's turn in a roll. With Args.Eligible it makes the node
// eligible, and closes it again if the work does not come back.
var OpReopenNode = declareOp(operation{name: "reopen-node", permission: nodeWrite, run: (*stepRun).reopenNode})

func (s *stepRun) reopenNode(ctx context.Context) error {
	state := s.run.roll
	node, err := s.recheckNode(ctx, s.checkRollOwner)
	if err != nil {
		return err
	}
	if state.record.Stage != cluster.RollReturned {
		if err := s.recordStage(ctx, cluster.RollReturned); err != nil {
			return err
		}
	}
	if s.Args.Eligible && !node.Eligible {
		if err := s.sendEligibility(ctx, true); err != nil {
			return err
		}
	}
	s.wasSent = true // if not by this run, then by the one that it resumes
	err = s.awaitNoObstacle(ctx, s.findWorkNotBack)
	if isStepError(err) && s.Args.Eligible {
		return s.closeAgain(ctx, err)
	}
	if err != nil {
		return err
	}
	s.setVerdict(BackInService, cluster.Yes, s.describeReturn())
	// A resumed node's time includes the break.
	if resumes := s.run.plan.Roll.Resumes; resumes == nil || !state.record.NodeStarted.Equal(resumes.NodeStarted) {
		state.nodesTimed++
		state.timeSpent += s.client.ServerTime().Sub(state.record.NodeStarted)
		state.record.SecondsPerNode = int(state.timeSpent.Seconds()) / state.nodesTimed
	}
	return nil
}

// closeAgain keeps more work off a node that may be the reason for the failure.
func (s *stepRun) closeAgain(ctx context.Context, failure error) error {
	if err := s.sendEligibility(ctx, false); err != nil {
		return stepFailed("%v; and drover could not make the node ineligible again: %v", failure, err)
	}
	return stepFailed("%v; the node is ineligible again", failure)
}

func (s *stepRun) describeReturn() string {
	reason := "it " + s.run.plan.Roll.Expect.describe()
	if len(s.run.roll.record.Groups) > 0 {
		reason += ", and its work is back"
	}
	if !s.Args.Eligible {
		reason += "; it stays ineligible, as it was"
	}
	return reason
}

func groupKeyOf(rolled cluster.RolledGroup) groupKey {
	return groupKey{job: cluster.JobKey{Namespace: rolled.Namespace, ID: rolled.Job}, name: rolled.Group}
}

// copiesWantedBack is as many as served before, unless the job now wants fewer. The job may be nil.
func copiesWantedBack(rolled cluster.RolledGroup, job *cluster.Job) int {
	group := job.Group(rolled.Group)
	switch {
	case group == nil || job.Stop:
		return 0
	case rolled.IsSystem:
		return rolled.Serving
	}
	return min(rolled.Serving, group.Count)
}

// readRolledGroups counts who serves in each service and system job on the step's node.
func (s *stepRun) readRolledGroups(ctx context.Context) ([]cluster.RolledGroup, error) {
	onNode, err := s.readWorkOnNode(ctx)
	if err != nil {
		return nil, err
	}
	var groups []cluster.RolledGroup
	for _, group := range groupsOf(filter(onNode, isMeantToRun)) {
		rolled := cluster.RolledGroup{Namespace: group.job.Namespace, Job: group.job.ID, Group: group.name}
		rolled.IsSystem = filter(onNode, group.holds)[0].JobType == cluster.SystemJob
		copies, err := s.readRolledCopies(ctx, rolled, onNode)
		if err != nil {
			return nil, err
		}
		rolled.Serving = len(filter(copies, copyState.isServing))
		groups = append(groups, rolled)
	}
	return groups, nil
}

// readWorkOnNode includes the copies that have failed.
func (s *stepRun) readWorkOnNode(ctx context.Context) ([]*cluster.Alloc, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	allocs, err := s.client.NodeAllocs(ctx, s.Target.ID)
	return filter(allocs, func(a *cluster.Alloc) bool { return !a.IsMeantToStop() && !a.JobType.IsBatch() }), err
}

// readRolledCopies reads a service's copies everywhere, and a system job's on the node.
func (s *stepRun) readRolledCopies(ctx context.Context, rolled cluster.RolledGroup, onNode []*cluster.Alloc) ([]copyState, error) {
	group := groupKeyOf(rolled)
	if !rolled.IsSystem {
		return s.readServing(ctx, group, noSince)
	}
	ids := mapSlice(filter(onNode, group.holds), func(a *cluster.Alloc) string { return a.ID })
	if len(ids) == 0 {
		return nil, nil
	}
	return s.readServing(ctx, group, noSince, ids...)
}

// findWorkNotBack describes the first group that has fewer copies serving than before the drain.
func (s *stepRun) findWorkNotBack(ctx context.Context) (string, error) {
	s.showRollPosition()
	onNode, err := s.readWorkOnNode(ctx)
	if err != nil {
		return "", err
	}
	for _, rolled := range s.run.roll.record.Groups {
		if rolled.IsSystem && !s.Args.Eligible {
			continue
		}
		if problem, err := s.describeShortfall(ctx, rolled, onNode); problem != "" || err != nil {
			return problem, err
		}
	}
	if why := s.client.WhyAgentIsSilent(ctx, s.Target.ID); why != "" {
		return s.Target.Name + " no longer answers: " + why, nil
	}
	return "", nil
}

func (s *stepRun) describeShortfall(ctx context.Context, rolled cluster.RolledGroup, onNode []*cluster.Alloc) (string, error) {
	group := groupKeyOf(rolled)
	fresh := newFreshSnapshot(s.client)
	jobCtx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	jobErr := fresh.readJob(jobCtx, group.job)
	copies, err := s.readRolledCopies(ctx, rolled, onNode)
	if err := errors.Join(jobErr, err); err != nil {
		return "", err
	}
	var problems []string
	for _, c := range copies {
		if problem := s.run.roll.whyNotBack(c, time.Now()); problem != "" {
			problems = append(problems, problem)
		}
	}
	back := len(copies) - len(problems)
	wanted := copiesWantedBack(rolled, fresh.Job(group.job))
	switch {
	case back >= wanted:
		for _, c := range copies {
			if c.unseen != (UnseenHealth{}) {
				s.run.warn("drover did not see the health of %s: %s", group, c.unseen)
			}
		}
		return "", nil
	case len(problems) > 0:
	case rolled.IsSystem:
		// Nomad does not reschedule a system job, so waiting would not help.
		for _, a := range filter(onNode, group.holds) {
			if a.ClientStatus == cluster.ClientFailed && a.Created.After(s.status().Started.Add(s.client.ClockSkew())) {
				return "", stepFailed("%s has failed on %s%s", allocName(a), s.Target.Name, troubleSuffix(a))
			}
		}
		problems = []string{"it has not been placed on " + s.Target.Name}
	case hasBlockedEval(fresh.Snapshot(), group.job):
		problems = []string{"the rest has nowhere to go"}
	default:
		problems = []string{"the rest has not been placed"}
	}
	return fmt.Sprintf("%s has %d of %s back (%s)", group, back, human.Count(wanted, "copy"), shortList(problems)), nil
}
