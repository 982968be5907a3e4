package actions

import (
	"drover/human"
	"drover/rules"
)

// ResumeBroker lets a paused evaluation broker schedule again.
type ResumeBroker struct{}

var resumeBrokerAction = declare(declaration[ResumeBroker]{name: "resume-broker"})

func (ResumeBroker) plan(p *planner) {
	p.setTitle("Resume the evaluation broker")
	p.addStep(Step{
		Op: OpResumeBroker, Target: p.addTarget(clusterTarget),
		Summary: "resume the evaluation broker",
		Command: rules.NomadCommand("operator scheduler set-config -pause-eval-broker=false", ""),
	})
	waiting := 0
	for e := range p.snap.Evals() {
		if awaitsScheduler(e) {
			waiting++
		}
	}
	p.addConsequence("Scheduling starts again in every namespace, with %s waiting. The scheduler's other settings stay.",
		human.Count(waiting, "evaluation"))
	p.warn("Somebody paused it, perhaps to get through an outage.")
}
