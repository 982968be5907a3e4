package views

import (
	"fmt"
	"slices"

	"drover/cluster"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// EvalListing lists evaluations.
func EvalListing() *Listing[*cluster.Eval] {
	return &Listing[*cluster.Eval]{
		Noun:      "evaluation",
		Columns:   evalColumns(),
		ID:        func(e *cluster.Eval) string { return e.ID },
		Subject:   (*cluster.Eval).Subject,
		SearchRow: evalSearchRow,
		Detail:    Frame.evalDetail,
	}
}

func evalColumns() []ListColumn[*cluster.Eval] {
	return []ListColumn[*cluster.Eval]{{
		Column:      Column{Title: "ID", MinWidth: 8},
		SearchField: search.ID,
		Cell:        func(_ Frame, e *cluster.Eval) Line { return shortID(e.ID) },
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Eval) SortKey { return byID(e.ID) },
	}, {
		Column:      Column{Title: "JOB", MinWidth: 10, MaxWidth: 36, TruncatesMiddle: true},
		SearchField: search.Name,
		Cell:        func(f Frame, e *cluster.Eval) Line { return f.qualifiedName(e.JobID, e.Namespace) },
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Eval) SortKey { return byText(e.JobID) },
	}, {
		Column:      Column{Title: "STATUS", MinWidth: 9},
		SearchField: search.Status,
		Cell:        Frame.evalStatus,
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Eval) SortKey { return byText(string(e.Status)) },
	}, {
		Column:      Column{Title: "TRIGGER", MinWidth: 12, MaxWidth: 24},
		SearchField: search.Text,
		Cell:        func(_ Frame, e *cluster.Eval) Line { return dimmed(e.TriggeredBy) },
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Eval) SortKey { return byText(e.TriggeredBy) },
	}, {
		Column:    Column{Title: "AGE", MinWidth: 3, AlignsRight: true},
		IsMeasure: true,
		Cell:      func(f Frame, e *cluster.Eval) Line { return f.ageCell(e.Created) },
		SortKey:   func(_ *cluster.Snapshot, e *cluster.Eval) SortKey { return newestFirst(e.Created) },
	}, {
		Column: Column{Title: "NOTE", Priority: TakesLeftover},
		Cell:   func(f Frame, e *cluster.Eval) Line { return dimmed(f.evalNote(e)) },
	}}
}

func evalSearchRow(snap *cluster.Snapshot, e *cluster.Eval) search.Row {
	return search.Row{
		Name:      e.JobID,
		ID:        e.ID,
		Job:       e.JobID,
		Namespace: e.Namespace,
		Node:      nodeNameByID(snap, e.NodeID),
		NodeID:    e.NodeID,
		Status:    string(e.Status),
		Prose:     [3]string{e.TriggeredBy},
		States:    search.Mismatch.If(e.Status == cluster.EvalBlocked),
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
		return "runs in " + f.timeUntil(e.WaitUntil)
	case unplaced > 0:
		return fmt.Sprintf("%d unplaced", unplaced)
	}
	return ""
}

func (f Frame) evalDetail(e *cluster.Eval, result rules.Result) Detail {
	var problems, fix []Line
	if e.Status == cluster.EvalBlocked {
		problems, fix = f.problemsAndFix(result, e.JobKey().Subject())
	}
	age := withSuffix(f.Age(e.Created), " ago")
	status := f.JoinWithDots(f.evalStatus(e), Plain("by "+e.TriggeredBy), age, Plain(e.StatusDescription))
	failures := listUpTo(f.listLimit(maxListedItems), e.Failures, func(failure cluster.PlacementFailure) []Line {
		counts := Plain(placementCounts(failure)).Add(theme.Dim, " (what the scheduler said then)")
		return f.property("Unplaced", counts)
	})
	return Detail{
		Title: titleWithID(f.qualifiedName(e.JobID, e.Namespace), e.ID),
		Body:  slices.Concat(problems, f.property("Status", status), failures),
		Fix:   fix,
		Extra: slices.Concat(
			f.property("Node", Plain(nodeNameByID(f.Snap, e.NodeID))),
			f.property("Follows", shortID(e.PreviousID)),
			f.property("Blocked", shortID(e.BlockedEvalID)),
			f.property("Next", shortID(e.NextID)),
			f.property("ID", dimmed(e.ID)),
		),
	}
}
