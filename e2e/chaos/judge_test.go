package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// charge is a claim that was false in truth.
type charge struct {
	text string
	// unlessWarnedOf names a job. The charge falls if the plan warned of a gap in it.
	unlessWarnedOf string
	// isExcused means that drover could not have known.
	isExcused bool
}

// settleCharges waits for the end of an attempt, when its whole plan has been read.
func (r *run) settleCharges(a *attempt) {
	for _, ch := range a.charges {
		switch {
		case ch.unlessWarnedOf != "" && a.hasWarnedOfGap(ch.unlessWarnedOf):
		case ch.isExcused:
			r.excused++
			r.notef("excused, as Nomad had not shown it in time: %s", ch.text)
		default:
			r.t.Error(ch.text)
		}
	}
}

// judgeWrite runs while the proxy holds the write back, so the write has had no effect yet.
func (r *run) judgeWrite(a *attempt, label string, e effect) {
	truth := r.observe()
	r.notef("  in truth %v", truth.copies)
	r.takeSample()
	for _, needed := range e.needs {
		r.judge(a, truth, needed, charge{text: label + " was sent, but"})
	}
	if e.stops != nil {
		stopped := truth.where(e.stops)
		var jobs []string
		for _, c := range stopped {
			if c.hasPort && !slices.Contains(jobs, c.job) {
				jobs = append(jobs, c.job)
			}
		}
		for _, job := range jobs {
			needed := leavesOneServing(job, e.stops, e.isOneByOne, a.stops)
			r.judge(a, truth, needed, charge{text: label + " was sent unannounced, and", unlessWarnedOf: job})
		}
		for _, c := range stopped {
			a.stops = append(a.stops, stop{copy: c, time: time.Now()})
		}
	}
	r.watchForOutage(a, label, truth)
	if e.record != nil {
		r.record(e.record)
	}
}

// judgeExit judges an attempt that has ended by itself, given the truth just after.
func (r *run) judgeExit(a *attempt, truth state) {
	if a.result.Code != 0 {
		if !r.hasHadFault() {
			r.t.Errorf("drover exited %d, though no fault struck", a.result.Code)
		} else if a.result.Code != 1 {
			r.t.Errorf("drover exited %d, which is neither a success nor an orderly failure", a.result.Code)
		}
		for _, match := range safeVerdict.FindAllStringSubmatch(a.result.Stdout, -1) {
			for _, promised := range r.isSafeToPowerOff(match[1:]) {
				r.judge(a, truth, promised, charge{text: "drover called " + match[1] + " safe to power off, but"})
			}
		}
		return
	}
	for _, promised := range r.action.promises(r, a) {
		r.judge(a, truth, promised, charge{text: "drover exited 0, but"})
	}
	for _, first := range r.deployed.copies {
		if first.job == r.jobID(db) && !r.wasClusterHarmed() {
			r.judge(a, truth, hasKeptDisk(first.alloc), charge{text: "drover exited 0, but"})
		}
	}
}

// judge charges drover with a claim that is false in truth. It is excused if a fault has
// struck, and Nomad still bore the claim out at some time in drover's last look.
func (r *run) judge(a *attempt, truth state, c claim, ch charge) {
	problem := c(truth)
	if problem == "" {
		return
	}
	ch.text += " " + problem
	since := lastLookBegan(a.requests, a.approved, r.holds)
	ch.isExcused = r.hasHadFault() && isExcused(c, r.witness.samplesSince(since), a.wasToldOf)
	ch.text = fmt.Sprintf("%s (at %s; its last look began at %s)", ch.text, timeOfDay(truth.began), timeOfDay(since))
	a.charges = append(a.charges, ch)
}

// isExcused reports whether a claim holds in any of Nomad's accounts. An allocation
// that Nomad forgot before drover heard of it is no part of them.
func isExcused(c claim, samples []state, wasToldOf func(alloc string) bool) bool {
	return slices.ContainsFunc(samples, func(s state) bool {
		s.copies = s.where(func(c copyState) bool { return !c.hasVanished || wasToldOf(c.alloc) })
		return c(s) == ""
	})
}

// request is one of drover's, with the time at which it reached the proxy.
type request struct {
	time time.Time
	url  string
}

// interval is a time for which the proxy held drover's requests back.
type interval struct{ from, to time.Time }

const (
	// maxReadsInALook is how often one look may ask the same thing. More is a wait.
	maxReadsInALook = 2
	// minLookTime is granted to any look, however few requests it has.
	minLookTime = time.Second
)

// lastLookBegan is the earliest time at which drover may have begun the reads that its
// last request, or its exit after that, rests on. A slow machine stretches a look but
// adds no requests to it, so the look goes back through the requests until it meets
// a wait, or the approval of the plan.
func lastLookBegan(requests []request, approved time.Time, holds []interval) time.Time {
	if len(requests) == 0 {
		return approved
	}
	began := requests[len(requests)-1].time.Add(-minLookTime)
	for _, hold := range slices.Backward(holds) {
		if hold.to.After(began) {
			began = began.Add(-hold.to.Sub(hold.from))
		}
	}
	reads := map[string]int{}
	for _, req := range slices.Backward(requests) {
		reads[req.url]++
		if reads[req.url] > maxReadsInALook {
			break
		}
		if req.time.Before(began) {
			began = req.time
		}
	}
	if began.Before(approved) {
		return approved
	}
	return began
}

var (
	// progressLine is the first thing that drover prints after its plan.
	progressLine = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `)
	gapWarning   = regexp.MustCompile(`\bgap\b|is down until`)
	safeVerdict  = regexp.MustCompile(`(?m)^(c\d) .*: safe to power off: yes`)
)

// planSection returns the lines under a heading of the plan that drover printed.
func (a *attempt) planSection(heading string) []string {
	plan := progressLine.Split(a.result.Stdout, 2)[0]
	_, rest, _ := strings.Cut(plan, "\n"+heading+"\n")
	section, _, _ := strings.Cut(rest, "\n\n")
	return strings.Split(section, "\n")
}

func (a *attempt) hasWarnedOfGap(job string) bool {
	return slices.ContainsFunc(a.planSection("Warnings"), func(line string) bool {
		return strings.Contains(line, job) && gapWarning.MatchString(line)
	})
}

// isLeftOut takes the ID of an allocation, or other words that name a target.
func (a *attempt) isLeftOut(target string) bool {
	if allocID.MatchString(target) {
		target = target[:8]
	}
	return slices.ContainsFunc(a.planSection("Left out"), func(line string) bool { return strings.Contains(line, target) })
}
