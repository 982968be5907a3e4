package cli

import (
	"context"
	"errors"
	"flag"
	"strings"

	"drover/actions"
	"drover/cluster"
)

func cleanupCommand() *command {
	return &command{
		name: "cleanup", args: "[NODE|JOB]", failed: actFailed,
		summary: "Remove what is provably dead, and say what was left and why",
		define: func(fs *flag.FlagSet) runner {
			var a acting
			var cleanup actions.Cleanup
			a.defineChanging(fs)
			fs.Func("only", "remove only these `KINDS`, with commas: services, directories, summaries", func(text string) error {
				kinds, err := parseDebris(text)
				cleanup.Only = append(cleanup.Only, kinds...)
				return err
			})
			fs.BoolVar(&cleanup.PurgeJobs, "purge-jobs", false, "also purge stopped jobs and finished batch jobs whose allocations have all ended")
			fs.BoolVar(&cleanup.PurgeNodes, "purge-nodes", false, "also purge nodes that are down; their machines must be gone")
			fs.BoolVar(&cleanup.SystemGC, "system-gc", false, "also run Nomad's system GC, if nothing is stopping or lost")
			return func(ctx context.Context, in *invocation) (int, error) {
				switch err := noneEmpty(in.args); {
				case err != nil:
					return exitUsage, err
				case len(in.args) > 1:
					return exitUsage, usagef("drover cleanup takes one node or job at most; see drover cleanup -help")
				case len(in.args) == 1 && cleanup.SystemGC:
					return exitUsage, usagef("-system-gc covers the whole cluster, so it cannot go with a node or a job")
				}
				return a.run(ctx, in, func(snap *cluster.Snapshot) (actions.Request, error) {
					if len(in.args) == 0 {
						return cleanup, nil
					}
					found, err := actions.FindNodeOrJob(snap, in.args[0])
					switch {
					case err != nil:
						return nil, err
					case found.Node != nil:
						cleanup.Node = found.Node.ID
					default:
						cleanup.Job = found.Job.Key()
					}
					return cleanup, nil
				})
			}
		},
	}
}

func parseDebris(text string) ([]actions.Debris, error) {
	var kinds []actions.Debris
	for word := range strings.SplitSeq(text, ",") {
		switch kind := actions.Debris(strings.TrimSpace(word)); kind {
		case actions.OrphanServices, actions.EndedDirectories, actions.DriftedSummaries:
			kinds = append(kinds, kind)
		default:
			return nil, errors.New("the kinds are services, directories and summaries")
		}
	}
	return kinds, nil
}
