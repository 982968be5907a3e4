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

// completionTimeout bounds how long a press of tab waits for Nomad.
const completionTimeout = 3 * time.Second

// suggestion is one line of the answer to a shell.
type suggestion struct{ word, description string }

// suggestFiles tells the shell to offer file names. It is the whole answer.
var suggestFiles = suggestion{word: ":files"}

// completeCommand answers the scripts of "drover completion". Its arguments are
// the words after "drover", of which the last is the one being typed. It never
// fails, since an error would land in the middle of the user's line.
func completeCommand() *command {
	return &command{
		name: "__complete", isHidden: true, isOffline: true,
		defineOwnFlags: func(*flag.FlagSet) runner { return runComplete },
	}
}

func runComplete(ctx context.Context, in *invocation) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	words := in.args
	if len(words) == 0 {
		words = []string{""}
	}
	last := len(words) - 1
	for _, s := range suggest(ctx, words[:last], words[last]) {
		fmt.Fprintln(in.stdout, strings.TrimSuffix(s.word+"\t"+cluster.Clean(s.description), "\t"))
	}
	return exitOK, nil
}

func suggest(ctx context.Context, before []string, typed string) []suggestion {
	cmd, rest := findCommand(before)
	var in invocation
	defer in.close()
	cmd.defineAllFlags(&in)
	in.args, _ = parseFlags(in.flags, rest)
	in.debugPath = "" // pressing tab must not write a file

	// Names from another cluster than the one meant would mislead.
	in.whyUnusable = in.useNamedCluster(in.flags)

	var all []suggestion
	typedFlag, _ := parseFlagArg(typed)
	awaitingValue := flagAwaitingValue(in.flags, rest)
	switch {
	case cmd.name == "demo" && slices.Contains(rest, "--"):
		all = []suggestion{suggestFiles}
	case awaitingValue != nil:
		all = suggestFlagValues(ctx, &in, awaitingValue)
	case typedFlag.hasValue:
		all = suggestFlagValues(ctx, &in, in.flags.Lookup(typedFlag.name))
		for i, s := range all {
			if s != suggestFiles {
				all[i].word = strings.TrimSuffix(typed, typedFlag.value) + s.word
			}
		}
	case strings.HasPrefix(typed, "-"):
		all = suggestFlags(in.flags, typed)
	case len(in.args) == 0 || cmd.targets.TakesSeveral():
		all = suggestArguments(ctx, &in, cmd)
	}

	all = slices.DeleteFunc(all, func(s suggestion) bool {
		// Names come from other people, and one with a control character is left out.
		isSafe := cluster.Clean(s.word) == s.word
		isWanted := strings.HasPrefix(s.word, typed) && !slices.Contains(in.args, s.word) && isSafe
		return !isWanted && s != suggestFiles
	})
	slices.SortStableFunc(all, func(a, b suggestion) int { return cmp.Compare(a.word, b.word) })
	return slices.CompactFunc(all, func(a, b suggestion) bool { return a.word == b.word })
}

// flagAwaitingValue is the flag whose value comes next, or nil.
func flagAwaitingValue(fs *flag.FlagSet, args []string) *flag.Flag {
	if len(args) == 0 {
		return nil
	}
	last, _ := parseFlagArg(args[len(args)-1])
	if f := fs.Lookup(last.name); !last.hasValue && takesValue(f) {
		return f
	}
	return nil
}

// suggestFlags offers every flag, with as many dashes as were typed.
func suggestFlags(fs *flag.FlagSet, typed string) []suggestion {
	dashes := "-"
	if strings.HasPrefix(typed, "--") {
		dashes = "--"
	}
	var all []suggestion
	fs.VisitAll(func(f *flag.Flag) {
		_, usage := flag.UnquoteUsage(f)
		all = append(all, suggestion{word: dashes + f.Name, description: usage})
	})
	return all
}

// suggestFlagValues offers a flag's choices, or else goes by the placeholder in its help.
func suggestFlagValues(ctx context.Context, in *invocation, f *flag.Flag) []suggestion {
	if f == nil {
		return nil
	}
	if chooser, ok := f.Value.(actions.Chooser); ok {
		return suggestWords(chooser.Choices())
	}
	var all []suggestion
	placeholder, _ := flag.UnquoteUsage(f)
	switch {
	case placeholder == "FILE" || placeholder == "FOLDER":
		return []suggestion{suggestFiles}
	case placeholder == clusterPlaceholder:
		return suggestClusters()
	case placeholder == "NAMESPACE":
		if client, err := in.connect(ctx); err == nil {
			access, _ := client.Access(ctx)
			return suggestWords(access.Namespaces)
		}
	case placeholder == placePlaceholder:
		return suggestPlaces(ctx, in)
	case strings.HasPrefix(placeholder, "RULE"):
		for _, about := range rules.Catalogue() {
			all = append(all, suggestion{word: string(about.Rule)})
		}
	}
	return all
}

func suggestArguments(ctx context.Context, in *invocation, cmd *command) []suggestion {
	if cmd.name == "" || cmd.name == "help" {
		var all []suggestion
		for _, c := range namedCommands() {
			all = append(all, suggestion{word: c.name, description: c.summary})
		}
		return all
	}
	if cmd.isOffline {
		// A usage line such as "bash|zsh|fish" lists the choices.
		if choices := strings.Split(cmd.argsUsage, "|"); len(choices) > 1 {
			return suggestWords(choices)
		}
		return nil
	}
	client, err := in.connect(ctx)
	if err != nil {
		return nil
	}
	return suggestTargets(ctx, client, cmd.targets, in.scope())
}

// suggestTargets offers whatever could be read in time. Where a job will do, its
// many allocations are not offered.
func suggestTargets(ctx context.Context, client *nomad.Client, targets actions.Targets, scope string) []suggestion {
	var all []suggestion
	if targets.Takes(cluster.KindNode) {
		_, _ = nomad.NodeKind.List(ctx, client, nomad.FullList, func(n *cluster.Node) {
			all = append(all, suggestion{word: n.Name, description: "node in " + n.Datacenter})
		})
	}
	switch {
	case targets.Takes(cluster.KindJob):
		_, _ = nomad.JobKind.List(ctx, client, nomad.FullList, func(j *cluster.Job) {
			if scope == "" || scope == j.Namespace {
				all = append(all, suggestion{word: j.ID, description: string(j.Type) + " job"})
			}
		})
	case targets.Takes(cluster.KindAlloc):
		_, _ = nomad.AllocKind.List(ctx, client, nomad.LightList, func(a *cluster.Alloc) {
			if targets.PrefersAlloc(a) && (scope == "" || scope == a.Namespace) {
				all = append(all, suggestion{word: cluster.ShortID(a.ID), description: a.ShownName() + " on " + a.NodeName})
			}
		})
	}
	return all
}

func suggestWords(words []string) []suggestion {
	var all []suggestion
	for _, word := range words {
		all = append(all, suggestion{word: word})
	}
	return all
}
