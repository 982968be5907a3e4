package actions

import (
	"context"
	"errors"
	"slices"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
)

// The operations that come between the nodes of a roll.
var (
	OpBeginRollNode  = declareOp(operation{name: "begin-roll-node", onlyWaits: true, run: (*stepRun).beginRollNode})
	OpResumeRollNode = declareOp(operation{name: "resume-roll-node", onlyWaits: true, run: (*stepRun).resumeRollNode})
	OpFinishRoll     = declareOp(operation{name: "finish-roll", onlyWaits: true, run: (*stepRun).finishRoll})
)

// beginRollNode waits until nothing speaks against taking one more node away, and
// notes who serves, for the wait at the end of the node's turn.
func (s *stepRun) beginRollNode(ctx context.Context) error {
	record := &s.run.roll.record
	record.Position = s.Args.Position
	record.Stage = cluster.RollDraining
	record.NodeStarted = s.client.ServerTime()
	record.StaysIneligible = !s.Args.Eligible
	record.Before = cluster.NodeLife{}
	s.run.roll.commandEnd = nil
	s.showRollPosition()
	err := s.awaitNoObstacle(ctx, func(ctx context.Context) (string, error) {
		obstacle, err := s.obstacleToNextNode(ctx)
		if obstacle != "" || err != nil {
			return obstacle, err
		}
		record.Groups, err = s.readRolledGroups(ctx)
		return "", err
	})
	record.NodeStarted = s.client.ServerTime()
	return err
}

// awaitNoObstacle repeats a read, which has its own time limits, until it names no obstacle.
func (s *stepRun) awaitNoObstacle(ctx context.Context, find func(context.Context) (obstacle string, err error)) error {
	return s.awaitNoObstacleWithin(ctx, time.Duration(s.run.plan.Roll.BackWithin), find)
}

func (s *stepRun) awaitNoObstacleWithin(ctx context.Context, limit time.Duration, find func(context.Context) (string, error)) error {
	var obstacle string
	err := s.pollUntil(ctx, limit, func(context.Context) (bool, error) {
		var err error
		obstacle, err = find(ctx)
		if err == nil {
			s.setDetail("%s", obstacle)
		}
		return obstacle == "", err
	})
	if errors.Is(err, errPollTimeout) {
		return stepFailed("after %s, %s", human.ExactDuration(limit), obstacle)
	}
	return err
}

