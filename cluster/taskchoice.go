package cluster

import "slices"

// TaskNames lists an allocation's tasks in the order they start, or by name
// while its spec is unknown.
func (s *Snapshot) TaskNames(a *Alloc) []string {
	var names []string
	spec, isExact := s.SpecOf(a)
	if spec != nil {
		for _, t := range spec.Tasks {
			_, hasState := a.Task(t.Name)
			if hasState || isExact || len(a.Tasks) == 0 {
				names = append(names, t.Name)
			}
		}
	}
	for _, t := range a.Tasks {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// MostRelevantTask picks the task to look at first: the one that is failing, or
// else the leader, or else the first main one.
func (s *Snapshot) MostRelevantTask(a *Alloc) string {
	failure, ok := a.LastFailure()
	// A one-off task that succeeded at its second try is no longer of interest.
	hasRecovered := failure.Task.State == TaskDead && !failure.Task.Failed
	if ok && failure.IsCurrent(a.Modified) && !hasRecovered {
		return failure.Task.Name
	}
	names := s.TaskNames(a)
	if len(names) == 0 {
		return ""
	}
	group, _ := s.SpecOf(a)
	return slices.MaxFunc(names, func(x, y string) int {
		return taskRelevance(a, group, x) - taskRelevance(a, group, y)
	})
}

// taskRelevance scores a task. Each criterion outweighs all those after it.
func taskRelevance(a *Alloc, group *Group, name string) int {
	task, _ := a.Task(name)
	spec, _ := group.Task(name)
	criteria := []bool{task.HasStarted(), spec.Leader, spec.Role == RoleMain, task.State == TaskRunning}
	score := 0
	for _, isMet := range criteria {
		score *= 2
		if isMet {
			score++
		}
	}
	return score
}
