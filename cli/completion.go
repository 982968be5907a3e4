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
		name: "completion", argsUsage: "bash|zsh|fish", isOffline: true,
		summary:        "Print the script that makes a shell complete drover's words",
		defineOwnFlags: func(*flag.FlagSet) runner { return printCompletionScript },
	}
}

func printCompletionScript(_ context.Context, in *invocation) (int, error) {
	script, err := completionScripts.ReadFile("completion." + strings.Join(in.args, " "))
	if err != nil {
		return exitUsage, usagef("completion takes one shell: bash, zsh or fish")
	}
	_, err = in.stdout.Write(script)
	return exitOK, err
}
