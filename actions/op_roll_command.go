package actions

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"drover/cluster"
	"drover/crash"
	"drover/human"
)

// OpRunCommand runs a roll's command for a node that is safe to power off.
var OpRunCommand = declareOp(operation{
	name: "run-command", permission: nodeWrite, verifiesDrain: true, run: (*stepRun).runCommand,
})

const (
	// sshConnectionLost is how ssh exits when the machine goes down under it.
	sshConnectionLost = 255
	// maxWaitForEarlierCommand is how long a command that outlived its drover gets to show its effect.
	maxWaitForEarlierCommand = time.Minute
)

// commandEnd is how a roll's command ended.
type commandEnd struct {
	// hasFailed leaves out the ways in which a reboot ends a command.
	hasFailed bool
	// text reads "the command exited 1: sudo: a password is required; its output is in PATH".
	text string
}

func (s *stepRun) runCommand(ctx context.Context) error {
	state := s.run.roll
	if state.record.Stage == cluster.RollCommand {
		if err := s.skipIfEarlierCommandWorked(ctx); err != nil {
			return err
		}
	}
	if err := s.awaitSafeForCommand(ctx); err != nil {
		return err
	}
	if err := s.recordStage(ctx, cluster.RollCommand); err != nil {
		return err
	}
	// Writing the record took a moment, and the verdict must be the last thing read.
	if err := s.awaitSafeForCommand(ctx); err != nil {
		return err
	}
	node := s.run.executor.latestSnapshot().Node(s.Target.ID)
	if node == nil {
		return targetChanged("Nomad no longer knows it")
	}
	// From here on the node is not being asked, so that verdict would only grow old.
	s.dropVerdicts()
	return s.execCommand(ctx, node)
}

// skipIfEarlierCommandWorked ends the step if the command that an earlier run began has had its effect.
func (s *stepRun) skipIfEarlierCommandWorked(ctx context.Context) error {
	roll := s.run.plan.Roll
	record := s.run.roll.record
	effectDueAt := roll.earlierCommandDueAt
	limit := time.Duration(roll.BackWithin) + max(effectDueAt.Sub(s.client.ServerTime()), 0).Round(time.Second)
	return s.awaitNoObstacleWithin(ctx, limit, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
		defer cancel()
		node, life, whySilent, err := s.readLife(ctx)
		if err != nil {
			return "", err
		}
		// If the earlier run is alive, it writes its next record meanwhile.
		if err := s.checkRollOwner(node); err != nil {
			return "", err
		}
		switch {
		case whySilent != "":
			return s.Target.Name + " is not back: " + whySilent, nil
		case roll.Expect != ExpectNone && roll.Expect.isMetBy(life, record.Before):
			return "", stepSkipped("%s %s since the earlier run began the command", s.Target.Name, roll.Expect.describe())
		case life.ReadAt.Before(effectDueAt):
			return "the earlier run's command may still take effect; it runs again in " + human.Duration(effectDueAt.Sub(life.ReadAt)), nil
		}
		return "", nil
	})
}

// awaitSafeForCommand notes how the node stands before the command, and then gives the verdict on it.
func (s *stepRun) awaitSafeForCommand(ctx context.Context) error {
	return s.awaitNoObstacle(ctx, func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, s.timing.callTimeout)
		defer cancel()
		_, life, whySilent, err := s.readLife(ctx)
		if err != nil {
			return "", err
		}
		snap, verdict, err := s.judgeNode(ctx)
		if err != nil {
			return "", err
		}
		if err := cmp.Or(s.checkStillClosed(snap.Node(s.Target.ID)), s.checkWorthWaiting(verdict)); err != nil {
			return "", err
		}
		switch {
		case verdict.Safe != cluster.Yes:
			return s.Target.Name + " is not safe to power off: " + verdict.Reason, nil
		case whySilent != "":
			return s.Target.Name + " does not answer: " + whySilent, nil
		}
		s.run.roll.record.Before = life
		return "", nil
	})
}

// execCommand gives the command a file for its output, and not a pipe, so that neither
// it nor what it leaves in the background dies with drover.
func (s *stepRun) execCommand(ctx context.Context, node *cluster.Node) error {
	roll := s.run.plan.Roll
	output, err := s.run.executor.openRollFile(s.run.roll.record.ID, cluster.ShortID(node.ID)+"-"+s.run.id+".log")
	if err != nil {
		return stepFailed("cannot make a file for its output: %v", err)
	}
	defer func() { _ = output.Close() }()
	cmd := exec.CommandContext(ctx, "sh", "-c", roll.Command)
	cmd.Env = append(s.run.executor.opts.CommandEnv(), "DROVER_NODE_NAME="+node.Name, "DROVER_NODE_ID="+node.ID, "DROVER_NODE_ADDRESS="+node.Address)
	cmd.Stdout = output
	cmd.Stderr = output
	cmd.WaitDelay = s.timing.stopGrace
	detachFromTerminal(cmd)
	if err := cmd.Start(); err != nil {
		return stepFailed("cannot start it: %v", err)
	}
	err = s.followCommand(cmd, output)
	if ctx.Err() != nil {
		s.setDetail("it was sent SIGTERM; its output is in %s", output.Name())
		return ctx.Err()
	}
	if _, hasExited := errors.AsType[*exec.ExitError](err); err != nil && !hasExited {
		return stepFailed("%v", err)
	}
	code := cmd.ProcessState.ExitCode()
	ending := strings.TrimSuffix(describeExit(cmd.ProcessState)+": "+s.lastLine(output), ": ")
	end := &commandEnd{
		hasFailed: code > 0 && code != sshConnectionLost,
		text:      "the command " + ending + "; its output is in " + output.Name(),
	}
	s.run.roll.commandEnd = end
	if code != 0 && roll.Expect == ExpectNone {
		return stepFailed("%s", end.text)
	}
	s.setDetail("it %s", ending)
	return nil
}

// followCommand shows the command's latest line until it has ended.
func (s *stepRun) followCommand(cmd *exec.Cmd, output *os.File) error {
	ended := make(chan error, 1)
	go func() {
		defer crash.Guard()
		ended <- cmd.Wait()
	}()
	ticker := time.NewTicker(s.timing.maxPollInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-ended:
			return err
		case <-ticker.C:
			s.setDetail("%s", s.lastLine(output))
			s.showRollPosition()
		}
	}
}

func describeExit(state *os.ProcessState) string {
	if state.Exited() {
		return cleanf("exited %d", state.ExitCode())
	}
	return "ended on " + state.String()
}

// lastLine is the last line of a file that holds any text.
func (s *stepRun) lastLine(file *os.File) string {
	const (
		tailBytes     = 4096
		maxLineLength = 200
	)
	info, err := file.Stat()
	if err != nil {
		return ""
	}
	tail, _ := io.ReadAll(io.NewSectionReader(file, max(info.Size()-tailBytes, 0), tailBytes))
	text := strings.TrimSpace(string(tail))
	line := strings.TrimSpace(text[strings.LastIndexAny(text, "\r\n")+1:])
	return human.Truncate(cluster.MaskCredentials(s.client.Redact(line)), maxLineLength)
}
