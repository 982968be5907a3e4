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

// Events lists what has happened: in the cluster, to findings, and by drover's hand.
func Events() *Listing[*cluster.Event] {
	type field = Field[*cluster.Event]
	type snapshot = cluster.Snapshot
	return &Listing[*cluster.Event]{
		Noun:    "event",
		ID:      func(e *cluster.Event) string { return strconv.FormatUint(e.Seq, 10) },
		Subject: func(e *cluster.Event) cluster.Subject { return e.Subject },
		Detail:  Frame.eventDetail,
		Describe: func(_ *snapshot, e *cluster.Event) search.Row {
			return search.Row{
				Name: e.Subject.Name, ID: e.Subject.ID, Job: e.Job.ID, Namespace: e.Subject.Namespace,
				Node: e.NodeName, NodeID: e.NodeID, Text: [3]string{e.Text, string(e.Subject.Kind)}, Is: search.Mismatch.If(e.Trouble),
			}
		},
		Fields: []field{{
			Column: Column{Title: "TIME", Min: 8},
			Cell:   func(f Frame, e *cluster.Event) Line { return dimmed(e.Time.In(f.Now.Location()).Format(time.TimeOnly)) },
			Key:    func(_ *snapshot, e *cluster.Event) SortKey { return byAge(e.Time) },
		}, {
			Column: Column{Title: "KIND", Min: 5, Max: 10, From: 100}, Searched: search.Text,
			Cell: func(_ Frame, e *cluster.Event) Line { return dimmed(string(e.Subject.Kind)) },
			Key:  func(_ *snapshot, e *cluster.Event) SortKey { return byText(string(e.Subject.Kind)) },
		}, {
			Column: Column{Title: "NAME", Min: 10, Max: 40, Name: true}, Searched: search.Name,
			Cell: func(f Frame, e *cluster.Event) Line { return f.named(e.Subject.Name, e.Subject.Namespace) },
			Key:  func(_ *snapshot, e *cluster.Event) SortKey { return byText(e.Subject.Name) },
		}, {
			Column: Column{Title: "WHAT", Min: 28}, Searched: search.Text,
			Cell: Frame.eventText,
			Key:  func(_ *snapshot, e *cluster.Event) SortKey { return byText(e.Text) },
		}},
	}
}

func (f Frame) eventText(e *cluster.Event) Line {
	if e.Trouble {
		return Text(theme.Warning, f.Theme.Warning+" "+e.Text)
	}
	return Plain(e.Text)
}

func (f Frame) eventDetail(e *cluster.Event, _ rules.Result) Detail {
	when := Plain(e.Time.In(f.Now.Location()).Format("2006-01-02 15:04:05 MST"))
	return Detail{
		Title: dimmed(string(e.Subject.Kind)+" ").Add(theme.Bold, e.Subject.Name),
		Body:  f.Wrap(f.eventText(e), 0),
		More: slices.Concat(f.field("When", f.Dotted(when, suffixed(f.Age(e.Time), " ago"))),
			f.field("Where", f.Dotted(labelled("job", e.Job.String()), labelled("node", e.NodeName))), f.field("ID", dimmed(e.Subject.ID))),
	}
}
