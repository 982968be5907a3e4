package actions

import (
	"context"
	"time"

	"drover/cluster"
	"drover/human"
)

// OpAwaitReturn waits until a node shows what was expected of a roll's command.
var OpAwaitReturn = declareOp(operation{name: "await-return", onlyWaits: true, run: (*stepRun).awaitReturn})

// maxWaitAfterFailedCommand replaces -down-within for a command that said that it failed.
const maxWaitAfterFailedCommand = 15 * time.Second

// returnWait follows a node from the end of its command.
type returnWait struct {
	*stepRun
	// unchangedSince is when the node began to answer without the proof. It is zero while it is silent.
	unchangedSince time.Time
	backSince      time.Time
}

func (s *stepRun) awaitReturn(ctx context.Context) error {
	wait := &returnWait{stepRun: s}
	if err := s.awaitNoObstacle(ctx, wait.findObstacle); err != nil {
		return err
	}
	if end := s.run.roll.commandEnd; end != nil && end.hasFailed {
		s.run.warn("%s %s, but %s", s.Target.Name, s.run.plan.Roll.Expect.describe(), end.text)
	}
	return nil
}

func (w *returnWait) findObstacle(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, w.timing.callTimeout)
	defer cancel()
	w.showRollPosition()
	node, life, whySilent, err := w.readLife(ctx)
	if err != nil {
		return "", err
	}
	if err := w.checkStillClosed(node); err != nil {
		return "", err
	}
	backSince := w.backSince
	w.backSince = time.Time{}
	before := w.run.roll.record.Before
	switch lost := life.DriversLostSince(before); {
	case whySilent != "":
		w.unchangedSince = time.Time{}
		return node.Name + " is not back: " + whySilent, nil
	case !w.run.plan.Roll.Expect.isMetBy(life, before):
		return w.describeUnchanged(life)
	case len(lost) > 0:
		return node.Name + " answers, but " + human.Plural(len(lost), "its driver ", "its drivers ") + shortList(lost) +
			human.Plural(len(lost), " is", " are") + " not healthy", nil
	}
	// The servers learn of a driver that has not come back only once the agent has registered again.
	w.backSince = backSince
	if backSince.IsZero() {
		w.backSince = time.Now()
	}
	if time.Since(w.backSince) < w.timing.returnSettleTime {
		return node.Name + " " + w.run.plan.Roll.Expect.describe() + "; seeing that it stays up", nil
	}
	return "", nil
}

// describeUnchanged fails the step once a node has answered for too long without the proof.
func (w *returnWait) describeUnchanged(life cluster.NodeLife) (string, error) {
	roll := w.run.plan.Roll
	if w.unchangedSince.IsZero() {
		w.unchangedSince = time.Now()
	}
	problem := w.Target.Name + " did not restart its agent"
	waiting := w.Target.Name + " answers, and its agent has not restarted yet"
	if roll.Expect == ExpectReboot {
		problem = w.Target.Name + " did not reboot: it has been up for " + human.Duration(life.Uptime())
		waiting = w.Target.Name + " answers, and has not rebooted yet"
		if life.HasAgentRestartedSince(w.run.roll.record.Before) {
			problem += ", and only its agent restarted"
		}
	}
	limit := time.Duration(roll.DownWithin)
	if end := w.run.roll.commandEnd; end != nil {
		problem += "; " + end.text
		if end.hasFailed {
			limit = min(limit, maxWaitAfterFailedCommand)
		}
	}
	if time.Since(w.unchangedSince) > limit {
		return "", stepFailed("%s", problem)
	}
	return waiting, nil
}
