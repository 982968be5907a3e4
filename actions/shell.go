package actions

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// Shell is an interactive shell in a running task.
type Shell struct {
	Alloc *cluster.Alloc
	Task  string
	Term  string // the operator's TERM
}

// shellScript prefers bash, and hands on TERM, which Nomad does not.
const shellScript = `export TERM="$1"; command -v bash >/dev/null && exec bash; exec /bin/sh`

// Shell runs a shell on a terminal until it exits, and returns its exit code.
// The audit log records its start and its end, but not what was typed.
func (e *Executor) Shell(ctx context.Context, sh Shell, terminal nomad.Terminal) (int, error) {
	if e.opts.ReadOnly {
		return 0, errors.New(readOnlyReason)
	}
	if e.shellWouldCrash(ctx, sh) {
		return 0, errors.New("it would crash the task, as any exec does with raw_exec on a Nomad 1.9 node without cgroups")
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	target := Target(sh.Alloc.Subject())
	plan := newPlan()
	plan.Action = "shell"
	plan.Title = fmt.Sprintf("Open a shell in task %s of %s", cluster.Clean(sh.Task), target)
	plan.Targets = []Target{target}
	plan.Prepared = true
	run := e.newRun(&plan)
	if err := e.beginAudit(run, Approval{}); err != nil {
		return 0, auditError(err)
	}
	command := []string{"/bin/sh", "-c", shellScript, "sh", sh.Term}
	output := &firstOutput{Writer: terminal.Out}
	terminal.Out = output
	code, err := e.client.Exec(ctx, sh.Alloc, sh.Task, command, terminal)
	if err == nil {
		err = whyShellNeverStarted(code, output.kept)
	}
	result := run.state
	result.Ended = time.Now()
	result.Outcome, result.Summary = summarizeShell(ctx, code, err)
	auditErr := errors.Join(run.audit.write(auditResult, auditLine{Result: &result}), run.audit.close())
	if auditErr != nil && err == nil {
		return code, auditError(auditErr)
	}
	return code, err
}

func summarizeShell(ctx context.Context, exitCode int, err error) (outcome Outcome, summary string) {
	switch {
	case err == nil:
		return Verified, fmt.Sprintf("the shell exited with code %d", exitCode)
	case ctx.Err() != nil:
		return Stopped, "the shell was disconnected"
	}
	return Halted, "the shell failed: " + err.Error()
}

// shellWouldCrash detects a fault of Nomad 1.9: its executor panics with "cgroup
// must be set", and takes the task with it. What cannot be read counts as safe.
func (e *Executor) shellWouldCrash(ctx context.Context, sh Shell) bool {
	snap := e.latestSnapshot()
	if snap == nil {
		return false
	}
	spec, _ := snap.SpecOf(sh.Alloc)
	task, _ := spec.Task(sh.Task)
	node := snap.Node(sh.Alloc.NodeID)
	if task.Driver != "raw_exec" || node == nil || !strings.HasPrefix(node.Version, "1.9.") {
		return false
	}
	node, err := e.client.Node(ctx, node.ID)
	return err == nil && node.Attributes["kernel.name"] == "linux" && node.Attributes["os.cgroups.version"] == ""
}
