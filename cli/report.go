package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"drover/actions"
	"drover/cluster"
	"drover/history"
	"drover/postmortem"
	"drover/rules"
)

// defaultReportSpan is how much history a report covers without -since.
const defaultReportSpan = 24 * time.Hour

type reportOptions struct {
	rules        rules.Options
	history      historyFlags
	since, until *time.Time
	json         bool
}

func reportCommand() *command {
	return &command{
		name:    "report",
		summary: "Print the incidents in recorded history as Markdown, for a handover or a postmortem",
		defineOwnFlags: func(fs *flag.FlagSet) runner {
			o := &reportOptions{
				since: timeFlag(fs, "since", "begin at this `TIME`, such as 8h (ago) or 02:04; by default, a day before history ends"),
				until: timeFlag(fs, "until", "end at this `TIME`; by default, now"),
			}
			o.history.defineForReading(fs)
			ruleFlags(fs, &o.rules)
			fs.BoolVar(&o.json, "json", false, "print one JSON object")
			return o.run
		},
	}
}

func (o *reportOptions) run(ctx context.Context, in *invocation) (int, error) {
	if len(in.args) > 0 {
		return exitUsage, usagef("report takes no arguments, but got %q; a time goes after -since or -until", in.args[0])
	}
	reader, err := o.history.open(in)
	if err != nil {
		return exitFailed, err
	}
	span, err := o.span(reader.Overview())
	if err != nil {
		return exitFailed, err
	}
	logged, err := auditedActions(&in.connection)
	if err != nil {
		return exitFailed, fmt.Errorf("cannot read the audit log: %w", err)
	}
	o.rules = in.withIgnores(o.rules)
	o.rules.Scope = in.scope()
	report, err := postmortem.Build(ctx, reader, postmortem.Options{Span: span, Rules: o.rules, Actions: logged})
	if ctx.Err() != nil {
		return exitFailed, errors.New("interrupted before the history was read")
	}
	if err != nil {
		return exitFailed, err
	}
	report.Cluster = cmp.Or(cluster.Clean(in.label().String()), report.Cluster)
	if o.json {
		return exitOK, writeIndentedJSON(in.stdout, report)
	}
	_, err = io.WriteString(in.stdout, report.Markdown(time.Local))
	return exitOK, err
}

func (o *reportOptions) span(recorded *history.Overview) (history.Span, error) {
	span := history.Span{From: *o.since, To: *o.until}
	if span.To.IsZero() {
		// The servers' clock may be ahead.
		span.To = laterOf(time.Now(), recorded.To)
	}
	if span.From.IsZero() {
		end := span.To
		if recorded.To.Before(end) {
			end = recorded.To
		}
		span.From = laterOf(end.Add(-defaultReportSpan), recorded.From)
	} else if !o.until.IsZero() && !span.From.Before(span.To) {
		return span, usagef("-since (%s) must come before -until (%s)", span.From.Format(time.DateTime), span.To.Format(time.DateTime))
	}
	if span.To.Before(recorded.From) || span.From.After(recorded.To) {
		return span, fmt.Errorf("nothing was recorded then; history runs from %s to %s",
			recorded.From.Format(time.DateTime), recorded.To.Format(time.DateTime))
	}
	return span, nil
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// auditedActions leaves out those that were on a cluster of another name, or in another region.
func auditedActions(c *connection) ([]postmortem.Action, error) {
	records, err := actions.NewExecutor(nil, actions.Options{AuditPath: actions.DefaultAuditPath(), ReadOnly: true}).History()
	var logged []postmortem.Action
	for _, r := range records {
		if !r.MayBeOn(c.label().Name, c.label().Region) {
			continue
		}
		logged = append(logged, postmortem.Action{
			Run: r.Run, Time: r.Started, User: r.User, Title: r.Title, Message: r.Message, Outcome: string(r.Outcome),
			Cluster: r.Cluster, Region: r.Region,
		})
	}
	return logged, err
}
