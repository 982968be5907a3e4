package views

import (
	"slices"
	"strconv"
	"time"

	"drover/cluster"
	"drover/rules"
	"drover/search"
	"drover/theme"
)

// EventListing lists changes in the cluster, changes in findings, and drover's own actions.
func EventListing() *Listing[*cluster.Event] {
	return &Listing[*cluster.Event]{
		Noun:      "event",
		Columns:   eventColumns(),
		ID:        eventID,
		Subject:   func(e *cluster.Event) cluster.Subject { return e.Subject },
		SearchRow: eventSearchRow,
		Detail:    Frame.eventDetail,
	}
}

// eventID includes the time, since each recording numbers its events from 1.
func eventID(e *cluster.Event) string {
	return strconv.FormatUint(e.Seq, 10) + "@" + strconv.FormatInt(e.Time.UnixMilli(), 10)
}

func eventColumns() []ListColumn[*cluster.Event] {
	return []ListColumn[*cluster.Event]{{
		Column:  Column{Title: "TIME", MinWidth: 8},
		Cell:    func(f Frame, e *cluster.Event) Line { return dimmed(f.formatTime(e.Time, time.TimeOnly)) },
		SortKey: func(_ *cluster.Snapshot, e *cluster.Event) SortKey { return newestFirst(e.Time) },
	}, {
		Column:      Column{Title: "KIND", MinWidth: 5, MaxWidth: 10, MinTableWidth: 100},
		SearchField: search.Text,
		Cell:        func(_ Frame, e *cluster.Event) Line { return dimmed(string(e.Subject.Kind)) },
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Event) SortKey { return byText(string(e.Subject.Kind)) },
	}, {
		Column:      Column{Title: "NAME", MinWidth: 10, MaxWidth: 40, TruncatesMiddle: true},
		SearchField: search.Name,
		Cell:        func(f Frame, e *cluster.Event) Line { return f.subjectName(e.Subject) },
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Event) SortKey { return byText(e.Subject.ShownName()) },
	}, {
		Column:      Column{Title: "WHAT", MinWidth: 28},
		SearchField: search.Text,
		Cell:        Frame.eventText,
		SortKey:     func(_ *cluster.Snapshot, e *cluster.Event) SortKey { return byText(e.Text) },
	}}
}

func eventSearchRow(_ *cluster.Snapshot, e *cluster.Event) search.Row {
	return search.Row{
		Name:      e.Subject.ShownName(),
		FullName:  e.Subject.Name,
		ID:        e.Subject.ID,
		Job:       e.Job.ID,
		Namespace: e.Subject.Namespace,
		Node:      e.NodeName,
		NodeID:    e.NodeID,
		Prose:     [3]string{e.Text, string(e.Subject.Kind)},
		States:    search.Mismatch.If(e.IsProblem),
		Time:      e.Time,
	}
}

func (f Frame) eventText(e *cluster.Event) Line {
	if e.IsProblem {
		return Text(theme.Warning, f.Theme.Warning+" "+e.Text)
	}
	return Plain(e.Text)
}

func (f Frame) eventDetail(e *cluster.Event, _ rules.Result) Detail {
	when := f.JoinWithDots(Plain(f.formatTime(e.Time, time.DateTime+" MST")), withSuffix(f.Age(e.Time), " ago"))
	where := f.JoinWithDots(withLabel("job", e.Job.String()), withLabel("node", e.NodeName))
	return Detail{
		Title: dimmed(string(e.Subject.Kind)+" ").Add(theme.Bold, e.Subject.ShownName()),
		Body:  f.Wrap(f.eventText(e), 0),
		Extra: slices.Concat(
			f.property("When", when),
			f.property("Where", where),
			f.property("ID", dimmed(e.Subject.ID)),
		),
	}
}
