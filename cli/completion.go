package cli

import (
	"context"
	"embed"
	"flag"
	"strings"
)

//go:embed completion.bash completion.zsh completion.fish
var completionScripts embed.FS

func completionCommand() *command {
	return &command{
		name: "completion", args: "bash|zsh|fish", summary: "Print the script that makes a shell complete drover's words", offline: true,
		define: func(*flag.FlagSet) runner {
			return func(_ context.Context, in *invocation) (int, error) {
				script, err := completionScripts.ReadFile("completion." + strings.Join(in.args, " "))
				if err != nil {
					return exitUsage, usagef("completion takes one shell: bash, zsh or fish")
				}
				_, err = in.stdout.Write(script)
				return exitOK, err
			}
		},
	}
}