func (s *stepRun) obstacleToNextNode(ctx context.Context) (string, error) {
	snap := s.run.executor.latestSnapshot()
	if snap == nil || !snap.Connection.IsCurrent() || len(snap.Loading) > 0 || snap.HasPendingReads() {
		return "drover has no current picture of the cluster", nil
	}
	if err := s.checkNoOtherRoll(snap); err != nil {
		return "", err
	}
	if obstacle, err := s.obstacleInRolledNodes(ctx, snap); obstacle != "" || err != nil {
		return obstacle, err
	}
	findings := s.evaluateForRoll(snap)
	if n, problem := findFailingSystemJob(snap, s.run.roll.record.ID, findings); n != nil {
		return s.withdrawReturn(Target(n.Subject()), problem), nil
	}
	s.restoreReturns()
	if open := s.newCriticalFindings(findings); len(open) > 0 {
		return "a new critical finding is open: " + shortList(mapSlice(open, describeFinding)) + adviseIgnoring(open[0]), nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	node, life, whySilent, err := s.readLife(ctx)
	switch {
	case err != nil:
		return "", err
	case whySilent != "":
		return s.Target.Name + " does not answer: " + whySilent, nil
	case s.run.plan.Roll.wasClosedMeanwhile(node):
		return "", targetChanged("somebody made the node ineligible")
	case life.UptimeSeconds == 0 && s.run.plan.Roll.Expect == ExpectReboot:
		return s.Target.Name + " does not report its uptime, so a reboot could not be seen", nil
	}
	return "", nil
}

// checkNoOtherRoll ends the step if another drover has written a record since the plan.
func (s *stepRun) checkNoOtherRoll(snap *cluster.Snapshot) error {
	for _, n := range snap.Nodes() {
		if n.Roll != nil && n.Roll.Owner.Run != s.run.id && n.Roll.Updated.After(s.run.plan.Roll.latestRecordAt) {
			return targetChanged("another drover is running %s", describeRoll(n, s.client.ServerTime()))
		}
	}
	return nil
}

// obstacleInRolledNodes names a node that the roll has done, and that has gone again. It
// asks the latest of them itself, since the servers take a while to miss a node.
func (s *stepRun) obstacleInRolledNodes(ctx context.Context, snap *cluster.Snapshot) (string, error) {
	for _, n := range snap.Nodes() {
		if n.Roll != nil && n.Roll.ID == s.run.roll.record.ID && n.Status != cluster.NodeReady {
			return s.withdrawReturn(Target(n.Subject()), "is "+string(n.Status)), nil
		}
	}
	if s.index == 0 {
		return "", nil
	}
	previous := s.run.plan.Steps[s.index-1].Target
	ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
	defer cancel()
	if why := s.client.WhyAgentIsSilent(ctx, previous.ID); why != "" {
		return s.withdrawReturn(previous, "does not answer: "+why), nil
	}
	node, err := s.client.Node(ctx, previous.ID)
	if err != nil {
		return "", err
	}
	// The next drain counts room in the mirror.
	if mirrored := snap.Node(previous.ID); mirrored == nil || mirrored.Eligible != node.Eligible || mirrored.Draining != node.Draining {
		return "drover's picture of " + previous.Name + " is behind", nil
	}
	return "", nil
}

func (s *stepRun) evaluateForRoll(snap *cluster.Snapshot) []*rules.Finding {
	options := rules.Options{Grace: s.run.executor.opts.Grace, Ignore: s.run.plan.Roll.ignore}
	return unscopedFindings(snap, s.client.ServerTime(), options)
}

func (s *stepRun) newCriticalFindings(rows []*rules.Finding) []*rules.Finding {
	roll := s.run.plan.Roll
	var found []*rules.Finding
	for _, row := range rows {
		// A row that was known may have gained a critical symptom.
		for f := range row.All() {
			if f.Severity == rules.Critical && !slices.Contains(roll.KnownFindings, f.ID) {
				found = append(found, f)
				break
			}
		}
	}
	return found
}

// unscopedFindings lists the rows of every namespace.
func unscopedFindings(snap *cluster.Snapshot, now time.Time, options rules.Options) []*rules.Finding {
	unscoped := *snap
	unscoped.Scope = ""
	return rules.Evaluate(&unscoped, now, options).Findings
}

func describeFinding(f *rules.Finding) string { return f.Name() + ": " + f.Summary }

// resumeRollNode sees that the node's record is still the one that was planned from.
func (s *stepRun) resumeRollNode(ctx context.Context) error {
	s.run.roll.record.Position = s.Args.Position
	s.showRollPosition()
	_, err := s.recheckNode(ctx, s.checkRollOwner)
	return err
}

// finishRoll makes the verdict one about the roll's last moment.
func (s *stepRun) finishRoll(ctx context.Context) error {
	s.run.update(func(p *Progress) { p.Heading = "" })
	var findings []*rules.Finding
	err := s.awaitNoObstacle(ctx, func(ctx context.Context) (string, error) {
		snap := s.run.executor.latestSnapshot()
		if snap == nil || !snap.Connection.IsCurrent() {
			return "drover has no current picture of the cluster", nil
		}
		for _, n := range snap.Nodes() {
			if n.Roll == nil || n.Roll.ID != s.run.roll.record.ID {
				continue
			}
			if why := s.client.WhyAgentIsSilent(ctx, n.ID); why != "" {
				return s.withdrawReturn(Target(n.Subject()), "does not answer: "+why), nil
			}
		}
		findings = s.evaluateForRoll(snap)
		if n, problem := findFailingSystemJob(snap, s.run.roll.record.ID, findings); n != nil {
			return s.withdrawReturn(Target(n.Subject()), problem), nil
		}
		s.restoreReturns()
		return "", nil
	})
	if err != nil {
		return err
	}
	if open := s.newCriticalFindings(findings); len(open) > 0 {
		s.run.warn("A critical finding has opened during the roll: %s", shortList(mapSlice(open, describeFinding)))
	}
	file, err := s.run.executor.openRollFile(s.run.roll.record.ID, rollFinishedFile)
	if err != nil {
		s.run.warn("For an hour, the same command will take this roll to be unfinished: %v", err)
		return nil
	}
	return file.Close()
}
