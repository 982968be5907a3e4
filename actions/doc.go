// Package actions is the only way in which drover changes a cluster.
//
// A [Request] says what the operator wants. [Draft] turns it into a [Plan] at
// once, from a snapshot alone; [Executor.Prepare] makes the same plan with what
// only the server can add. The plan is shown and approved, and
// [Executor.Start] runs it in the background:
//
//	exec := actions.NewExecutor(client, actions.Options{LatestSnapshot: mirror.Latest, AuditPath: actions.DefaultAuditPath()})
//	plan := exec.Prepare(ctx, mirror.Latest(), actions.Kill{Allocs: ids})
//	run, err := exec.Start(ctx, plan, actions.Approval{})
//	for p := run.Latest(); !p.IsFinished(); p = run.Next(ctx, p) {
//		show(p)
//	}
//
// Every sentence in a plan or a progress report is safe to print. The fields
// of a [Target] are as Nomad sent them; print its String.
//
// # Files
//
//   - action_*.go: one action each. It has a request type, a declaration of its
//     command, key and options, and a plan method. A large one continues in
//     files of the same prefix. list.go lists them all.
//   - op_*.go: the operations that a plan's steps carry out. Each is declared
//     with its name, its permission and its function. A short one that only
//     one action uses may stand in that action's file instead.
//   - Every other file is machinery that they share. declaration.go, option*.go,
//     commandline.go, selection.go and targets.go turn a declaration into a
//     command and a key. plan*.go and prepare.go build a plan. executor.go,
//     run.go and step*.go run it, and audit*.go record it.
//
// action_eligibility.go and op_eligibility.go are a short pair to follow, and
// action_restart.go shows a command with options.
package actions
