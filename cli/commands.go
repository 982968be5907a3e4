package cli

import (
	"slices"
	"strings"
)

// commands lists the commands in the order that help shows them. The dashboard,
// which has no name, comes first.
func commands() []*command {
	return []*command{
		dashboardCommand(),
		checkCommand(),
		drainCommand(),
		waitCommand(),
		restartCommand(),
		killCommand(),
		cleanupCommand(),
		demoCommand(),
		completionCommand(),
		completeCommand(),
		helpCommand(),
		versionCommand(),
	}
}

func commandNamed(name string) *command {
	all := commands()
	if i := slices.IndexFunc(all, func(c *command) bool { return c.name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// findCommand takes the command's name out of the arguments. Flags may come
// before it; without one, the command is the dashboard.
func findCommand(args []string) (*command, []string) {
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, hasValue, isFlag := splitFlag(args[i])
		switch {
		case !isFlag:
			if cmd := commandNamed(args[i]); cmd != nil {
				return cmd, slices.Delete(slices.Clone(args), i, i+1)
			}
			return commands()[0], args
		case name == "version":
			return versionCommand(), nil
		case !hasValue && slices.ContainsFunc(commands(), func(c *command) bool { return takesValue(c.flagSet().Lookup(name)) }):
			i++
		}
	}
	return commands()[0], args
}

// unknownCommand is the error for a word where a command was probably meant.
func unknownCommand(word string) error {
	var names []string
	for _, c := range commands() {
		if c.name != "" && !c.hidden {
			names = append(names, c.name)
		}
	}
	if near := nearest(strings.ToLower(word), names); near != "" {
		return usagef("unknown command %q; did you mean %q?", word, near)
	}
	return usagef("unknown command %q; see drover help", word)
}

// nearest finds the candidate that word is most likely a typo of, or "".
func nearest(word string, candidates []string) string {
	best, least := "", min(3, len(word)/2+1)
	for _, c := range candidates {
		if d := editDistance(word, c); d < least {
			best, least = c, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
