package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

// pager lives through a story second by second, and keeps what a Tracker reports.
type pager struct {
	*world
	t       *testing.T
	tracker Tracker
	lines   []string
	ids     []string
	updates []string // the rule and the failure of each new cause
}

func newPager(t *testing.T) *pager {
	p := &pager{world: newWorld(), t: t}
	p.pass(second)
	return p
}

func (p *pager) pass(d time.Duration) {
	for range int(d / second) {
		for _, change := range p.tracker.Update(p.evaluate()) {
			p.ids = append(p.ids, change.Finding.ID)
			if change.Kind == Updated && !change.BecameCritical() {
				p.updates = append(p.updates, string(change.Finding.Rule)+": "+change.Finding.failure)
			} else {
				p.lines = append(p.lines, string(change.Kind)+" "+change.Finding.Severity.String())
			}
		}
		p.now = p.now.Add(second)
	}
}

// passCritical also checks what a one-shot check would print at each second.
func (p *pager) passCritical(d time.Duration) {
	p.t.Helper()
	for range int(d / second) {
		rows := p.evaluate().Findings
		if len(rows) != 1 || rows[0].Severity != Critical || rows[0].RowKey() != "copies/default/web/app" {
			p.t.Fatalf("after %s it is not one critical row:\n%s", p.now.Sub(now), outline(rows))
		}
		p.pass(second)
	}
}

func (p *pager) expect(want string) {
	p.t.Helper()
	if got := strings.Join(p.lines, ", "); got != want || len(slices.Compact(slices.Clone(p.ids))) > 1 {
		p.t.Fatalf("the pager got %q under %v, want %q under one ID", got, p.ids, want)
	}
}

// present is the age, for the world's helpers, of the story's present moment.
func (p *pager) present() time.Duration { return now.Sub(p.now) }

func (p *pager) crashAndWait() {
	t := &p.web0.Tasks[0]
	addEvents(t, cluster.TaskEvent{Type: cluster.TaskTerminated, ExitCode: 3, Time: p.now}, cluster.TaskEvent{Type: cluster.TaskRestarting, Time: p.now, Delay: 15 * second})
	t.State = cluster.TaskPending
	t.Restarts++
	t.LastRestart = p.now
	p.web0.ClientStatus = cluster.ClientPending
}

func (p *pager) startTask() {
	if len(p.web0.Tasks) == 0 {
		p.web0.Tasks = []cluster.Task{{Name: "main"}}
	}
	t := &p.web0.Tasks[0]
	addEvents(t, cluster.TaskEvent{Type: cluster.TaskStarted, Time: p.now})
	t.State = cluster.TaskRunning
	t.StartedAt = p.now
	p.web0.ClientStatus = cluster.ClientRunning
}

func (p *pager) failForGood() {
	crash(p.web0, p.present(), 3).FollowupEvalID = "later"
}

func (p *pager) replace() {
	old := stop(p.web0, p.present())
	p.web0 = p.place(p.web, 0, p.c2, p.present())
	old.NextID = p.web0.ID
	p.web0.Reschedules = append(slices.Clone(old.Reschedules), p.now)
}

func TestAnOutageOpensOnceAndClearsOnce(t *testing.T) {
	p := newPager(t)
	p.crashAndWait()
	p.pass(15 * second)
	p.startTask()
	p.pass(2 * second)
	p.crashAndWait()
	p.pass(13 * second)
	p.expect("opened info")
	for range 4 {
		p.passCritical(2 * second)
		p.startTask()
		p.passCritical(2 * second)
		p.failForGood()
		p.passCritical(30 * second)
		p.replace()
		p.passCritical(20 * second)
		for range 3 {
			p.startTask()
			p.passCritical(2 * second)
			p.crashAndWait()
			p.passCritical(15 * second)
		}
	}
	p.startTask()
	p.passCritical(minute)
	p.pass(10 * second)
	p.expect("opened info, changed critical, changed info")
	p.pass(15 * minute)
	p.expect("opened info, changed critical, changed info, cleared info")
}

func TestANewVersionDoesNotRestartTheClock(t *testing.T) {
	p := newPager(t)
	p.failForGood()
	p.pass(30 * second)
	p.update(p.web, p.present())
	p.replace()
	p.web0.Reschedules = nil
	p.passCritical(20 * second)
	p.startTask()
	p.passCritical(minute)
	p.pass(10 * second)
	p.expect("opened info, changed critical, cleared critical")
}

