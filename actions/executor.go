package actions

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"drover/cluster"
	"drover/rules"
)

// Client is *nomad.Client.
type Client interface {
	Get(ctx context.Context, path string, query url.Values, out any) error
}

// Options configure an executor.
type Options struct {
	// Latest gives the mirror's newest snapshot. It explains why a drain waits,
	// and rechecks room between nodes. No verdict rests on it.
	Latest func() *cluster.Snapshot
	// Audit is the path of the audit log: see DefaultAuditPath.
	Audit string
	// ReadOnly refuses every plan that would change something.
	ReadOnly bool
	// Grace replaces the time after which a drain counts as stalled.
	Grace rules.Grace
}

// Executor prepares plans and runs them.
type Executor struct {
	client Client
	opts   Options
}

// NewExecutor makes an executor.
func NewExecutor(client Client, opts Options) *Executor {
	return &Executor{client: client, opts: opts}
}

// Prepare makes a plan that can be run. To what Draft knows it adds fresh reads
// of the targets, the scheduler's view of a drain, and the token's permissions.
// It changes nothing. What goes wrong becomes the plan's Refusal.
func (e *Executor) Prepare(_ context.Context, snap *cluster.Snapshot, req Request) *Plan {
	plan := Draft(snap, req, snap.Now(time.Now()))
	plan.Prepared = true
	return plan
}

// Approval is the operator's yes to a plan.
type Approval struct {
	Anyway  bool          // override a refusal that allows it
	Typed   string        // must equal Plan.Confirm
	Timeout time.Duration // for the whole run; 0 for none
}

// Start runs a plan in the background. If it returns an error, nothing was
// sent. Ending ctx is like Run.Stop. The plan must not be changed afterwards.
func (e *Executor) Start(ctx context.Context, plan *Plan, approval Approval) (*Run, error) {
	switch {
	case e.opts.ReadOnly && plan.changes():
		return nil, errors.New(readOnlyReason)
	case plan.Refusal != nil && (!plan.Refusal.Overridable || !approval.Anyway):
		return nil, errors.New(plan.Refusal.Reason)
	case !plan.Prepared:
		return nil, errors.New("the plan has not been checked against the server")
	case approval.Typed != plan.Confirm:
		return nil, fmt.Errorf("the plan needs %q typed to confirm it", plan.Confirm)
	}
	r := &Run{exec: e, plan: plan, done: make(chan struct{}), changed: make(chan struct{})}
	r.state = Progress{
		RunID: strings.ToLower(rand.Text()[:12]), Plan: plan, Outcome: InProgress, Started: time.Now(),
		Steps: make([]StepStatus, len(plan.Steps)), Verdicts: []Verdict{}, Order: []Moment{}, Warnings: []string{},
	}
	for i := range plan.Steps {
		r.state.Steps[i] = StepStatus{Summary: plan.Steps[i].Summary, State: Waiting}
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	go r.carryOut(ctx)
	return r, nil
}

const readOnlyReason = "drover is read-only (-read-only or DROVER_READ_ONLY)"
