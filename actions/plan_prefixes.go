package actions

import "drover/cluster"

// applyPrefixes makes every command in the plan reach the cluster that it was made for.
func (p *Plan) applyPrefixes(prefixes cluster.CommandPrefixes) {
	p.prefixes = prefixes
	for i := range p.Steps {
		p.Steps[i].Command = prefixes.Apply(p.Steps[i].Command)
	}
	for i := range p.Consequences {
		p.Consequences[i] = prefixes.Apply(p.Consequences[i])
	}
	for i := range p.Warnings {
		p.Warnings[i] = prefixes.Apply(p.Warnings[i])
	}
	for i := range p.LeftOut {
		p.LeftOut[i].Reason = prefixes.Apply(p.LeftOut[i].Reason)
	}
	if p.Refusal != nil {
		p.Refusal.Reason = prefixes.Apply(p.Refusal.Reason)
	}
}
