package cluster

// Serving is whether an allocation does its work.
type Serving struct {
	Answer Answer
	// Reason says in a few words why the answer is No or CannotTell.
	Reason string
	// FailingCheck is set if that is the reason.
	FailingCheck *CheckResult
}

// Serving is the one definition of a working copy: it is meant to run, its node is
// ready, all its main tasks run, and each of its checks has passed since its task
// last started.
func (s *Snapshot) Serving(a *Alloc) Serving {
	// STUB: a first version, without tasks and without the age of results.
	switch {
	case a.IsMeantToStop():
		return Serving{Answer: No, Reason: "meant to stop"}
	case s.Node(a.NodeID).IsDown():
		return Serving{Answer: No, Reason: "its node is down"}
	case a.ClientStatus != ClientRunning:
		return Serving{Answer: No, Reason: string(a.ClientStatus)}
	}
	spec, _ := s.SpecOf(a)
	if spec != nil && !spec.HasChecks() {
		return Serving{Answer: Yes}
	}
	reading := CheckReadingTable.Get(s, a.ID)
	if reading == nil || reading.WhyUnknown != "" {
		return Serving{Answer: CannotTell, Reason: "its checks are unread"}
	}
	for i := range reading.Results {
		if result := &reading.Results[i]; result.Status == CheckFailure {
			return Serving{Answer: No, Reason: "check " + result.Check + " fails", FailingCheck: result}
		}
	}
	return Serving{Answer: Yes}
}
