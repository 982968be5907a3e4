package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/human"
	"drover/nomad"
	"drover/watch"
)

// placePlaceholder is the value of -without, in help and for completion.
const placePlaceholder = "NODE|DATACENTER"

// datacenterPrefix picks the datacenter where a node has the same name.
const datacenterPrefix = "datacenter:"

// capacityOptions are capacity's own flags.
type capacityOptions struct {
	without []string
	json    bool
	timeout *time.Duration
}

func capacityCommand() *command {
	var options capacityOptions
	return &command{
		name:      "capacity",
		argsUsage: "[JOB]",
		summary:   "Say which nodes can be lost, or how many more copies of a job fit. Exit 0 if all fits, 1 if not, 3 if it cannot tell",
		targets:   actions.TargetOfKind(cluster.KindJob),
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			fs.Func("without", "ask about the loss of this `"+placePlaceholder+"`; may be repeated", func(name string) error {
				options.without = append(options.without, name)
				return nil
			})
			fs.BoolVar(&options.json, "json", false, "print one JSON object")
			options.timeout = durationFlag(fs, "timeout", defaultCheckTimeout, "give up if reading the cluster takes longer than `TIME`; 0s for never")
			return func(ctx context.Context, in *invocation) (int, error) { return runCapacity(ctx, in, options) }
		},
		reportError: func(in *invocation, err error) int { return capacityFailed(in, options, err) },
	}
}

func runCapacity(ctx context.Context, in *invocation, options capacityOptions) (int, error) {
	if len(in.args) > 1 {
		return checkUnknown, usagef("capacity takes one job at most, but got %d; give each node its own -without", len(in.args))
	}
	client, err := in.connectWithin(ctx, *options.timeout)
	if err != nil {
		return checkUnknown, err
	}
	var job *cluster.Job
	snap, err := firstRead(ctx, *options.timeout, func(ctx context.Context) (*cluster.Snapshot, error) {
		snap, err := watch.OnceToPlan(ctx, client, in.watchOptions())
		if err == nil && len(in.args) == 1 {
			job, err = findJobToCount(ctx, client, snap, in.args[0])
		}
		return snap, err
	})
	switch {
	case err != nil:
		return checkUnknown, err
	case !snap.Access.CanReadNodes:
		return checkUnknown, errors.New("capacity must read the nodes, and the token lacks node:read")
	case !slices.ContainsFunc(snap.Nodes(), isNodeReady):
		return checkUnknown, errors.New("the cluster has no node that is ready")
	}
	lost, err := findPlaces(snap, options.without)
	if err != nil {
		return checkUnknown, err
	}

	report := newCapacityReport(snap, job, lost)
	if options.json {
		err = writeIndentedJSON(in.stdout, report)
	} else {
		_, err = io.WriteString(in.stdout, report.text())
	}
	return capacityExitCode(report.Fits), err
}

func isNodeReady(n *cluster.Node) bool { return n.Status == cluster.NodeReady }

func capacityExitCode(fits cluster.Answer) int {
	switch fits {
	case cluster.Yes:
		return exitOK
	case cluster.No:
		return exitFailed
	default:
		return checkUnknown
	}
}

// findJobToCount returns a job with its spec, which a snapshot lacks for one that is stopped.
func findJobToCount(ctx context.Context, client *nomad.Client, snap *cluster.Snapshot, typed string) (*cluster.Job, error) {
	subject, err := actions.TargetOfKind(cluster.KindJob).Find(snap, typed)
	if nameErr, ok := errors.AsType[*actions.NameError](err); ok && len(nameErr.Matches) == 0 {
		if _, placeErr := findPlace(snap, typed); placeErr == nil {
			nameErr.Problem += "; for its loss, use -without " + cluster.ShellQuote(typed)
		}
	}
	if err != nil {
		return nil, err
	}
	job := snap.Job(subject.JobKey())
	switch {
	case job.Type.RunsOnEveryNode():
		return nil, fmt.Errorf("%s is a %s job, which has one copy on each node and no count; drover why says where one is missing",
			cluster.ShellQuote(typed), job.Type)
	case job.Spec == nil:
		return client.Job(ctx, job.Key())
	}
	return job, nil
}

