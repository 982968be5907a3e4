package actions

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"drover/cluster"
	"drover/consul"
	"drover/crash"
	"drover/nomad"
	"drover/rules"
)

// Options configure an executor.
type Options struct {
	// LatestSnapshot gives the mirror's newest snapshot. It explains why a drain waits,
	// and rechecks room between nodes. No verdict rests on it.
	LatestSnapshot func() *cluster.Snapshot
	// ConsulAddress is where the checks that Consul runs are read. Without it, a plan
	// says that it cannot see them.
	ConsulAddress  string
	ConsulSettings *consul.Settings // nil for Consul's own variables
	// CommandEnv gives the environment of a roll's command. Nil means drover's own.
	CommandEnv func() []string
	// AuditPath is the path of the audit log: see DefaultAuditPath.
	AuditPath string
	// ReadOnly refuses every plan that would change something. So does a
	// client that is read-only.
	ReadOnly bool
	// DryRun refuses to start anything, but prepares plans as if it would.
	DryRun bool
	// Grace replaces the time after which a drain counts as stalled.
	Grace rules.Grace
}

// Executor prepares plans and runs them.
type Executor struct {
	client  *nomad.Client
	timing  timing
	opts    Options
	audited auditedRuns
}

// NewExecutor makes an executor.
func NewExecutor(client *nomad.Client, opts Options) *Executor {
	opts.ReadOnly = opts.ReadOnly || client.IsReadOnly()
	if opts.CommandEnv == nil {
		opts.CommandEnv = os.Environ
	}
	return &Executor{client: client, opts: opts, timing: defaultTiming}
}

// Approval is the operator's yes to a plan.
type Approval struct {
	Anyway  bool          // override a refusal that allows it
	Typed   string        // must equal Plan.Confirm
	Timeout time.Duration // for the whole run; 0 for none
	// IsUnattended means that nobody can be asked again. Work that has arrived since
	// the plan then halts the run only if it would come to harm, and a plan that only
	// follows a drain may complete it, should Nomad miss its end.
	IsUnattended bool
}

// Start runs a plan in the background. If it returns an error, nothing was
// sent. Ending ctx is like Run.Stop. The plan must not be changed afterwards.
func (e *Executor) Start(ctx context.Context, plan *Plan, approval Approval) (*Run, error) {
	switch {
	case e.opts.DryRun:
		return nil, errors.New("this is a dry run")
	case e.opts.ReadOnly && plan.HasChanges():
		return nil, errors.New(readOnlyReason)
	case plan.IsRefused(approval.Anyway):
		return nil, errors.New(plan.Refusal.Reason)
	case !plan.Prepared:
		return nil, errors.New("the plan has not been checked against the server")
	case approval.Typed != plan.Confirm:
		return nil, fmt.Errorf("the plan needs %q typed to confirm it", plan.Confirm)
	}
	for i := range plan.Steps {
		if _, ok := operations[plan.Steps[i].Op]; !ok {
			return nil, fmt.Errorf("the plan holds an unknown operation, %q", plan.Steps[i].Op)
		}
	}
	r := e.newRun(plan)
	r.approval = approval
	if plan.HasChanges() {
		if err := e.beginAudit(r, approval); err != nil {
			return nil, errors.New(cleanf("%v", auditError(err)))
		}
	}
	ctx, r.stop = context.WithCancelCause(ctx)
	go func() {
		defer crash.Guard()
		defer r.stop(nil)
		if approval.Timeout > 0 {
			timer := time.AfterFunc(approval.Timeout, func() { r.stop(errTimedOut) })
			defer timer.Stop()
		}
		r.execute(ctx)
	}()
	return r, nil
}

func (e *Executor) newRun(plan *Plan) *Run {
	r := &Run{
		executor:    e,
		plan:        plan,
		id:          strings.ToLower(rand.Text()[:12]),
		started:     time.Now(),
		done:        make(chan struct{}),
		changed:     make(chan struct{}),
		guard:       guard{reader: e.newServingReader(), stoppedBy: map[string]Target{}, watched: map[Target][]groupKey{}},
		seenServing: map[string]copyState{},
	}
	if plan.Roll != nil {
		r.roll = newRollState(r)
	}
	r.state = Progress{
		RunID: r.id, Plan: plan, Outcome: InProgress, Started: r.started,
		Steps: make([]StepStatus, len(plan.Steps)), Verdicts: []Verdict{}, Order: []LifecycleEvent{}, Warnings: []string{},
	}
	for i := range plan.Steps {
		r.state.Steps[i] = StepStatus{Summary: plan.Steps[i].Summary, State: Waiting}
	}
	return r
}

// beginAudit opens the audit log for a run, and writes its plan there.
func (e *Executor) beginAudit(r *Run, approval Approval) error {
	common := auditLine{Run: r.id, User: operatorName(), Cluster: e.client.Address(), ClusterName: e.client.Name(), Region: e.client.Region()}
	if snap := e.latestSnapshot(); snap != nil {
		common.Region = cmp.Or(common.Region, snap.Connection.Region)
		common.Token = snap.Access.TokenName
	}
	audit, err := openAudit(e.opts.AuditPath, common, e.client.Redact)
	if err != nil {
		return err
	}
	r.audit = audit
	isOverridden := approval.Anyway && r.plan.Refusal != nil
	if err := r.audit.write(auditPlan, auditLine{Plan: r.plan, Anyway: isOverridden}); err != nil {
		return errors.Join(err, r.audit.close())
	}
	e.audited.add(r)
	return nil
}

// latestSnapshot is the mirror's newest snapshot, or nil without a mirror.
func (e *Executor) latestSnapshot() *cluster.Snapshot {
	if e.opts.LatestSnapshot == nil {
		return nil
	}
	return e.opts.LatestSnapshot()
}

const readOnlyReason = "drover is read-only (-read-only, DROVER_READ_ONLY or the cluster's read_only)"
