package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"drover/actions"
)

// willAsk reports whether approve puts a question on the terminal.
func (r *actionRunner) willAsk(in *invocation, plan *actions.Plan) bool {
	needsAnswer := !plan.IsRefused(r.anyway) && !r.yes && !r.dryRun && plan.HasChanges()
	return needsAnswer && isTerminal(in.stdin) && isTerminal(in.stderr)
}

// approve returns an error unless the plan may go ahead.
func (r *actionRunner) approve(ctx context.Context, in *invocation, plan *actions.Plan) error {
	switch {
	case plan.IsRefused(r.anyway) && plan.Refusal.Overridable:
		return refused(plan, "refused: "+plan.Refusal.Reason+". Add -anyway to go ahead regardless")
	case plan.IsRefused(r.anyway):
		return refused(plan, "refused: "+plan.Refusal.Reason)
	case r.yes || r.dryRun || !plan.HasChanges():
		return nil
	case !r.willAsk(in, plan):
		return refused(plan, "there is no terminal to ask on; add -yes to go ahead")
	case r.json || !isTerminal(in.stdout):
		newActionPrinter(in.stderr, false).printPlan(plan, &in.connection, r.anyway)
	}
	if !askToConfirm(ctx, in, plan) {
		return &planNotRunError{status: statusDeclined, plan: plan, reason: "not confirmed"}
	}
	return nil
}

func askToConfirm(ctx context.Context, in *invocation, plan *actions.Plan) bool {
	where := newActionPrinter(in.stderr, false).onCluster(in.label())
	if plan.Confirm == "" {
		fmt.Fprintf(in.stderr, "\n%s%s? [y/N] ", plan.Title, where)
	} else {
		fmt.Fprintf(in.stderr, "\n%s\nType %s to go ahead%s: ", plan.Caution, plan.Confirm, where)
	}
	answer, ok := readAnswer(ctx, in.stdin)
	if !ok {
		fmt.Fprintln(in.stderr)
		return false
	}
	if plan.Confirm != "" {
		return answer == plan.Confirm
	}
	answer = strings.ToLower(answer)
	return answer == "yes" || answer == "y"
}

// readAnswer reads one whole line. Its goroutine ends with the process if ctx
// ends first, since a read from a terminal cannot be interrupted everywhere.
func readAnswer(ctx context.Context, from *os.File) (answer string, ok bool) {
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		if line, err := bufio.NewReader(from).ReadString('\n'); err == nil {
			lines <- strings.TrimSpace(line)
		}
	}()
	select {
	case answer, ok = <-lines:
	case <-ctx.Done():
	}
	return answer, ok
}
