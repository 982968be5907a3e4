package rules

import "drover/cluster"

// endedByItself reports whether all the tasks of a copy have finished though it is meant
// to run. Nomad counts that as no failure, so it reschedules nothing.
func endedByItself(a *cluster.Alloc) bool {
	return a.ClientStatus == cluster.ClientComplete && !a.IsMeantToStop() && !a.JobType.IsBatch()
}

// adviseOnEndedCopy covers a copy that ended because its leader was meant to run once.
func (d *diagnosis) adviseOnEndedCopy(a *cluster.Alloc) settingAdvice {
	spec, _ := d.snap.SpecOf(a)
	if spec == nil || !endedByItself(a) {
		return settingAdvice{}
	}
	for _, task := range spec.Tasks {
		if task.Leader && task.Role.IsOneShot() {
			return settingAdvice{
				summary: "its leader " + task.Name + " finished",
				cause:   "task " + task.Name + " is a " + task.Role.String() + " task with leader = true, so Nomad stops the others when it finishes",
				change:  "remove leader = true from task " + task.Name,
			}
		}
	}
	return settingAdvice{}
}

// adviseOnPoststartFailure says why main tasks that did not fail have stopped.
func adviseOnPoststartFailure(task cluster.TaskSpec, failure cluster.Failure) settingAdvice {
	if !failure.Task.Failed || task.Role != cluster.RolePoststart && !task.Role.IsSidecar() {
		return settingAdvice{}
	}
	return settingAdvice{cause: task.Name + " is only a " + task.Role.String() + " task, but Nomad stops every task once one has failed for good"}
}
