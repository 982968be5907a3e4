package views

import (
	"slices"
	"strconv"

	"drover/cluster"
	"drover/human"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// AllocListing lists allocations.
func AllocListing() *Listing[*cluster.Alloc] {
	return &Listing[*cluster.Alloc]{
		Noun:               "allocation",
		Columns:            allocColumns(),
		ID:                 func(a *cluster.Alloc) string { return a.ID },
		Subject:            (*cluster.Alloc).Subject,
		SearchRow:          allocSearchRow,
		SearchDependencies: allocSearchDependencies,
		Detail:             Frame.allocDetail,
		Usage:              allocListUsage(),
	}
}

func allocColumns() []ListColumn[*cluster.Alloc] {
	return slices.Concat([]ListColumn[*cluster.Alloc]{{
		Column:      Column{Title: "ID", MinWidth: 8},
		SearchField: search.ID,
		Cell:        func(_ Frame, a *cluster.Alloc) Line { return shortID(a.ID) },
		SortKey:     func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byID(a.ID) },
	}, {
		Column:      Column{Title: "NAME", MinWidth: 14, MaxWidth: 36, TruncatesMiddle: true},
		SearchField: search.Name,
		Cell:        Frame.allocNameCell,
		SortKey:     func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byText(a.ShownName()) },
	}, {
		Column:      Column{Title: "NODE", MinWidth: 4, MaxWidth: 28, TruncatesMiddle: true},
		SearchField: search.Node,
		Cell:        func(_ Frame, a *cluster.Alloc) Line { return shortNodeName(a.NodeName) },
		SortKey:     func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byText(a.NodeName) },
	}, {
		Column:      Column{Title: "DESIRED", MinWidth: 7, MinTableWidth: 70},
		SearchField: search.Status,
		Cell:        Frame.desiredStatusCell,
		SortKey:     func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byText(string(a.DesiredStatus)) },
	}, {
		Column:      Column{Title: "STATUS", MinWidth: 9, MaxWidth: 12, Priority: GrowsFirst},
		SearchField: search.Status,
		Cell:        Frame.clientStatusCell,
		SortKey:     func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byText(string(a.ClientStatus)) },
	}}, allocUsageColumns(), []ListColumn[*cluster.Alloc]{{
		Column:  Column{Title: "RESTARTS", MinWidth: 8, AlignsRight: true, MinTableWidth: 136},
		Cell:    Frame.restartsCell,
		SortKey: func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return largestFirst(restartCount(a)) },
	}, {
		Column:  Column{Title: "VER", MinWidth: 3, MaxWidth: 5, AlignsRight: true, MinTableWidth: 130},
		Cell:    func(_ Frame, a *cluster.Alloc) Line { return dimmed(versionLabel(a.JobVersion)) },
		SortKey: func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return byText(versionLabel(a.JobVersion)) },
	}, {
		Column:    Column{Title: "AGE", MinWidth: 3, AlignsRight: true, MinTableWidth: 96},
		IsMeasure: true,
		Cell:      func(f Frame, a *cluster.Alloc) Line { return f.ageCell(a.Created) },
		SortKey:   func(_ *cluster.Snapshot, a *cluster.Alloc) SortKey { return newestFirst(a.Created) },
	}, {
		Column: Column{Title: "NOTE", Priority: TakesLeftover},
		Cell:   func(f Frame, a *cluster.Alloc) Line { return dimmed(f.allocNote(a)) },
	}})
}

// IsFinishedAlloc reports whether an allocation has ended and needs no replacement.
func IsFinishedAlloc(a *cluster.Alloc) bool { return a.IsTerminal() && !a.HasStatusMismatch() }

