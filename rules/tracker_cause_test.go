package rules

import (
	"slices"
	"strings"
	"testing"
)

func TestANewCauseIsLoggedAndDoesNotPage(t *testing.T) {
	p := newPager(t)
	addReadyCheck(p.web)
	p.readFailing(p.web0, 0)
	p.pass(2 * minute)
	p.extras = nil
	for range 20 {
		p.crashAndWait()
		p.pass(15 * second)
		p.startTask()
		p.pass(2 * second)
	}
	p.readFailing(p.web0, 0)
	p.pass(5 * minute)

	p.expect("opened info, changed critical")
	want := []string{"below-count: exit 3", "restart-loop: exit 3", "check-failing: check ready answers 503"}
	if !slices.Equal(p.updates, want) {
		t.Errorf("the causes are %q, want %q", p.updates, want)
	}
}

func TestACuredCheckKeepsItsRowUntilItHasSettled(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*pager)
		want   string // the start of the row's summary, or empty for no row
	}{
		"it passes":      {func(p *pager) { p.readPassing(p.web0) }, "recovering: no check has failed for 30s"},
		"it is unread":   {func(p *pager) { p.extras = nil }, "not seen to recover yet"},
		"it is stopped":  {func(p *pager) { p.web.Stop = true }, ""},
		"it is replaced": {func(p *pager) { replaceWithStartingCopy(p) }, "0 of 1 serve yet"},
		"it is muted": {func(p *pager) {
			p.opts.Muted = Muted{}.With(p.evaluate().Findings[0])
			p.readPassing(p.web0)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPager(t)
			rows := func() []*Finding {
				result := p.evaluate()
				p.tracker.Update(result)
				return p.tracker.WithSettlingRows(result, p.opts).Findings
			}
			addReadyCheck(p.web)
			p.readFailing(p.web0, hour)
			p.pass(second)
			c.change(p)
			p.pass(30 * second)
			got := rows()
			if c.want == "" && len(got) == 0 {
				return
			}
			if len(got) != 1 || got[0].Severity != Critical || c.want == "" || !strings.HasPrefix(got[0].Summary, c.want) || got[0].Fix.LosesWork {
				t.Fatalf("the rows are %s", outline(got))
			}
			p.readPassing(p.web0)
			p.pass(minute + 2*second)
			if got := rows(); len(got) > 0 {
				t.Errorf("a minute later the rows are %s", outline(got))
			}
		})
	}
}

func TestAnOutageStaysAsFirstFoundWhenItsCauseChanges(t *testing.T) {
	p := newPager(t)
	shownAs := map[Rule]bool{}
	watch := func() {
		for range 10 {
			p.pass(second)
			evaluated := p.evaluate()
			p.tracker.Update(evaluated)
			result := p.tracker.WithSettlingRows(evaluated, p.opts)
			for _, row := range result.Findings {
				shownAs[row.Rule] = true
			}
			if first := result.RowsAsFirstFound(); len(first) != 1 || first[0].Rule != CheckFailing || first[0].Severity != Critical {
				t.Fatalf("the rows were first found as %s", outline(first))
			}
		}
	}
	addReadyCheck(p.web)
	p.readFailing(p.web0, hour)
	watch()
	p.extras = nil
	p.crashAndWait()
	watch()
	p.startTask()
	p.readPassing(p.web0)
	watch()
	if len(shownAs) < 2 {
		t.Errorf("the row never changed its rule: %v", shownAs)
	}
}

func TestARowIsItselfWhereItsFirstFindingWouldMislead(t *testing.T) {
	first := &Finding{ID: "first", Severity: Critical}
	milder := &Finding{ID: "later", Severity: Warning}
	later := &Finding{ID: "later", Severity: Critical}
	for name, rows := range map[string][]*Finding{"it is milder": {milder}, "the first is a row again": {later, first}} {
		result := Result{Findings: rows, firstByID: map[string]*Finding{"later": first}}
		if got := result.RowsAsFirstFound(); !slices.Equal(got, rows) {
			t.Errorf("%s: the rows were first found as %s", name, outline(got))
		}
	}
}

func replaceWithStartingCopy(p *pager) {
	end(p.web0, p.present())
	p.replace()
	p.web0.Reschedules = nil
	p.startTask()
	p.readRefused(p.web0)
}
