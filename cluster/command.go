package cluster

import (
	"regexp"
	"strings"
)

// CommandPrefixes hold the variables that make a printed command reach the cluster that
// drover is reading, as "NAME=value " for each. They are empty where the shell's own do.
type CommandPrefixes struct {
	Nomad, Consul, Drover string
	// DroverFlags go after the word drover, as "-name value " for each. A named cluster
	// needs them, since it reads no variables.
	DroverFlags string
}

// commandOrQuote matches a quoted word, or else the start of a command: at the start of
// the text, after an operator of the shell, or after a word that brings one into a sentence.
var commandOrQuote = regexp.MustCompile(`(?:^|[ =])(?:\$?'[^']*'(?:\\''[^']*')*|"[^"]*")|` +
	`(?:^|(?:&&|[;:]|\b(?:run|try|see|whether|with|then|use)) )` +
	`(nomad (?:acl|alloc|deployment|eval|job|node|operator|plugin|server|service|system|var|volume)|` +
	`consul members|` +
	`drover (?:abort|capacity|check|cleanup|drain|kill|logs|promote|record|replay|report|rerun|restart|revert|roll|scale|start|stop|wait|why))\b`)

// Apply puts the prefixes before each nomad, consul and drover command in a command line or
// a sentence. Applying them again changes nothing.
func (p CommandPrefixes) Apply(text string) string {
	if p == (CommandPrefixes{}) {
		return text
	}
	var out strings.Builder
	copied := 0
	for _, match := range commandOrQuote.FindAllStringSubmatchIndex(text, -1) {
		start := match[2]
		if start < 0 {
			continue
		}
		out.WriteString(text[copied:start])
		copied = start
		switch program, _, _ := strings.Cut(text[start:], " "); program {
		case "nomad":
			out.WriteString(p.Nomad)
		case "consul":
			out.WriteString(p.Consul)
		default:
			out.WriteString(p.Drover + "drover " + p.DroverFlags)
			copied += len("drover ")
		}
	}
	return out.String() + text[copied:]
}

// Placeholder stands in a command for a word that the operator must supply. Until the
// variable is set, a shell prints the hint and runs nothing. The hint is plain words.
func Placeholder(variable, hint string) string { return `"${` + variable + `:?` + hint + `}"` }
