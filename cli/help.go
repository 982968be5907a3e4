package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

func helpCommand() *command {
	return &command{
		name: "help", args: "[COMMAND]", summary: "Show this text, or a command's flags", offline: true,
		define: func(*flag.FlagSet) runner {
			return func(_ context.Context, in *invocation) (int, error) {
				cmd := commands()[0]
				if len(in.args) > 0 {
					if cmd = commandNamed(in.args[0]); cmd == nil {
						return exitUsage, unknownCommand(in.args[0])
					}
				}
				printHelp(in.stdout, cmd)
				return exitOK, nil
			}
		},
	}
}

func (c *command) usage() string { return strings.TrimSpace(c.title() + " " + c.args) }

// printHelp describes a command. The dashboard's help is drover's as a whole.
func printHelp(w io.Writer, cmd *command) {
	var out strings.Builder
	entry := func(term, text string) {
		const indent = 28
		if len(term) > indent-4 {
			term += "\n" + strings.Repeat(" ", indent)
		}
		text = strings.ReplaceAll(ansi.Wordwrap(text, 80-indent, ""), "\n", "\n"+strings.Repeat(" ", indent))
		fmt.Fprintf(&out, "  %-*s%s\n", indent-2, term, text)
	}
	if cmd.name == "" {
		out.WriteString("drover says what is wrong in a Nomad cluster, why, and what the safe fix is.\n\nCommands:\n")
		for _, c := range commands() {
			if !c.hidden {
				entry(c.usage(), c.summary)
			}
		}
	} else {
		fmt.Fprintf(&out, "Usage: %s\n\n%s.\n", cmd.usage(), ansi.Wordwrap(cmd.summary, 79, ""))
	}
	section := func(title string, define func(*flag.FlagSet)) {
		fs := flag.NewFlagSet("", flag.ContinueOnError)
		define(fs)
		fs.VisitAll(func(f *flag.Flag) {
			out.WriteString(title)
			title = ""
			value, usage := flag.UnquoteUsage(f)
			if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "0" {
				usage += " (default " + f.DefValue + ")"
			}
			entry(strings.TrimSpace("-"+f.Name+" "+value), usage)
		})
	}
	section("\nFlags:\n", func(fs *flag.FlagSet) { cmd.define(fs) })
	if !cmd.offline {
		section("\nConnection flags:\n", new(connection).define)
	}
	_, _ = io.WriteString(w, out.String())
}
