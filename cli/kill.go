package cli

import (
	"context"
	"flag"

	"drover/actions"
	"drover/cluster"
)

func killCommand() *command {
	return &command{
		name: "kill", args: "ALLOC", failed: actFailed,
		summary: "End an allocation that is already meant to stop",
		define: func(fs *flag.FlagSet) runner {
			var a acting
			a.defineChanging(fs)
			return func(ctx context.Context, in *invocation) (int, error) {
				name, err := oneArgument(in, "allocation")
				if err != nil {
					return exitUsage, err
				}
				return a.run(ctx, in, func(snap *cluster.Snapshot) (actions.Request, error) {
					alloc, err := actions.FindStopping(snap, name)
					if err != nil {
						return nil, err
					}
					return actions.Kill{Allocs: []string{alloc.ID}}, nil
				})
			}
		},
	}
}
