package cli

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"drover/actions"
	"drover/cluster"
	"drover/human"
)

// A plan for a whole fleet has thousands of steps. This file prints the lists that grow
// with it, without what repeats. -json and the audit log hold everything.
const (
	longestFullPlan  = 11 // steps
	longestFullList  = 40 // steps that were done, or verdicts
	maxCommandsShown = 10
)

// stepGroup is the steps from first to last, which are all of one target.
type stepGroup struct {
	first, last int
	// sameAs is an earlier node whose steps read the same, or empty.
	sameAs string
}

// printSteps prints a plan's steps. Every target is named, however long the plan is.
func (p *actionPrinter) printSteps(steps []actions.Step) {
	if len(steps) > 0 {
		p.println("\nSteps")
	}
	digits := len(strconv.Itoa(len(steps)))
	for groups := groupSteps(steps); len(groups) > 0; {
		group := groups[0]
		if group.sameAs == "" {
			for i := group.first; i <= group.last; i++ {
				p.printWrapped(fmt.Sprintf("  %*d. ", digits, i+1), steps[i].Summary)
				if proof := steps[i].Proof; proof != "" {
					p.printWrapped(strings.Repeat(" ", digits+4)+"proof: ", proof)
				}
			}
			groups = groups[1:]
			continue
		}
		var names []string
		for len(groups) > 0 && groups[0].sameAs == group.sameAs {
			names = append(names, cluster.Clean(cluster.Subject(steps[groups[0].first].Target).ShownName()))
			group.last = groups[0].last
			groups = groups[1:]
		}
		text := fmt.Sprintf("as for %s, up to step %d: %s", group.sameAs, group.last+1, human.List(names, len(names)))
		p.printWrapped(fmt.Sprintf("  %*d. ", digits, group.first+1), text)
	}
}

// printCommands prints the first nomad commands of the steps that printSteps spells out.
func (p *actionPrinter) printCommands(plan *actions.Plan) {
	var spelledOut actions.Plan
	for _, group := range groupSteps(plan.Steps) {
		if group.sameAs == "" {
			spelledOut.Steps = append(spelledOut.Steps, plan.Steps[group.first:group.last+1]...)
		}
	}
	commands := spelledOut.Commands()
	commands = commands[:min(len(commands), maxCommandsShown)]
	if len(commands) > 0 {
		p.println("\nNearest nomad commands")
	}
	for _, command := range commands {
		p.println("  " + command)
	}
	if more := len(plan.Commands()) - len(commands); more > 0 {
		p.println(fmt.Sprintf("  and %d more", more))
	}
}

func groupSteps(steps []actions.Step) []stepGroup {
	var groups []stepGroup
	nodeByWording := map[string]string{}
	for first := 0; first < len(steps); {
		target := steps[first].Target
		group := stepGroup{first: first, last: first}
		for group.last+1 < len(steps) && steps[group.last+1].Target == target {
			group.last++
		}
		if len(steps) > longestFullPlan && target.Kind == cluster.KindNode && group.last > first {
			wording := wordingWithoutTarget(steps[first : group.last+1])
			group.sameAs = nodeByWording[wording]
			if group.sameAs == "" {
				nodeByWording[wording] = cluster.Clean(target.Name)
			}
		}
		groups = append(groups, group)
		first = group.last + 1
	}
	return groups
}

// placeInOrder matches a target's place among the others.
var placeInOrder = regexp.MustCompile(`\b\d+ of \d+\b`)

// wordingWithoutTarget is what the steps of one target say, apart from which target it is.
func wordingWithoutTarget(steps []actions.Step) string {
	target := steps[0].Target
	withoutTarget := strings.NewReplacer(target.String(), "", cluster.Clean(cluster.Subject(target).ShownName()), "")
	var wording strings.Builder
	for i := range steps {
		fmt.Fprintln(&wording, steps[i].Op, withoutTarget.Replace(steps[i].Summary), withoutTarget.Replace(steps[i].Proof))
	}
	return placeInOrder.ReplaceAllString(wording.String(), "")
}

// printStepStates prints how each step ended. Of a long series that went well it lists only the
// last few, and of one that was never begun only the first.
func (p *actionPrinter) printStepStates(steps []actions.StepStatus) {
	const few = 5
	printState := func(state actions.StepState, text string) {
		p.printWrapped(fmt.Sprintf("  %-16s", state.Label()), text)
	}
	printEach := func(steps []actions.StepStatus) {
		for i := range steps {
			printState(steps[i].State, strings.TrimSuffix(steps[i].Summary+": "+steps[i].Detail, ": "))
		}
	}
	for start := 0; start < len(steps); {
		ending := routineEnding(&steps[start])
		end := start + 1
		for end < len(steps) && routineEnding(&steps[end]) == ending {
			end++
		}
		switch {
		case ending == actions.Done && end-start > longestFullList:
			printState(ending, fmt.Sprintf("steps %d to %d", start+1, end-few))
			printEach(steps[end-few : end])
		case ending == actions.NotDone && end-start > few:
			printEach(steps[start : start+1])
			printState(ending, fmt.Sprintf("steps %d to %d", start+2, end))
		default:
			printEach(steps[start:end])
		}
		start = end
	}
}

// routineEnding is Done for a step that went well, NotDone for one never begun, and otherwise empty.
func routineEnding(s *actions.StepStatus) actions.StepState {
	switch {
	case s.State == actions.Done || s.State == actions.Skipped:
		return actions.Done
	case s.State == actions.NotDone && s.Detail == "":
		return actions.NotDone
	}
	return ""
}

// printVerdicts prints the verdicts. In a long list, targets with the same one share a line.
func (p *actionPrinter) printVerdicts(verdicts []actions.Verdict) {
	if len(verdicts) <= longestFullList {
		for _, verdict := range verdicts {
			p.printWrapped("", verdict.String())
		}
		return
	}
	var inOrder []string
	names := map[string][]string{}
	for _, verdict := range verdicts {
		text := strings.TrimPrefix(verdict.String(), verdict.Target.String())
		if names[text] == nil {
			inOrder = append(inOrder, text)
		}
		names[text] = append(names[text], cluster.Clean(cluster.Subject(verdict.Target).QualifiedName()))
	}
	for _, text := range inOrder {
		p.printWrapped("", human.List(names[text], len(names[text]))+text)
	}
}
