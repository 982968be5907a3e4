package views

import (
	"fmt"
	"slices"
	"strings"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// Evals lists evaluations.
func Evals() *Listing[*cluster.Eval] {
	type field = Field[*cluster.Eval]
	type snapshot = cluster.Snapshot
	return &Listing[*cluster.Eval]{
		Noun:    "evaluation",
		ID:      func(e *cluster.Eval) string { return e.ID },
		Subject: (*cluster.Eval).Subject,
		Detail:  Frame.evalDetail,
		Describe: func(snap *snapshot, e *cluster.Eval) search.Row {
			row := search.Row{
				Name: e.JobID, ID: e.ID, Job: e.JobID, Namespace: e.Namespace, NodeID: e.NodeID, Status: string(e.Status),
				Text: [3]string{e.TriggeredBy}, Is: search.Mismatch.If(e.Status == cluster.EvalBlocked),
			}
			if node := snap.Node(e.NodeID); node != nil {
				row.Node = node.Name
			}
			return row
		},
		Fields: []field{{
			Column: Column{Title: "ID", Min: 8}, Searched: search.ID,
			Cell: func(_ Frame, e *cluster.Eval) Line { return shortID(e.ID) },
			Key:  func(_ *snapshot, e *cluster.Eval) SortKey { return byID(e.ID) },
		}, {
			Column: Column{Title: "JOB", Min: 10, Max: 36, Name: true}, Searched: search.Name,
			Cell: func(f Frame, e *cluster.Eval) Line { return f.named(e.JobID, e.Namespace) },
			Key:  func(_ *snapshot, e *cluster.Eval) SortKey { return byText(e.JobID) },
		}, {
			Column: Column{Title: "STATUS", Min: 9}, Searched: search.Status,
			Cell: Frame.evalStatus,
			Key:  func(_ *snapshot, e *cluster.Eval) SortKey { return byText(string(e.Status)) },
		}, {
			Column: Column{Title: "TRIGGER", Min: 12, Max: 24}, Searched: search.Text,
			Cell: func(_ Frame, e *cluster.Eval) Line { return dimmed(e.TriggeredBy) },
			Key:  func(_ *snapshot, e *cluster.Eval) SortKey { return byText(e.TriggeredBy) },
		}, {
			Column: Column{Title: "AGE", Min: 3, Right: true},
			Cell:   func(f Frame, e *cluster.Eval) Line { return f.roughAge(e.Created) },
			Key:    func(_ *snapshot, e *cluster.Eval) SortKey { return byAge(e.Created) },
		}, {
			Column: Column{Title: "NOTE", Last: true},
			Cell:   func(f Frame, e *cluster.Eval) Line { return dimmed(f.evalNote(e)) },
		}},
	}
}

func (f Frame) evalStatus(e *cluster.Eval) Line {
	switch e.Status {
	case cluster.EvalBlocked:
		return Text(theme.Warning|theme.Bold, "blocked "+f.Theme.Warning)
	case cluster.EvalFailed:
		return Text(theme.Critical, "failed "+f.Theme.Critical)
	case cluster.EvalPending:
		return Plain("pending")
	default:
		return dimmed(string(e.Status))
	}
}

func (f Frame) evalNote(e *cluster.Eval) string {
	unplaced := 0
	for i := range e.Failures {
		unplaced += e.Failures[i].Unplaced
	}
	switch {
	case e.Status == cluster.EvalPending && e.WaitUntil.After(f.Now):
		return "runs in " + human.Duration(e.WaitUntil.Sub(f.Now))
	case unplaced > 0:
		return fmt.Sprintf("%d unplaced", unplaced)
	}
	return ""
}

func (f Frame) evalDetail(e *cluster.Eval, result rules.Result) Detail {
	d := Detail{Title: Join(f.named(e.JobID, e.Namespace).With(theme.Bold), Spaces(2), shortID(e.ID))}
	if e.Status == cluster.EvalBlocked {
		d.Body, d.Fix = f.problems(result, e.Job().Subject())
	}
	d.Body = append(d.Body, f.field("Status", f.Dotted(f.evalStatus(e), Plain("by "+e.TriggeredBy), suffixed(f.Age(e.Created), " ago"), Plain(e.StatusDescription)))...)
	d.Body = append(d.Body, listed(e.Failures, func(p cluster.PlacementFailure) []Line {
		return f.field("Unplaced", Plain(lastWord(p)).Add(theme.Dim, " (what the scheduler said then)"))
	})...)
	var node Line
	if n := f.Snap.Node(e.NodeID); n != nil {
		node = Plain(n.Name)
	}
	d.More = slices.Concat(f.field("Node", node), f.field("Follows", shortID(e.Previous)),
		f.field("Blocked", shortID(e.Blocked)), f.field("Next", shortID(e.Next)), f.field("ID", dimmed(e.ID)))
	return d
}

func lastWord(p cluster.PlacementFailure) string {
	parts := []string{fmt.Sprintf("%d of group %s: %s tried", p.Unplaced, p.Group, human.Count(p.NodesEvaluated, "node"))}
	for _, t := range p.Filtered {
		parts = append(parts, fmt.Sprintf("%d ruled out by %s", t.Nodes, t.Name))
	}
	for _, t := range p.Exhausted {
		parts = append(parts, fmt.Sprintf("%d short of %s", t.Nodes, t.Name))
	}
	for _, quota := range p.Quotas {
		parts = append(parts, "quota "+quota)
	}
	return strings.Join(parts, ", ")
}
