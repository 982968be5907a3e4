// Package actions is the only way in which drover changes a cluster.
//
// A [Request] says what the operator wants. [Draft] turns it into a [Plan] at
// once, from a snapshot alone; [Executor.Prepare] makes the same plan with what
// only the server can add. The plan is shown and approved, and
// [Executor.Start] runs it in the background:
//
//	exec := actions.NewExecutor(client, actions.Options{Latest: mirror.Latest, Audit: actions.DefaultAuditPath()})
//	plan := exec.Prepare(ctx, mirror.Latest(), actions.Kill{Allocs: ids})
//	run, err := exec.Start(ctx, plan, actions.Approval{})
//	for p := run.Latest(); !p.Finished(); p = run.Next(ctx, p) {
//		show(p)
//	}
//
// Every sentence in a plan or a progress report is safe to print. The fields
// of a [Target] are as Nomad sent them; print its String.
package actions
