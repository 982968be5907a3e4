package actions

import "context"

type lane struct{ stopped bool }

type step struct {
	*Step
	run   *Run
	index int
	lane  *lane
}

func (s *step) completesAStop() bool          { return false }
func (s *step) carryOut(context.Context) bool { return false }

func (Restart) draft(p *planner)            { p.refuse("this action is not built yet") }
func (Drain) draft(p *planner)              { p.refuse("this action is not built yet") }
func (CancelDrain) draft(p *planner)        { p.refuse("this action is not built yet") }
func (NudgeDrain) draft(p *planner)         { p.refuse("this action is not built yet") }
func (Eligibility) draft(p *planner)        { p.refuse("this action is not built yet") }
func (Kill) draft(p *planner)               { p.refuse("this action is not built yet") }
func (Cleanup) draft(p *planner)            { p.refuse("this action is not built yet") }
func (Evaluate) draft(p *planner)           { p.refuse("this action is not built yet") }
func (PromoteDeployment) draft(p *planner)  { p.refuse("this action is not built yet") }
func (FailDeployment) draft(p *planner)     { p.refuse("this action is not built yet") }
func (ResumeDeployment) draft(p *planner)   { p.refuse("this action is not built yet") }
func (Revert) draft(p *planner)             { p.refuse("this action is not built yet") }
func (ResumeBroker) draft(p *planner)       { p.refuse("this action is not built yet") }
func (StopDuplicate) draft(p *planner)      { p.refuse("this action is not built yet") }
func (StopChild) draft(p *planner)          { p.refuse("this action is not built yet") }
func (DeleteRegistration) draft(p *planner) { p.refuse("this action is not built yet") }
func (PurgeNode) draft(p *planner)          { p.refuse("this action is not built yet") }
func (SystemGC) draft(p *planner)           { p.refuse("this action is not built yet") }
