package cli

import (
	"context"
	"flag"

	"drover/actions"
	"drover/cluster"
)

func restartCommand() *command {
	return &command{
		name: "restart", args: "JOB|ALLOC", failed: actFailed,
		summary: "Restart in lifecycle order, waiting for health between batches",
		define: func(fs *flag.FlagSet) runner {
			var a acting
			var restart actions.Restart
			a.defineChanging(fs)
			fs.StringVar(&restart.Group, "group", "", "restart only this `GROUP` of the job")
			mode := fs.String("mode", string(actions.Replace), "the `MODE`: replace honours shutdown_delay and reruns prestart tasks; in-place keeps node, ports and disk")
			fs.IntVar(&restart.Batch, "batch", 1, "restart `N` allocations at a time")
			fs.BoolVar(&restart.SidecarsFirst, "sidecars-first", false, "with -mode in-place, restart sidecars first and the leader last")
			settle := durationFlag(fs, "settle", actions.DefaultSettle, "where Nomad does not judge health, work must stay up for `TIME`")
			fs.BoolVar(&a.anyway, "anyway", false, "restart despite a deployment, a blocked evaluation or an ineligible node")
			return func(ctx context.Context, in *invocation) (int, error) {
				restart.Mode, restart.Settle = actions.Mode(*mode), *settle
				name, err := oneArgument(in, "job or allocation")
				switch {
				case err != nil:
					return exitUsage, err
				case restart.Mode != actions.Replace && restart.Mode != actions.InPlace:
					return exitUsage, usagef("bad -mode %q: use replace or in-place", *mode)
				case restart.Batch < 1:
					return exitUsage, usagef("-batch must be at least 1")
				case restart.Settle == 0:
					return exitUsage, usagef("-settle must be above zero")
				case given(fs, "group") && restart.Group == "":
					return exitUsage, usagef("-group is empty; is a variable unset?")
				case restart.SidecarsFirst && restart.Mode != actions.InPlace:
					return exitUsage, usagef("-sidecars-first goes with -mode in-place")
				}
				return a.run(ctx, in, func(snap *cluster.Snapshot) (actions.Request, error) {
					found, err := actions.FindJobOrAlloc(snap, name)
					switch {
					case err != nil:
						return nil, err
					case found.Job != nil:
						restart.Job = found.Job.Key()
					case restart.Group != "":
						return nil, usagef("-group goes with a job, and %s is an allocation", name)
					default:
						restart.Allocs = []string{found.Alloc.ID}
					}
					return restart, nil
				})
			}
		},
	}
}
