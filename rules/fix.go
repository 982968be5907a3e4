package rules

import (
	"cmp"
	"fmt"
	"strconv"

	"drover/cluster"
	"drover/human"
)

// Fix is what to do about a finding. Where nothing is safe to do, it says what
// to look at, and its Remedy is zero.
type Fix struct {
	Summary string `json:"summary"`
	// Command is the equivalent nomad command, quoted for a shell. It is empty
	// where no command helps.
	Command string `json:"command"`
	// DroverCommand, if set, does the same with a plan, a question and a verified outcome.
	// Command stays one that asks nothing, since scripts run it.
	DroverCommand string `json:"drover_command,omitempty"`
	// LosesWork means that it ends a process early or erases a record.
	LosesWork bool   `json:"loses_work"`
	Remedy    Remedy `json:"-"`

	// logOf is set if the command reads a task's log. See quoteLogLines.
	logOf allocTask
}

// BestCommand is the command to show to a person.
func (f Fix) BestCommand() string { return cmp.Or(f.DroverCommand, f.Command) }

// allocTask names a task of an allocation.
type allocTask struct{ allocID, task string }

// RemedyKind is a change that drover can make.
type RemedyKind uint8

// The remedies, each with the fields of Remedy that it sets.
const (
	NoRemedy            RemedyKind = iota
	MakeEligible                   // NodeID
	KillAlloc                      // AllocID, Job: it is already meant to stop
	StopDuplicate                  // AllocID, Job, KeepAllocID: both are desired run
	ResendDrainDeadline            // NodeID: a new deadline makes the drainer look at the node again
	EvaluateJob                    // Job
	ForceReschedule                // Job
	PromoteDeployment              // DeploymentID, Job
	ResumeDeployment               // DeploymentID, Job
	FailDeployment                 // DeploymentID, Job
	RevertJob                      // Job, Version, FromVersion
	ResumeBroker                   // none
	DeleteRegistration             // ServiceName, ServiceID, AllocID, Job
	StopChildJob                   // Job: the child of a periodic job
	PurgeNode                      // NodeID
	SystemGC                       // none
	MakeIneligible                 // NodeID
	ReplaceAlloc                   // AllocID, Job: stop it, and wait for its replacement
)

// Remedy is a change and its target. IDs are full ones.
type Remedy struct {
	Kind                   RemedyKind
	Job                    cluster.JobKey // also gives the namespace of the other targets
	NodeID                 string
	AllocID, KeepAllocID   string
	DeploymentID           string
	ServiceName, ServiceID string
	Version, FromVersion   uint64 // revert to Version, provided the job is still at FromVersion
}

func allocStatusFix(a *cluster.Alloc, summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("alloc status", a.Namespace, a.ID)}
}

func jobStatusFix(key cluster.JobKey, summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("job status", key.Namespace, key.ID)}
}

func nodeStatusFix(nodeID, summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("node status -verbose", "", nodeID)}
}

// readLogsFix names stderr. Where the logs have been read, quoteLogLines corrects that.
func readLogsFix(a *cluster.Alloc, task, summary string) Fix {
	return Fix{
		Summary: summary,
		Command: LogsCommand(a.Namespace, a.ID, task, cluster.Stderr),
		logOf:   allocTask{allocID: a.ID, task: task},
	}
}

// LogsCommand prints one of a task's logs.
func LogsCommand(namespace, allocID, task string, stream cluster.LogStream) string {
	// Without a flag, every version of the nomad command prints stdout. 1.4 has no -stdout.
	verb := "alloc logs"
	if stream == cluster.Stderr {
		verb += " -stderr"
	}
	return NomadCommand(verb, namespace, allocID, task)
}

func forceRescheduleFix(key cluster.JobKey, summary string) Fix {
	return Fix{
		Summary: summary,
		Command: NomadCommand("job eval -force-reschedule", key.Namespace, key.ID),
		Remedy:  Remedy{Kind: ForceReschedule, Job: key},
	}
}

func cancelDrainFix(node *cluster.Node, summary string) Fix {
	return Fix{Summary: summary, Command: NomadCommand("node drain -disable", "", node.ID)}
}

func makeEligibleFix(node *cluster.Node) Fix {
	summary := "make " + node.Name + " eligible"
	// Whoever drained it may be about to switch it off.
	if drain, _ := DrainRecordOf(node, ""); drain.Message != "" && drain.KeepsClosed {
		summary += fmt.Sprintf(", if %s is done with %q", cmp.Or(drain.By, "whoever drained it"), human.Truncate(drain.Message, 60))
	}
	return Fix{
		Summary: summary,
		Command: NomadCommand("node eligibility -enable", "", node.ID),
		Remedy:  Remedy{Kind: MakeEligible, NodeID: node.ID},
	}
}

func evaluateJobFix(key cluster.JobKey, summary string) Fix {
	return Fix{
		Summary: summary,
		Command: NomadCommand("job eval", key.Namespace, key.ID),
		Remedy:  Remedy{Kind: EvaluateJob, Job: key},
	}
}

func revertJobFix(job *cluster.Job, to uint64) Fix {
	version := strconv.FormatUint(to, 10)
	return Fix{
		Summary:       "revert " + job.Key().String() + " to version " + version,
		Command:       NomadCommand("job revert", job.Namespace, job.ID, version),
		DroverCommand: DroverCommand("revert", job.Key(), version),
		Remedy:        Remedy{Kind: RevertJob, Job: job.Key(), Version: to, FromVersion: job.Spec.Version},
	}
}

// deploymentFix runs nomad deployment VERB.
func deploymentFix(kind RemedyKind, verb string, deployment *cluster.Deployment) Fix {
	return Fix{
		Summary: verb + " the deployment",
		Command: NomadCommand("deployment "+verb, deployment.Namespace, deployment.ID),
		Remedy:  Remedy{Kind: kind, Job: deployment.JobKey(), DeploymentID: deployment.ID},
	}
}

// killAllocFix ends an allocation that is already meant to stop. A SIGKILL does
// not end a shutdown_delay, and must name its task.
func killAllocFix(a *cluster.Alloc, stop Stop, summary string) Fix {
	if stop.Phase == StopPulling {
		return awaitPullFix(a)
	}
	fix := Fix{Summary: summary, LosesWork: true, Remedy: Remedy{Kind: KillAlloc, Job: a.JobKey(), AllocID: a.ID}}
	if stop.Phase == StopSignalled || stop.Phase == StopPoststop {
		fix.Command = NomadCommand("alloc signal -s SIGKILL", a.Namespace, a.ID, stop.Task)
	} else {
		fix.Command = SkipShutdownDelayCommand(a)
	}
	return fix
}

func waitOrKillFix(a *cluster.Alloc, stop Stop) Fix {
	return killAllocFix(a, stop, "wait, or kill "+a.QualifiedName()+" now")
}