func TestOneCrashDoesNotPage(t *testing.T) {
	p := newPager(t)
	p.crashAndWait()
	p.pass(17 * second)
	p.startTask()
	p.pass(10 * minute)
	p.expect("opened info, cleared info")

	// Nor does a restart on request, long after it.
	addEvents(&p.web0.Tasks[0], cluster.TaskEvent{Type: cluster.TaskRestartSignaled, Time: p.now})
	p.crashAndWait()
	p.pass(5 * second)
	p.startTask()
	p.pass(2 * minute)
	p.expect("opened info, cleared info")
}

func TestAStoppedJobThatStartsAgainIsNoOutage(t *testing.T) {
	p := newPager(t)
	stop(crash(p.web0, 10*hour, 1), 9*hour)
	p.update(p.web, p.present())
	p.web0 = p.place(p.web, 0, p.c1, p.present())
	p.pass(10 * second)
	p.startTask()
	p.pass(2 * minute)
	p.expect("")
}

func TestAFailingCheckPagesOnce(t *testing.T) {
	p := newPager(t)
	addReadyCheck(p.web)
	p.readFailing(p.web0, 0)
	p.pass(40 * second)
	p.expect("opened info, changed critical")

	p.extras = nil // its node cannot be read
	p.pass(5 * minute)
	for range 5 {
		p.readPassing(p.web0)
		p.pass(20 * second)
		p.readFailing(p.web0, 0)
		p.pass(20 * second)
	}
	end(p.web0, p.present())
	p.replace()
	p.web0.Reschedules = nil
	p.startTask()
	p.readRefused(p.web0)
	p.pass(3 * minute)
	p.expect("opened info, changed critical")

	p.readPassing(p.web0)
	p.pass(minute + 2*second)
	p.expect("opened info, changed critical, cleared critical")
}

func TestAFailingCheckCalmsWhenOneCopyIsCured(t *testing.T) {
	p := newPager(t)
	addReadyCheck(p.web)
	p.readFailing(p.web0, hour)
	p.readFailing(secondCopy(p.world), hour)
	p.pass(second)
	p.readPassing(p.web0)
	p.pass(minute + 2*second)
	p.expect("opened critical, changed warning")
}

func TestABlipDoesNotPage(t *testing.T) {
	for name, read := range map[string]func(*pager){
		"seen to begin":  func(p *pager) { p.readFailing(p.web0, 0) },
		"at first sight": func(p *pager) { p.readRefused(p.web0) },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPager(t)
			addReadyCheck(p.web)
			read(p)
			p.pass(15 * second)
			p.readPassing(p.web0)
			p.pass(minute)
			if got := strings.Join(p.lines, ", "); got != "" && got != "opened info, cleared info" {
				t.Errorf("the pager got %q", got)
			}
		})
	}
}

func TestTrackerWaitsForPendingReads(t *testing.T) {
	p := &pager{world: newWorld(), t: t}
	db := p.blockedJob("db", 9000)
	pending := []cluster.Unchecked{{What: "checks", IsPending: true}}
	p.Unchecked = pending
	p.pass(10 * second)
	p.expect("")
	p.Unchecked = nil
	p.pass(second)
	p.Unchecked = pending
	db.Stop = true
	p.pass(minute)
	p.expect("opened critical")
}

func TestAnOutageEndsWhenOneCopyHasRecovered(t *testing.T) {
	w := newWorld()
	crash(w.web0, hour, 1)
	crash(secondCopy(w), hour, 1)
	start(w.place(w.web, 0, w.c1, 30*second))
	if got := w.evaluate().Status(); got != StatusCritical {
		t.Errorf("with one copy up for 30s it is %s", got)
	}
	w.now = now.Add(minute)
	if got := w.evaluate().Status(); got != StatusWarning {
		t.Errorf("with one copy up for 90s it is %s", got)
	}
}

func TestAStartAfterACrashIsNoSecondRow(t *testing.T) {
	p := newPager(t)
	addReadyCheck(p.web)
	p.crashAndWait()
	p.pass(15 * second)
	p.startTask()
	p.readRefused(p.web0)
	p.pass(20 * second)
	p.expect("opened info, changed critical")
}
