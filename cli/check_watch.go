package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"drover/human"
	"drover/rules"
	"drover/watch"
)

// The events of check -watch that are about its own sight, not about a finding.
const (
	eventIncomplete = "incomplete"
	eventComplete   = "complete"
)

// watchLine is one line of check -watch -json.
type watchLine struct {
	Time  time.Time `json:"time"`
	Event string    `json:"event"`
	*rules.Finding
	Was           rules.Severity `json:"was,omitempty"`
	LastedSeconds *int64         `json:"lasted_seconds,omitempty"`
	Incomplete    []string       `json:"incomplete,omitempty"`
}

// watchFindings prints changes until it is told to stop. It outlasts any loss of
// the connection but the first.
func watchFindings(ctx context.Context, in *invocation, options checkOptions) (int, error) {
	client, err := in.connect()
	if err != nil {
		return checkUnknown, err
	}
	watching := in.watchOptions()
	watching.Poll = options.poll
	mirror := watch.Start(ctx, client, watching)
	defer mirror.Close()
	snap, err := firstRead(ctx, options.timeout, mirror.Ready)
	if err != nil {
		return checkUnknown, err
	}
	_, _ = fmt.Fprintln(in.stderr, "drover: watching", checked(snap))

	var tracker rules.Tracker
	var sight sightTracker
	for ctx.Err() == nil {
		result := rules.Evaluate(snap, snap.Now(time.Now()), options.rules)
		lines := sight.update(result.Incomplete, snap.Now(time.Now()))
		for _, change := range tracker.Update(result) {
			lines = append(lines, lineOf(change))
		}
		for _, line := range lines {
			if options.json {
				err = writeJSONLine(in.stdout, line)
			} else {
				_, err = fmt.Fprintln(in.stdout, line.text())
			}
			if err != nil {
				return checkUnknown, err
			}
		}
		// Findings ripen with time, so a second without news counts as news.
		tick, cancel := context.WithTimeout(ctx, time.Second)
		_, _ = mirror.Next(tick, snap)
		cancel()
		snap = mirror.Latest()
	}
	return exitOK, nil
}

// sightTracker says when the cluster can no longer be seen whole, so that silence
// is never taken for health. It lets a brief reconnection pass.
type sightTracker struct {
	started  bool
	reported []string
	differs  time.Time // since when the gaps have been other than those reported
}

func (s *sightTracker) update(gaps []string, now time.Time) []watchLine {
	first := !s.started
	s.started = true
	// The reason in brackets changes from one failed attempt to the next.
	sameGap := func(a, b string) bool {
		a, _, _ = strings.Cut(a, " (")
		b, _, _ = strings.Cut(b, " (")
		return a == b
	}
	if slices.EqualFunc(gaps, s.reported, sameGap) {
		s.differs = time.Time{}
		return nil
	}
	if s.differs.IsZero() {
		s.differs = now
	}
	if !first && len(gaps) > 0 && now.Sub(s.differs) < rules.Hold {
		return nil
	}
	s.reported, s.differs = gaps, time.Time{}
	if len(gaps) == 0 {
		return []watchLine{{Time: lineTime(now), Event: eventComplete}}
	}
	return []watchLine{{Time: lineTime(now), Event: eventIncomplete, Incomplete: cleanAll(gaps)}}
}

func lineTime(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func lineOf(change rules.Change) watchLine {
	line := watchLine{Time: lineTime(change.Time), Event: string(change.Kind), Finding: change.Finding, Was: change.Was}
	if change.Kind == rules.Cleared {
		line.LastedSeconds = new(int64(change.Lasted.Seconds()))
	}
	return line
}

func (l watchLine) text() string {
	start := l.Time.Format(time.RFC3339) + " " + l.Event
	switch {
	case l.Event == eventIncomplete:
		return start + " could not read: " + strings.Join(l.Incomplete, "; ")
	case l.Finding == nil:
		return start + " the whole cluster can be read again"
	case l.LastedSeconds != nil:
		return fmt.Sprintf("%s %s %s %s: lasted %s", start, l.Was, l.Rule, l.Name(), human.Duration(time.Duration(*l.LastedSeconds)*time.Second))
	}
	text := fmt.Sprintf("%s %s %s %s: %s", start, l.Severity, l.Rule, l.Name(), l.Summary)
	if l.Was != 0 {
		text += "; was " + l.Was.String()
	}
	var related []string
	for _, f := range l.Related {
		name := string(f.Rule)
		if f.Rule == l.Rule {
			name = "more " + name
		}
		if !slices.Contains(related, name) {
			related = append(related, name)
		}
	}
	if len(related) > 0 {
		text += "; related: " + strings.Join(related, ", ")
	}
	return text + "; fix: " + l.Fix.Summary
}

func writeJSONLine(w io.Writer, line watchLine) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}
