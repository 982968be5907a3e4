package cli

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/nomad"
	"drover/rules"
)

// completionPatience bounds how long a press of tab waits for Nomad.
const completionPatience = 3 * time.Second

// suggestion is one line of the answer to a shell.
type suggestion struct{ word, about string }

// suggestFiles tells the shell to offer file names. It is the whole answer.
var suggestFiles = suggestion{word: ":files"}

// completeCommand answers the scripts of "drover completion". Its arguments are
// the words after "drover", of which the last is the one being typed. It never
// fails, since an error would land in the middle of the user's line.
func completeCommand() *command {
	return &command{
		name: "__complete", hidden: true, offline: true,
		define: func(*flag.FlagSet) runner {
			return func(ctx context.Context, in *invocation) (int, error) {
				ctx, cancel := context.WithTimeout(ctx, completionPatience)
				defer cancel()
				words := in.args
				if len(words) == 0 {
					words = []string{""}
				}
				for _, s := range suggest(ctx, words[:len(words)-1], words[len(words)-1]) {
					fmt.Fprintln(in.stdout, strings.TrimSuffix(s.word+"\t"+cluster.Clean(s.about), "\t"))
				}
				return exitOK, nil
			}
		},
	}
}

func suggest(ctx context.Context, before []string, typed string) []suggestion {
	cmd, rest := findCommand(before)
	var in invocation
	defer in.close()
	cmd.declare(&in)
	in.args, _ = parseFlags(in.flags, rest)
	in.debugPath = "" // pressing tab must not write a file

	var all []suggestion
	name, hasValue, _ := splitFlag(typed)
	switch awaited := awaitedFlag(in.flags, rest); {
	case cmd.name == "demo" && slices.Contains(rest, "--"):
		all = []suggestion{suggestFiles}
	case awaited != nil:
		all = flagValues(ctx, &in, awaited)
	case hasValue:
		all = flagValues(ctx, &in, in.flags.Lookup(name))
		for i, s := range all {
			if s != suggestFiles {
				all[i].word = typed[:strings.IndexByte(typed, '=')+1] + s.word
			}
		}
	case strings.HasPrefix(typed, "-"):
		dashes := "-"
		if strings.HasPrefix(typed, "--") {
			dashes = "--"
		}
		in.flags.VisitAll(func(f *flag.Flag) {
			_, usage := flag.UnquoteUsage(f)
			all = append(all, suggestion{dashes + f.Name, usage})
		})
	case len(in.args) == 0 || strings.HasSuffix(cmd.args, "..."):
		all = arguments(ctx, &in, cmd)
	}

	// Names come from other people, and one with a control character is left out.
	all = slices.DeleteFunc(all, func(s suggestion) bool {
		return s != suggestFiles && (!strings.HasPrefix(s.word, typed) || slices.Contains(in.args, s.word) || cluster.Clean(s.word) != s.word)
	})
	slices.SortStableFunc(all, func(a, b suggestion) int { return cmp.Compare(a.word, b.word) })
	return slices.CompactFunc(all, func(a, b suggestion) bool { return a.word == b.word })
}

// awaitedFlag is the flag whose value comes next, if any.
func awaitedFlag(fs *flag.FlagSet, args []string) *flag.Flag {
	if len(args) == 0 {
		return nil
	}
	if name, hasValue, _ := splitFlag(args[len(args)-1]); !hasValue && takesValue(fs.Lookup(name)) {
		return fs.Lookup(name)
	}
	return nil
}

// flagValues goes by the placeholder in the flag's help.
func flagValues(ctx context.Context, in *invocation, f *flag.Flag) (all []suggestion) {
	if f == nil {
		return nil
	}
	switch placeholder, _ := flag.UnquoteUsage(f); {
	case placeholder == "FILE" || placeholder == "FOLDER":
		return []suggestion{suggestFiles}
	case placeholder == "NAMESPACE":
		if client, err := in.connect(); err == nil {
			access, _ := client.Access(ctx)
			return plainWords(access.Namespaces)
		}
	case strings.HasPrefix(placeholder, "RULE"):
		for _, about := range rules.Catalogue() {
			all = append(all, suggestion{word: string(about.Rule)})
		}
	case placeholder == "MODE":
		return plainWords([]string{string(actions.Replace), string(actions.InPlace)})
	}
	return all
}

// arguments goes by the command's usage line.
func arguments(ctx context.Context, in *invocation, cmd *command) (all []suggestion) {
	if cmd.name == "" || cmd.name == "help" {
		for _, c := range commands() {
			if c.name != "" && !c.hidden {
				all = append(all, suggestion{c.name, c.summary})
			}
		}
		return all
	}
	if cmd.offline {
		return choices(cmd.args)
	}
	client, err := in.connect()
	if err != nil {
		return nil
	}
	return liveNames(ctx, client, cmd.args, in.scope())
}

// liveNames offers whatever could be read in time.
func liveNames(ctx context.Context, client *nomad.Client, usage, scope string) (all []suggestion) {
	if strings.Contains(usage, "NODE") {
		_, _ = client.Nodes(ctx, func(n *cluster.Node) {
			all = append(all, suggestion{n.Name, "node in " + n.Datacenter})
		})
	}
	switch {
	case strings.Contains(usage, "JOB"):
		_, _ = client.Jobs(ctx, func(j *cluster.Job) {
			if scope == "" || scope == j.Namespace {
				all = append(all, suggestion{j.ID, string(j.Type) + " job"})
			}
		})
	case strings.Contains(usage, "ALLOC"):
		// Only kill takes nothing but an allocation, and it takes only those that are stopping.
		_, _ = client.Allocs(ctx, true, func(a *cluster.Alloc) {
			if a.Stopping() && (scope == "" || scope == a.Namespace) {
				all = append(all, suggestion{cluster.ShortID(a.ID), a.Name + " on " + a.NodeName})
			}
		})
	}
	return all
}

// choices splits a placeholder such as "bash|zsh|fish".
func choices(placeholder string) []suggestion {
	if !strings.Contains(placeholder, "|") {
		return nil
	}
	return plainWords(strings.Split(placeholder, "|"))
}

func plainWords(words []string) (all []suggestion) {
	for _, word := range words {
		all = append(all, suggestion{word: word})
	}
	return all
}
