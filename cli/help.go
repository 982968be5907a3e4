package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"
)

// The layout of help, in columns.
const (
	helpWidth             = 80
	helpDescriptionColumn = 28
)

func helpCommand() *command {
	return &command{
		name: "help", argsUsage: "[COMMAND]", summary: "Show this text, or a command's flags", isOffline: true,
		defineOwnFlags: func(*flag.FlagSet) runner { return runHelp },
	}
}

func runHelp(_ context.Context, in *invocation) (int, error) {
	cmd := dashboardCommand()
	if len(in.args) > 0 {
		cmd = commandNamed(in.args[0])
	}
	if cmd == nil {
		return exitUsage, unknownCommand(in.args[0])
	}
	return exitOK, printHelp(in.stdout, cmd)
}

func (c *command) usage() string { return strings.TrimSpace(c.title() + " " + c.argsUsage) }

// printHelp describes a command. The dashboard's help is drover's as a whole.
func printHelp(w io.Writer, cmd *command) error {
	var out strings.Builder
	if cmd.name == "" {
		out.WriteString("drover says what is wrong in a Nomad cluster, why, and what the safe fix is.\n\nCommands:\n")
		for _, c := range commands() {
			if !c.isHidden {
				writeHelpEntry(&out, c.usage(), c.summary)
			}
		}
	} else {
		// The summary leaves a column for its full stop.
		fmt.Fprintf(&out, "Usage: %s\n\n%s.\n", cmd.usage(), strings.Join(wrapAtSpaces(cmd.summary, helpWidth-1), "\n"))
	}
	writeFlagHelp(&out, "Flags", func(fs *flag.FlagSet) { cmd.defineOwnFlags(fs) })
	if !cmd.isOffline {
		writeFlagHelp(&out, "Connection flags", new(connection).define)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// writeFlagHelp lists the flags that define declares, under a heading if there are any.
func writeFlagHelp(out io.Writer, heading string, define func(*flag.FlagSet)) {
	fs := flag.NewFlagSet("", flag.ContinueOnError)
	define(fs)
	var entries strings.Builder
	fs.VisitAll(func(f *flag.Flag) {
		placeholder, usage := flag.UnquoteUsage(f)
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "0" {
			usage += " (default " + f.DefValue + ")"
		}
		writeHelpEntry(&entries, strings.TrimSpace("-"+f.Name+" "+placeholder), usage)
	})
	if entries.Len() > 0 {
		fmt.Fprintf(out, "\n%s:\n%s", heading, entries.String())
	}
}

// writeHelpEntry writes a term with its description beside it, or under it if the term is long.
func writeHelpEntry(out io.Writer, term, description string) {
	const margin = 2 // before the term, and at least after it
	newline := "\n" + strings.Repeat(" ", helpDescriptionColumn)
	if len(term) > helpDescriptionColumn-2*margin {
		term += newline
	}
	lines := wrapAtSpaces(description, helpWidth-helpDescriptionColumn)
	fmt.Fprintf(out, "  %-*s%s\n", helpDescriptionColumn-margin, term, strings.Join(lines, newline))
}
