package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"drover/actions"
	"drover/cluster"
)

var noon = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func allocProgress(name, status string) actions.AllocProgress {
	return actions.AllocProgress{Target: actions.Target{ID: name, Name: name}, StatusText: status}
}

func expectOutput(t *testing.T, got *strings.Builder, want ...string) {
	t.Helper()
	if got := strings.TrimSpace(got.String()); got != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestALogHasALineOnlyForARealChange(t *testing.T) {
	var out strings.Builder
	log := newProgressLog(&actionPrinter{out: &out})
	now := noon
	for _, report := range []struct {
		state        actions.StepState
		detail, a, b string
	}{
		{actions.Running, "3 still run; about 1h5m left", "running", "running"},
		{actions.Running, "3 still run; only for a moment", "stopping", "running"},
		{actions.Running, "3 still run; about 59m left", "Nomad kills it in 1m1s", "running"},
		{actions.Running, "3 still run; about 1 minute left", "Nomad kills it in 59s", "running"},
		{actions.Running, "2 still run; about 1.5s left", "Nomad is killing it", "running"},
		{actions.Running, "1234567d is starting", "ended", "running"},
		{actions.Running, "7654321d is starting", "ended", "running"},
		{actions.Done, "", "ended", "ended"},
		{actions.Done, "", "ended", "ended"},
	} {
		step := actions.StepStatus{
			Summary: "wait", State: report.state, Started: noon, Detail: report.detail,
			Allocs: []actions.AllocProgress{allocProgress("a", report.a), allocProgress("b", report.b)},
		}
		progress := &actions.Progress{Steps: []actions.StepStatus{step, {State: actions.Waiting}}}
		log.show(progress, now)
		if report.a != "stopping" {
			log.show(progress, now.Add(briefStatus))
		}
		now = now.Add(time.Minute)
	}
	expectOutput(t, &out,
		"12:00:00 1/2 wait",
		"12:00:02 1/2   a and b: running",
		"12:00:02 1/2   3 still run; about 1h5m left",
		"12:02:02 1/2   a: Nomad kills it in 1m1s",
		"12:05:02 1/2   a: ended",
		"12:05:02 1/2   1234567d is starting",
		"12:06:02 1/2   7654321d is starting",
		"12:07:00 1/2   b: ended",
		"12:07:00 1/2   done")
}

func TestTheRedrawnRowsFitAnyTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([a-z世]{1,30} ){0,20}`)
		progress := &actions.Progress{Heading: text.Draw(t, "heading"), Detail: text.Draw(t, "the run's detail")}
		for range rapid.IntRange(1, 14).Draw(t, "steps") {
			step := actions.StepStatus{Summary: "x", State: actions.Running, Started: noon, Detail: text.Draw(t, "detail")}
			for range rapid.IntRange(0, 12).Draw(t, "allocations") {
				step.Allocs = append(step.Allocs, allocProgress("web.app[0]", "not told to migrate yet"))
			}
			progress.Steps = append(progress.Steps, actions.StepStatus{State: actions.Done}, step)
		}
		width := rapid.IntRange(2, maxWrapWidth).Draw(t, "width")
		height := rapid.IntRange(0, maxLiveRows).Draw(t, "height")
		rows := runningRows(progress, noon, width, height)
		if len(rows) == 0 || len(rows) > max(height, 1) {
			t.Fatalf("%d rows", len(rows))
		}
		for _, row := range rows {
			if ansi.StringWidth(row) >= width {
				t.Fatalf("too wide: %q", row)
			}
		}
	})
}

func TestTheRedrawnRowsSayWhatTheyLeaveOut(t *testing.T) {
	step := actions.StepStatus{Summary: "wait", State: actions.Running, Started: noon, Detail: "run: NOMAD_ADDR=a drover drain 1a2b"}
	for _, name := range []string{"a", "b", "c", "d"} {
		step.Allocs = append(step.Allocs, allocProgress(name, "running"))
	}
	step.Allocs[0].Done = true
	var out strings.Builder
	for _, steps := range [][]actions.StepStatus{{step}, {step, step, step, step, step}} {
		fmt.Fprintln(&out, strings.Join(runningRows(&actions.Progress{Steps: steps}, noon.Add(time.Minute), 60, 4), "\n"))
	}
	expectOutput(t, &out,
		"1m 1/1 wait",
		"         run: (see above)",
		"         b: running",
		"         and 2 more",
		"      1m 1/5 wait; run: (see above)",
		"      1m 2/5 wait; run: (see above)",
		"      1m 3/5 wait; run: (see above)",
		"and 2 more steps")
}

func TestAFleetsPlanAndVerdictsStayShort(t *testing.T) {
	const nodes = 21
	var steps []actions.Step
	var verdicts []actions.Verdict
	for n := range nodes {
		node := actions.Target{Kind: cluster.KindNode, ID: fmt.Sprintf("%08d", n), Name: string(rune('A' + n))}
		deadline := "1h"
		if n == 2 {
			deadline = "5m"
		}
		steps = append(steps,
			actions.Step{Target: node, Summary: fmt.Sprintf("drain %s in %s", node, deadline), Command: "drain " + node.Name},
			actions.Step{Target: node, Summary: fmt.Sprintf("wait for %s, %d of %d", node.Name, n+1, nodes)})
		verdicts = append(verdicts,
			actions.Verdict{Question: "safe", Target: node, Answer: cluster.Yes, Reason: "empty"},
			actions.Verdict{Question: "moved", Target: node, Answer: cluster.Yes, Reason: "in " + deadline})
	}

	var out strings.Builder
	printer := &actionPrinter{out: &out}
	printer.printSteps(steps)
	printer.printCommands(&actions.Plan{Steps: steps})
	printer.printVerdicts(verdicts)
	expectOutput(t, &out,
		"Steps",
		"   1. drain A (00000000) in 1h",
		"   2. wait for A, 1 of 21",
		"   3. as for A, up to step 4: B",
		"   5. drain C (00000002) in 5m",
		"   6. wait for C, 3 of 21",
		"   7. as for A, up to step 42: D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T and U",
		"",
		"Nearest nomad commands",
		"  drain A",
		"  drain C",
		"  and 19 more",
		"A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T and U: safe: yes, empty",
		"A, B, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T and U: moved: yes, in 1h",
		"C: moved: yes, in 5m")
}

func TestALongResultKeepsWhatWentWrongInSight(t *testing.T) {
	var steps []actions.StepStatus
	add := func(state actions.StepState, n int) {
		for range n {
			steps = append(steps, actions.StepStatus{Summary: fmt.Sprint("step ", len(steps)+1), State: state})
		}
	}
	add(actions.Done, 100)
	add(actions.Skipped, 1)
	add(actions.Failed, 1)
	add(actions.NotDone, 2000)
	var out strings.Builder
	(&actionPrinter{out: &out}).printStepStates(steps)
	expectOutput(t, &out,
		"done            steps 1 to 96",
		"  done            step 97",
		"  done            step 98",
		"  done            step 99",
		"  done            step 100",
		"  skipped         step 101",
		"  failed          step 102",
		"  not done        step 103",
		"  not done        steps 104 to 2102")
}

func TestAHeadingComesBetweenTheStepsOfTwoNodes(t *testing.T) {
	var out strings.Builder
	log := newProgressLog(&actionPrinter{out: &out})
	steps := []actions.StepStatus{{Summary: "patch a", State: actions.Running, Started: noon}, {Summary: "patch b", State: actions.Waiting}}
	log.show(&actions.Progress{Heading: "node 1 of 2; about 6m left", Steps: steps}, noon)
	log.show(&actions.Progress{Heading: "node 1 of 2; about 4m30s left", Steps: steps}, noon)
	steps[0].State = actions.Done
	steps[1].State = actions.Running
	steps[1].Started = noon
	log.show(&actions.Progress{Heading: "node 2 of 2; about 3m left", Steps: steps}, noon)
	expectOutput(t, &out,
		"12:00:00 node 1 of 2; about 6m left",
		"12:00:00 1/2 patch a",
		"12:00:00 1/2   done",
		"12:00:00 node 2 of 2; about 3m left",
		"12:00:00 2/2 patch b")
}