func allocSearchRow(snap *cluster.Snapshot, a *cluster.Alloc) search.Row {
	_, isOnDrainingNode := slices.BinarySearch(snap.DrainingNodeIDs(), a.NodeID)
	return search.Row{
		Name:         a.ShownName(),
		FullName:     a.Name,
		ID:           a.ID,
		Job:          a.JobID,
		Namespace:    a.Namespace,
		Node:         a.NodeName,
		NodeID:       a.NodeID,
		Status:       string(a.ClientStatus),
		SecondStatus: string(a.DesiredStatus),
		States: search.Mismatch.If(a.HasStatusMismatch()) | search.Finished.If(IsFinishedAlloc(a)) |
			search.Stopping.If(a.IsStopping()) | search.Draining.If(isOnDrainingNode) |
			search.Unhealthy.If(isUnhealthy(snap, a)),
		// The notes of these depend on the time and on other records.
		IsVolatile: a.IsStopping() || a.ClientStatus == cluster.ClientPending,
	}
}

func restartCount(a *cluster.Alloc) int {
	count := 0
	for i := range a.Tasks {
		count += a.Tasks[i].Restarts
	}
	return count
}

func (f Frame) allocTone(a *cluster.Alloc) theme.Style {
	switch {
	case IsFinishedAlloc(a):
		return theme.Dim
	case FailsCheck(f.Snap, a):
		return theme.Critical
	case !a.HasStatusMismatch() && f.Snap.Serving(a).Answer != cluster.Yes:
		return theme.Plain
	case !a.HasStatusMismatch():
		return theme.Good
	case a.ClientStatus == cluster.ClientPending || a.ClientStatus == cluster.ClientRunning:
		return theme.Warning
	}
	return theme.Critical
}

func (f Frame) allocNameCell(a *cluster.Alloc) Line {
	name := f.subjectName(a.Subject())
	if IsFinishedAlloc(a) {
		return name.WithTone(theme.Dim)
	}
	return name
}

func (f Frame) desiredStatusCell(a *cluster.Alloc) Line {
	if a.HasStatusMismatch() {
		return Text(f.allocTone(a), string(a.DesiredStatus))
	}
	return dimmed(string(a.DesiredStatus))
}

// clientStatusCell adds a glyph where the status disagrees with the desired one, or a check fails.
func (f Frame) clientStatusCell(a *cluster.Alloc) Line {
	tone := f.allocTone(a)
	switch tone {
	case theme.Warning:
		return Text(tone|theme.Bold, string(a.ClientStatus)+" "+f.Theme.Warning)
	case theme.Critical:
		return Text(tone|theme.Bold, string(a.ClientStatus)+" "+f.Theme.Critical)
	default:
		return Text(tone, string(a.ClientStatus))
	}
}

func (Frame) restartsCell(a *cluster.Alloc) Line {
	count := restartCount(a)
	if count == 0 {
		return nil
	}
	return dimmed(strconv.Itoa(count))
}

// allocNote returns the one thing most worth knowing besides the statuses.
func (f Frame) allocNote(a *cluster.Alloc) string {
	restarts := restartCount(a)
	switch {
	case a.IsStopping():
		return f.stoppingNote(a)
	case a.ClientStatus == cluster.ClientFailed:
		failure, _ := a.LastFailure()
		return failure.Summary()
	case a.IsTerminal():
		return ""
	case a.ClientStatus == cluster.ClientPending && !a.IsLive():
		return f.pendingNote(a)
	case FailsCheck(f.Snap, a):
		return f.Snap.Serving(a).FailingCheck.Check + " fails"
	case a.Health == cluster.Unhealthy:
		return "unhealthy"
	case restarts > 0:
		return human.Count(restarts, "restart")
	case a.Canary:
		return "canary"
	}
	return ""
}

func (f Frame) pendingNote(a *cluster.Alloc) string {
	previous := f.Snap.Predecessor(a)
	hasNoTasks := a.TasksKnown && len(a.Tasks) == 0
	if hasNoTasks && previous != nil && !previous.IsTerminal() {
		return "waits for old"
	}
	return "not started"
}

func (f Frame) stoppingNote(a *cluster.Alloc) string {
	stop := rules.StopOf(f.Snap, a, f.Now)
	switch {
	case stop.IsOverdue:
		return "overdue " + f.Age(stop.PhaseEnds)
	case stop.KillAt.After(f.Now):
		return "kill in " + f.timeUntil(stop.KillAt)
	}
	return "stopping"
}
