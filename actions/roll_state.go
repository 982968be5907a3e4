package actions

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"time"

	"drover/cluster"
)

// rollState is what a run knows of its roll. Only one step at a time uses it.
type rollState struct {
	// record is that of the node whose turn it is, as it is next to be written.
	record cluster.RollRecord
	// commandEnd says how the node's command ended, once it has run.
	commandEnd *commandEnd
	// servingSince is when drover saw each copy of a system job begin to serve, on its own clock.
	servingSince map[allocStart]time.Time
	// withdrawnVerdicts are the yeses on nodes that were back and are in trouble again, by node ID.
	withdrawnVerdicts map[string]Verdict

	// The nodes that this run has taken from start to end.
	nodesTimed int
	timeSpent  time.Duration
}

func newRollState(r *Run) *rollState {
	plan := r.plan.Roll
	record := cluster.RollRecord{ID: r.id, Started: r.executor.client.ServerTime()}
	if plan.Resumes != nil {
		record = *plan.Resumes
	}
	record.Request = plan.request
	record.Owner = cluster.RollOwner{Run: r.id, User: operatorName(), Host: hostName(), PID: os.Getpid()}
	record.Total = plan.Total
	record.KnownFindings = plan.KnownFindings
	return &rollState{record: record, servingSince: map[allocStart]time.Time{}, withdrawnVerdicts: map[string]Verdict{}}
}

// addRollRecord puts the roll's record into the metadata of a drain.
func (s *stepRun) addRollRecord(meta cluster.Labels) {
	record := &s.run.roll.record
	record.Updated = s.client.ServerTime()
	text, _ := json.Marshal(record) // it holds nothing that JSON cannot
	meta[cluster.RollMetaKey] = string(text)
}

// showRollPosition says which node the roll is on, and what is left.
func (s *stepRun) showRollPosition() {
	heading := cluster.Clean(s.run.roll.record.DescribePosition(s.Target.Name, s.client.ServerTime()))
	if heading != s.run.Latest().Heading {
		s.run.update(func(p *Progress) { p.Heading = heading })
	}
}

// checkRollOwner ends the step if the node is no longer this roll's.
func (s *stepRun) checkRollOwner(n *cluster.Node) error {
	resumes := s.run.plan.Roll.Resumes
	switch {
	case n.Roll == nil:
		return targetChanged("somebody has started another drain")
	case n.Roll.Owner.Run == s.run.id, resumes != nil && n.Roll.Updated.Equal(resumes.Updated):
		return nil
	}
	return targetChanged("another drover is running the roll: %s on %s", n.Roll.Owner.User, n.Roll.Owner.Host)
}

// checkStillClosed also ends the step if the node may have been given work.
func (s *stepRun) checkStillClosed(n *cluster.Node) error {
	if n.Eligible {
		return targetChanged("somebody made the node eligible again")
	}
	return s.checkRollOwner(n)
}

// recordStage writes the roll's record on a node that is closed and empty. Nomad takes
// new metadata only with a drain, which on such a node completes at once.
func (s *stepRun) recordStage(ctx context.Context, stage cluster.RollStage) error {
	node, err := s.recheckNode(ctx, s.checkStillClosed)
	if err != nil {
		return err
	}
	s.run.roll.record.Stage = stage
	meta := maps.Clone(node.LastDrain.Meta)
	delete(meta, cluster.DrainAllocsKey) // all of them were seen to end
	meta[cluster.DrainRunKey] = s.run.id
	s.addRollRecord(meta)
	spec := &drainSpec{Deadline: DefaultDeadline, IgnoreSystemJobs: s.Args.IgnoreSystem}
	isRecorded := func(n *cluster.Node) bool {
		return !n.Draining && n.LastDrain.Meta[cluster.RollMetaKey] == meta[cluster.RollMetaKey]
	}
	return s.sendDrain(ctx, drainUpdate{NodeID: node.ID, DrainSpec: spec, Meta: meta}, isRecorded)
}

// readLife reads the step's node, and asks its agent. whySilent is empty if that answered.
func (s *stepRun) readLife(ctx context.Context) (node *cluster.Node, life cluster.NodeLife, whySilent string, err error) {
	usage, whySilent := s.client.AskAgent(ctx, s.Target.ID)
	node, err = s.client.Node(ctx, s.Target.ID)
	if err != nil {
		return nil, life, "", err
	}
	if node.Status != cluster.NodeReady {
		whySilent = "it is " + string(node.Status)
	}
	return node, cluster.LifeOf(node, usage, s.client.ServerTime()), whySilent, nil
}

// isMetBy reports whether a node that answers shows what was expected of the command.
func (e Expectation) isMetBy(life, before cluster.NodeLife) bool {
	switch e {
	case ExpectReboot:
		return life.HasRebootedSince(before)
	case ExpectAgent:
		return life.HasAgentRestartedSince(before)
	default:
		return true
	}
}
