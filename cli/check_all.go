package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"drover/cluster"
	"drover/config"
	"drover/crash"
	"drover/human"
	"drover/rules"
)

// allReport is what check -all -json prints.
type allReport struct {
	Status     rules.Status    `json:"status"`
	Incomplete []string        `json:"incomplete"` // of every cluster, each after its name
	Clusters   []clusterReport `json:"clusters"`
}

// clusterReport is what check prints of one cluster.
type clusterReport struct {
	checkReport
	headline string
	text     string
}

// statusesWorstFirst puts unknown before warning: a cluster that cannot be read may be down.
var statusesWorstFirst = []rules.Status{rules.StatusCritical, rules.StatusUnknown, rules.StatusWarning, rules.StatusOK}

// flagsWithAll are the flags that mean the same for every cluster, now.
var flagsWithAll = []string{"all", "json", "timeout", "grace", "ignore", "namespace", "poll", "node-calls", "read-only", "debug", "history", "no-history"}

// checkAll reads every named cluster at once, and gives one verdict.
func checkAll(ctx context.Context, in *invocation, options checkOptions) (int, error) {
	connections, err := connectionsToAll(in)
	if err != nil {
		return checkUnknown, err
	}
	reports := make([]clusterReport, len(connections))
	var reads sync.WaitGroup
	for i, c := range connections {
		defer c.close()
		// Two token commands must not prompt at once.
		var connectErr error
		if c.terminal != nil {
			_, connectErr = c.connectWithin(ctx, options.timeout)
		}
		reads.Go(func() {
			defer crash.Guard()
			if connectErr != nil {
				reports[i] = unreadCluster(c, options, connectErr)
			} else {
				reports[i] = checkCluster(ctx, c, options)
			}
		})
	}
	reads.Wait()

	slices.SortStableFunc(reports, func(a, b clusterReport) int {
		return slices.Index(statusesWorstFirst, a.Status) - slices.Index(statusesWorstFirst, b.Status)
	})
	all := allReport{Status: reports[0].Status, Incomplete: []string{}, Clusters: reports}
	for i := range reports {
		for _, gap := range reports[i].Incomplete {
			all.Incomplete = append(all.Incomplete, reports[i].Cluster+": "+gap)
		}
	}
	if options.json {
		err = writeIndentedJSON(in.stdout, all)
	} else {
		_, err = io.WriteString(in.stdout, all.text())
	}
	return checkExitCode(all.Status), err
}

// connectionsToAll returns at least one.
func connectionsToAll(in *invocation) ([]*connection, error) {
	given := givenFlags(in.flags)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(flagsWithAll, name) {
			return nil, usagef("-%s cannot go with -all, which checks every named cluster once, as the config file describes it", name)
		}
	}
	file, err := config.Load()
	if err != nil {
		return nil, usageError{err}
	}
	if err := file.CheckNotEmpty(); err != nil {
		return nil, usageError{err}
	}
	if err := in.openDebugLog(); err != nil {
		return nil, err
	}
	var connections []*connection
	for i := range file.Clusters {
		c := in.forCluster(file.Clusters[i])
		c.config.ReadOnly = true
		c.terminal = in.terminal
		if given["namespace"] {
			c.namespace = in.namespace
		}
		connections = append(connections, c)
	}
	return connections, nil
}

func checkCluster(ctx context.Context, c *connection, options checkOptions) clusterReport {
	snap, now, err := options.readCluster(ctx, c)
	if err != nil {
		return unreadCluster(c, options, err)
	}
	result := rules.Evaluate(snap, now, c.withIgnores(options.rules))
	return clusterReport{checkReport: newCheckReport(c, result), headline: checkHeadline(result), text: checkText(snap, result, c.label())}
}

func unreadCluster(c *connection, options checkOptions, err error) clusterReport {
	if token, ok := errors.AsType[*tokenError](err); ok {
		err = token.cause // without the name, which the report has
	}
	result := unreadResult(c, options, err)
	report := clusterReport{checkReport: newCheckReport(c, result), headline: cluster.Clean(c.redact(err.Error()))}
	report.Status = rules.StatusUnknown
	var text strings.Builder
	writeLeaderlessText(&text, result)
	report.text = text.String()
	return report
}

// text has a first line that stands alone, a line for each cluster, and then what check
// prints of each that it could read.
func (r allReport) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n\n", strings.ToUpper(string(r.Status)), r.headline())
	nameWidth := 0
	for i := range r.Clusters {
		nameWidth = max(nameWidth, len(r.Clusters[i].Cluster))
	}
	for i := range r.Clusters {
		c := &r.Clusters[i]
		fmt.Fprintf(&out, "%-*s  %-8s  %s\n", nameWidth, c.Cluster, c.Status, c.headline)
	}
	for i := range r.Clusters {
		if c := &r.Clusters[i]; c.text != "" {
			_, afterHeadline, _ := strings.Cut(c.text, "\n")
			fmt.Fprintf(&out, "\n== %s ==\n%s", c.Cluster, afterHeadline)
		}
	}
	return out.String()
}

func (r allReport) headline() string {
	if r.Status == rules.StatusOK {
		// One whose findings are too new to rank is not said to have no problems.
		return human.Count(len(r.Clusters), "cluster") + " checked, none with a warning"
	}
	var parts []string
	for _, status := range statusesWorstFirst {
		var names []string
		for i := range r.Clusters {
			if r.Clusters[i].Status == status {
				names = append(names, r.Clusters[i].Cluster)
			}
		}
		switch {
		case len(names) == 0:
		case status == rules.StatusOK:
			parts = append(parts, fmt.Sprintf("%d ok", len(names)))
		default:
			parts = append(parts, string(status)+": "+strings.Join(names, ", "))
		}
	}
	worst := &r.Clusters[0]
	return fmt.Sprintf("%s: %s [%s]", worst.Cluster, worst.headline, strings.Join(parts, "; "))
}