// place is a node or a datacenter.
type place struct {
	name  string
	nodes []*cluster.Node
}

// findPlaces makes one place of all that were named. It returns nil for none.
func findPlaces(snap *cluster.Snapshot, typed []string) (*place, error) {
	if len(typed) == 0 {
		return nil, nil
	}
	var names []string
	var nodes []*cluster.Node
	for _, name := range typed {
		found, err := findPlace(snap, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(names, found.name) {
			names = append(names, found.name)
		}
		for _, n := range found.nodes {
			if !slices.Contains(nodes, n) {
				nodes = append(nodes, n)
			}
		}
	}
	return &place{name: human.List(names, len(names)), nodes: nodes}, nil
}

func findPlace(snap *cluster.Snapshot, typed string) (place, error) {
	name, isDatacenter := strings.CutPrefix(typed, datacenterPrefix)
	datacenter := datacenterNamed(snap, name)
	subject, err := actions.TargetOfKind(cluster.KindNode).Find(snap, typed)
	nameErr, _ := errors.AsType[*actions.NameError](err)
	matchesNode := !isDatacenter && (err == nil || len(nameErr.Matches) > 0)
	switch {
	case matchesNode && len(datacenter.nodes) > 0:
		matches := []string{cluster.ShellQuote(datacenterPrefix+name) + "  " + human.Count(len(datacenter.nodes), "node")}
		if err == nil {
			matches = append(matches, subject.ID+"  node "+cluster.Clean(snap.Node(subject.ID).Name))
		} else {
			matches = append(matches, nameErr.Matches...)
		}
		return place{}, &actions.NameError{Problem: cluster.ShellQuote(typed) + " is ambiguous; name one of these:", Matches: matches}
	case len(datacenter.nodes) > 0:
		return datacenter, nil
	case !matchesNode:
		return place{}, noSuchPlace(snap, typed)
	case err != nil:
		return place{}, err
	}
	node := snap.Node(subject.ID)
	return place{name: cluster.Clean(node.Name), nodes: []*cluster.Node{node}}, nil
}

// datacenterNamed ignores case only if no datacenter has the very name.
func datacenterNamed(snap *cluster.Snapshot, name string) place {
	isExact := slices.ContainsFunc(snap.Nodes(), func(n *cluster.Node) bool { return n.Datacenter == name })
	var found place
	for _, n := range snap.Nodes() {
		if !isExact && strings.EqualFold(n.Datacenter, name) {
			name = n.Datacenter
			isExact = true
		}
		if n.Datacenter == name {
			found.nodes = append(found.nodes, n)
		}
	}
	found.name = "datacenter " + cluster.Clean(name)
	return found
}

func noSuchPlace(snap *cluster.Snapshot, typed string) error {
	var names []string
	for _, n := range snap.Nodes() {
		names = append(names, n.Name, n.Datacenter)
	}
	problem := "no node or datacenter matches " + cluster.ShellQuote(typed)
	if strings.Contains(typed, ",") {
		problem += "; give each its own -without"
	} else if meant := human.LikelyTypoOf(typed, names); meant != "" {
		problem += "; did you mean " + cluster.ShellQuote(meant) + "?"
	}
	return &actions.NameError{Problem: problem}
}

func suggestPlaces(ctx context.Context, in *invocation) []suggestion {
	client, err := in.connect(ctx)
	if err != nil {
		return nil
	}
	var all []suggestion
	_, _ = nomad.NodeKind.List(ctx, client, nomad.FullList, func(n *cluster.Node) {
		all = append(all, suggestion{word: n.Name, description: "node in " + n.Datacenter})
		all = append(all, suggestion{word: n.Datacenter, description: "datacenter"})
	})
	return all
}

// capacityFailed reports that nothing could be said. A script that asked for JSON still gets it.
func capacityFailed(in *invocation, options capacityOptions, err error) int {
	report := emptyCapacityReport()
	report.Error, report.Matches = in.printNameError(err)
	if options.json {
		_ = writeIndentedJSON(in.stdout, report) // the cause is on standard error already
	}
	return checkUnknown
}
