package actions

import (
	"context"
	"errors"
	"fmt"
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
	target := Target(sh.Alloc.Subject())
	plan := &Plan{
		Action: "shell", Title: fmt.Sprintf("Open a shell in task %s of %s", cluster.Clean(sh.Task), target), Targets: []Target{target},
		Steps: []Step{}, Consequences: []string{}, Warnings: []string{}, LeftOut: []LeftOut{}, Prepared: true,
	}
	run := e.newRun(plan)
	if err := e.beginAudit(run, Approval{}); err != nil {
		return 0, auditError(err)
	}
	audit, result := run.audit, run.state
	code, err := e.client.Exec(ctx, sh.Alloc, sh.Task, []string{"/bin/sh", "-c", shellScript, "sh", sh.Term}, terminal)
	result.Ended = time.Now()
	switch {
	case err == nil:
		result.Outcome, result.Summary = Verified, fmt.Sprintf("the shell exited with code %d", code)
	case ctx.Err() != nil:
		result.Outcome, result.Summary = Stopped, "the shell was disconnected"
	default:
		result.Outcome, result.Summary = Halted, "the shell failed: "+err.Error()
	}
	if failed := errors.Join(audit.write("result", auditLine{Result: &result}), audit.close()); failed != nil && err == nil {
		return code, auditError(failed)
	}
	return code, err
}
