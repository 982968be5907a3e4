package actions

import (
	"net/url"
	"os"
	"path/filepath"

	"drover/cluster"
)

// A roll has a folder beside the audit log. It holds what the command wrote for each
// node, and a file that marks the roll's end.

func (e *Executor) rollPath(rollID, name string) string {
	return filepath.Join(filepath.Dir(e.opts.AuditPath), "rolls", "roll-"+url.PathEscape(rollID), name)
}

func (e *Executor) openRollFile(rollID, name string) (*os.File, error) {
	path := e.rollPath(rollID, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
}

const rollFinishedFile = "finished"

// ownerState is what this machine knows of the drover that wrote a roll's latest record.
type ownerState int

const (
	ownerIsElsewhere ownerState = iota
	ownerIsThisProcess
	ownerRuns
	ownerHasEnded
)

// rollFacts are what this machine knows of an earlier roll.
type rollFacts struct {
	owner      ownerState
	isFinished bool
}

func (e *Executor) readRollFacts(record *cluster.RollRecord) rollFacts {
	_, err := os.Stat(e.rollPath(record.ID, rollFinishedFile))
	facts := rollFacts{isFinished: err == nil}
	switch {
	case record.Owner.Host != hostName():
		facts.owner = ownerIsElsewhere
	case record.Owner.PID == os.Getpid():
		facts.owner = ownerIsThisProcess
	case isProcessRunning(record.Owner.PID):
		facts.owner = ownerRuns
	default:
		facts.owner = ownerHasEnded
	}
	return facts
}

func hostName() string {
	name, err := os.Hostname()
	if err != nil {
		return "an unknown machine"
	}
	return name
}
