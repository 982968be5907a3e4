package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// A release sets these with the linker's -X flag. Other builds take them from
// what the go command recorded.
var version, commit string

func versionCommand() *command {
	return &command{
		name: "version", summary: "Print the version and the commit", isOffline: true,
		defineOwnFlags: func(*flag.FlagSet) runner {
			return func(_ context.Context, in *invocation) (int, error) {
				if len(in.args) > 0 {
					return exitUsage, usagef("version takes no arguments")
				}
				_, err := fmt.Fprintln(in.stdout, versionLine())
				return exitOK, err
			}
		},
	}
}

func versionLine() string {
	var builtVersion, builtCommit string
	if info, ok := debug.ReadBuildInfo(); ok {
		builtVersion = strings.TrimSuffix(info.Main.Version, "(devel)")
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				builtCommit = setting.Value[:min(12, len(setting.Value))]
			}
		}
	}
	return fmt.Sprintf("drover %s (commit %s, %s/%s)",
		cmp.Or(version, builtVersion, "development build"), cmp.Or(commit, builtCommit, "unknown"), runtime.GOOS, runtime.GOARCH)
}
