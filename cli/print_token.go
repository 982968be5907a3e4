package cli

import (
	"context"
	"flag"
	"fmt"
	"strings"
)

// printTokenCommand lets a printed nomad or consul command get a named cluster's token
// without repeating the config file.
func printTokenCommand() *command {
	return &command{
		name: "print-token", summary: "Hand a named cluster's token to another program", isOffline: true,
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			name := fs.String("cluster", "", "the `"+clusterPlaceholder+"` of the config file")
			isConsul := fs.Bool("consul", false, "Consul's token, in place of Nomad's")
			return func(ctx context.Context, in *invocation) (int, error) {
				return exitOK, writeToken(ctx, in, strings.TrimSpace(*name), *isConsul)
			}
		},
	}
}

func writeToken(ctx context.Context, in *invocation, clusterName string, isConsul bool) error {
	if clusterName == "" || len(in.args) > 0 {
		return usagef("print-token needs -cluster NAME, and takes no arguments")
	}
	entry, err := findCluster(clusterName)
	if err != nil {
		return err
	}
	source := entry.Nomad.Token
	if isConsul {
		source = entry.Consul.Token
	}
	if source.Kind == "" {
		return fmt.Errorf("cluster %s has no token for that in the config file", entry.Name)
	}
	if isTerminal(in.stdout) {
		return usagef("a token is not shown on a terminal; use it as in NOMAD_TOKEN=$(drover print-token -cluster %s)", entry.Name)
	}
	token, err := source.Read(ctx, in.terminal)
	if err != nil {
		return &tokenError{clusterName: entry.Name, cause: err}
	}
	_, err = fmt.Fprintln(in.stdout, token.Secret)
	return err
}
