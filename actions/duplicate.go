package actions

import (
	"context"

	"drover/cluster"
	"drover/rules"
)

func (d StopDuplicate) draft(p *planner) {
	pair := p.allocs([]string{d.Alloc, d.Keep})
	p.title("stop-duplicate", "Stop the extra copy %s", nameAllocs(pair[:min(1, len(pair))]))
	if len(pair) < 2 {
		p.refuse("it takes two allocations to make a duplicate")
		return
	}
	extra, keep := pair[0], pair[1]
	if why := notDuplicates(extra, keep); why != "" {
		p.refuse("%s", why)
	}
	t := p.target(Target(extra.Subject()))
	args := Args{Job: extra.JobID, Node: extra.NodeID, Alloc: keep.ID}
	p.add(Step{
		Op: OpStopDuplicate, Target: t, Args: args, Summary: sentence("stop %s on %s", t, extra.NodeName),
		Command: rules.Command("alloc stop", extra.Namespace, extra.ID),
	})
	args.Limit = Duration(rules.LongestStop(p.spec(extra)) + slack)
	p.add(Step{Op: OpAwaitEnd, Target: t, Args: args, Summary: sentence("wait for %s to report that it has ended", extra.NodeName)})
	p.expect("%s on %s goes on running. Nomad places another copy only if the group is then below its count.", Target(keep.Subject()), keep.NodeName)
}

func notDuplicates(extra, keep *cluster.Alloc) string {
	switch {
	case extra.Job() != keep.Job() || extra.Name != keep.Name:
		return "the two are not copies of the same work"
	case extra.MeantToStop() || extra.Terminal():
		return "the extra copy is no longer meant to run"
	case keep.MeantToStop() || keep.Migrate || keep.Client != cluster.ClientRunning:
		return "the copy to be kept is no longer running and meant to"
	}
	return ""
}

func (s *step) stopDuplicate(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		extra, err := s.client.Alloc(ctx, s.Target.ID)
		if err != nil {
			return err
		}
		keep, err := s.client.Alloc(ctx, s.Args.Alloc)
		if err != nil {
			return err
		}
		if why := notDuplicates(extra, keep); why != "" {
			return changed("%s", why)
		}
		s.lane.story.begin(extra)
		return nil
	})
	if err != nil {
		return err
	}
	return s.sendStop(ctx)
}
