package cli

import (
	"cmp"
	"context"
	"flag"

	"drover/actions"
	"drover/cluster"
)

func drainCommand() *command {
	return &command{
		name: "drain", args: "NODE...", failed: actFailed,
		summary: "Drain nodes in turn, if their work fits elsewhere, until each is safe to power off",
		define: func(fs *flag.FlagSet) runner {
			var a acting
			var drain actions.Drain
			a.defineChanging(fs)
			deadline := durationFlag(fs, "deadline", actions.DefaultDeadline, "stop what is left after `TIME`; changes a drain that is under way")
			fs.BoolVar(&drain.NoDeadline, "no-deadline", false, "wait for the work for ever")
			fs.BoolVar(&drain.Force, "force", false, "stop everything now; shutdown_delay and kill_timeout still apply")
			fs.BoolVar(&drain.IgnoreSystem, "ignore-system", false, "leave system jobs running")
			fs.BoolVar(&drain.Detach, "detach", false, "start the drain of one node and do not wait")
			cancel := fs.Bool("cancel", false, "end the drain, and make the node eligible")
			keep := fs.Bool("keep-ineligible", false, "with -cancel, leave the node ineligible")
			fs.BoolVar(&a.anyway, "anyway", false, "drain even if the work will not fit elsewhere")
			graceFlag(fs, &a.grace, "call a drain stalled after `TIME` without progress, in place of 2m")
			return func(ctx context.Context, in *invocation) (int, error) {
				if given(fs, "deadline") {
					drain.Deadline = *deadline
				}
				err := cmp.Or(noneEmpty(in.args), exclusive(fs, "cancel", "deadline", "no-deadline", "force", "ignore-system"),
					exclusive(fs, "force", "deadline", "no-deadline"), exclusive(fs, "deadline", "no-deadline"))
				switch {
				case err != nil:
					return exitUsage, err
				case len(in.args) == 0:
					return exitUsage, usagef("drover drain takes one or more nodes; see drover drain -help")
				case *deadline == 0:
					return exitUsage, usagef("-deadline must be above zero; use -force to stop everything now, or -no-deadline")
				case *keep && !*cancel:
					return exitUsage, usagef("-keep-ineligible goes with -cancel")
				case drain.Detach && !*cancel && len(in.args) > 1:
					return exitUsage, usagef("-detach takes one node: several drain one after another, which means waiting")
				}
				return a.run(ctx, in, func(snap *cluster.Snapshot) (actions.Request, error) {
					for _, name := range in.args {
						node, err := actions.FindNode(snap, name)
						if err != nil {
							return nil, err
						}
						drain.Nodes = append(drain.Nodes, node.ID)
					}
					if *cancel {
						return actions.CancelDrain{Nodes: drain.Nodes, KeepIneligible: *keep}, nil
					}
					return drain, nil
				})
			}
		},
	}
}

func waitCommand() *command {
	return &command{
		name: "wait", args: "NODE", failed: actFailed,
		summary: "Change nothing, and exit 0 only once the node is safe to power off",
		define: func(fs *flag.FlagSet) runner {
			var a acting
			a.define(fs)
			ignoreSystem := fs.Bool("ignore-system", false, "do not count system jobs that are meant to run")
			return func(ctx context.Context, in *invocation) (int, error) {
				name, err := oneArgument(in, "node")
				if err != nil {
					return exitUsage, err
				}
				in.config.ReadOnly = true
				return a.run(ctx, in, func(snap *cluster.Snapshot) (actions.Request, error) {
					node, err := actions.FindNode(snap, name)
					if err != nil {
						return nil, err
					}
					return actions.Wait{Node: node.ID, IgnoreSystem: *ignoreSystem}, nil
				})
			}
		},
	}
}
