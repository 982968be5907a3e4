package cli

import (
	"slices"
	"strings"

	"drover/actions"
	"drover/human"
)

// commands lists the commands in the order that help shows them. The dashboard,
// which has no name, comes first.
func commands() []*command {
	all := []*command{dashboardCommand(), checkCommand(), whyCommand(), capacityCommand(), logsCommand(), recordCommand(), replayCommand(), reportCommand()}
	for _, action := range actions.WithCommand() {
		all = append(all, actionCommand(action))
	}
	return append(all, demoCommand(), printTokenCommand(), completionCommand(), completeCommand(), helpCommand(), versionCommand())
}

// namedCommands lists the commands that people type the name of.
func namedCommands() []*command {
	return slices.DeleteFunc(commands(), func(c *command) bool { return c.name == "" || c.isHidden })
}

// commandNamed returns nil if there is none.
func commandNamed(name string) *command {
	for _, c := range commands() {
		if c.name == name {
			return c
		}
	}
	return nil
}

// findCommand takes the command's name out of the arguments. Flags may come
// before it; without one, the command is the dashboard.
func findCommand(args []string) (cmd *command, rest []string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		f, isFlag := parseFlagArg(args[i])
		switch {
		case !isFlag:
			if cmd := commandNamed(args[i]); cmd != nil {
				return cmd, slices.Delete(slices.Clone(args), i, i+1)
			}
			return dashboardCommand(), args
		case f.name == "version" && !slices.ContainsFunc(args[i+1:], choosesNodesByVersion):
			return versionCommand(), nil
		case !f.hasValue && takesValueInAnyCommand(f.name):
			i++
		}
	}
	return dashboardCommand(), args
}

// choosesNodesByVersion reports whether a word names a command with a -version of its own.
func choosesNodesByVersion(word string) bool {
	cmd := commandNamed(word)
	return cmd != nil && cmd.flagSet().Lookup("version") != nil
}

func takesValueInAnyCommand(flagName string) bool {
	return slices.ContainsFunc(commands(), func(c *command) bool { return takesValue(c.flagSet().Lookup(flagName)) })
}

// unknownCommand is the error for a word where a command was probably meant.
func unknownCommand(word string) error {
	var names []string
	for _, c := range namedCommands() {
		names = append(names, c.name)
	}
	if meant := human.LikelyTypoOf(strings.ToLower(word), names); meant != "" {
		return usagef("unknown command %q; did you mean %q?", word, meant)
	}
	return usagef("unknown command %q; see drover help", word)
}
