package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/views"
)

// maxRelatedLines keeps a node that takes 200 jobs with it to one screen.
const maxRelatedLines = 10

// checkText writes a result for a person. The first line stands alone, since
// that is all that most pagers show.
func checkText(snap *cluster.Snapshot, result rules.Result, label views.ClusterLabel) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s\n", strings.ToUpper(string(result.Status())), checkHeadline(result))
	fmt.Fprintf(&out, "checked %s%s\n", describeChecked(snap, label), offByDefaultNote(result.Unchecked))
	for _, gap := range result.Incomplete {
		fmt.Fprintf(&out, "could not read: %s\n", cluster.Clean(gap))
	}
	if n := len(result.Hidden); n > 0 {
		fmt.Fprintf(&out, "%s hidden by -ignore or %s\n", human.Count(n, "finding"), cluster.IgnoreMetaKey)
	}
	for _, f := range result.Findings {
		writeFinding(&out, f, result.At)
	}
	if line := uncheckedLine(result.Unchecked); line != "" {
		if len(result.Findings) > 0 {
			fmt.Fprintln(&out)
		}
		fmt.Fprintln(&out, line)
	}
	return out.String()
}

// offByDefaultNote ends the line that says what was checked. It may be empty.
func offByDefaultNote(entries []cluster.Unchecked) string {
	note := ""
	for _, u := range entries {
		if u.IsOffByDefault {
			note += "; not " + u.What + " (" + u.Cure + ")"
		}
	}
	return note
}

// uncheckedLine says on one line what else was out of reach, each with its cure. It is
// empty if nothing was.
func uncheckedLine(entries []cluster.Unchecked) string {
	var texts []string
	for _, u := range entries {
		if !u.IsOffByDefault {
			texts = append(texts, u.String())
		}
	}
	if len(texts) == 0 {
		return ""
	}
	return cluster.Clean("unchecked: " + strings.Join(texts, "; "))
}

func writeFinding(out io.Writer, f *rules.Finding, now time.Time) {
	age := human.Duration(now.Sub(f.Since))
	if f.IsSinceFirstLook {
		age += "+"
	}
	fmt.Fprintf(out, "\n%s  %s  %s  %s  %s\n", f.Severity, f.Rule, f.Name(), age, f.Summary)
	for _, cause := range f.Causes {
		fmt.Fprintf(out, "%s%s\n", strings.Repeat("  ", cause.Depth+1), cause.Text)
	}
	for _, related := range f.Related[:min(len(f.Related), maxRelatedLines)] {
		fmt.Fprintf(out, "  related: %s  %s  %s  %s\n", related.Severity, related.Rule, related.Name(), related.Summary)
	}
	if rest := len(f.Related) - maxRelatedLines; rest > 0 {
		fmt.Fprintf(out, "  related: %d more, which -json lists\n", rest)
	}
	label := "fix"
	if f.Fix.LosesWork {
		label = "fix (may lose work)"
	}
	fmt.Fprintf(out, "  %s: %s\n", label, f.Fix.Summary)
	if command := f.Fix.BestCommand(); command != "" {
		fmt.Fprintf(out, "    %s\n", command)
	}
}

func checkHeadline(result rules.Result) string {
	var counts []string
	for _, severity := range []rules.Severity{rules.Critical, rules.Warning, rules.Info} {
		if n := result.Count(severity); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, severity))
		}
	}
	tally := strings.Join(counts, ", ")
	firstWaiting := slices.IndexFunc(result.Findings, func(f *rules.Finding) bool { return f.IsWithinWait })
	status := result.Status()
	switch {
	case status == rules.StatusWarning || status == rules.StatusCritical:
		worst := result.Findings[0]
		return fmt.Sprintf("%s %s: %s (%s)", worst.Rule, worst.Name(), worst.Summary, tally)
	case status == rules.StatusUnknown:
		return "part of the cluster could not be read"
	case firstWaiting >= 0:
		first := result.Findings[firstWaiting]
		return fmt.Sprintf("too new to rank: %s %s: %s (%s)", first.Rule, first.Name(), first.Summary, tally)
	case tally != "":
		return "no problems (" + tally + ")"
	}
	return "no problems"
}

// describeChecked says how much was looked at, and where.
func describeChecked(snap *cluster.Snapshot, label views.ClusterLabel) string {
	var allocs, jobs int
	for a := range snap.Allocs() {
		if snap.InScope(a.Namespace) {
			allocs++
		}
	}
	for _, job := range snap.Jobs() {
		if snap.InScope(job.Namespace) {
			jobs++
		}
	}
	text := fmt.Sprintf("%s, %s and %s at %s",
		human.Count(allocs, "allocation"), human.Count(jobs, "job"), human.Count(len(snap.Nodes()), "node"), snap.Connection.Address)
	text += onCluster(label)
	if snap.Scope != "" {
		text += ", in namespace " + snap.Scope
	}
	return cluster.Clean(text)
}
