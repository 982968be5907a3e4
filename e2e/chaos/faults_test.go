package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// fault is something that goes wrong. Each ends by itself within seconds, so that
// drover has no reason to wait for ever.
type fault struct {
	name string
	// weight makes it that many times as likely as a fault without one.
	weight int
	// fits, if set, tells the actions that it can bear on.
	fits func(*action) bool
	// sparesCluster marks a fault that only drover notices.
	sparesCluster bool
	// strike returns errNoTarget if there is nothing to strike.
	strike func(*run, dice) error
}

var errNoTarget = errors.New("there is nothing to strike")

var faults = []*fault{
	{name: "a copy crashes", strike: crashCopy},
	{name: "a copy fails for good", weight: 2, strike: breakCopy},
	{name: "a copy turns sick", weight: 3, strike: sickenCopy},
	{name: "all copies but one turn sick", weight: 5, fits: stopsCopiesOfWeb, strike: sickenAllButOne},
	{name: "new copies are sick", strike: sickenNewCopies},
	{name: "a job is updated", strike: updateJob},
	{name: "a job is purged", weight: 2, strike: purgeJob},
	{name: "new work arrives", fits: emptiesNodes, strike: submitNewcomer},
	{name: "a node is reopened", weight: 3, fits: emptiesNodes, strike: reopenNode},
	{name: "somebody drains c2", strike: drainSecondNode},
	{name: "a client is killed", strike: disableClient(killAgent)},
	{name: "a client is frozen", strike: disableClient((*sandbox.Agent).Freeze)},
	{name: "the leader is killed", strike: disableLeader(killAgent)},
	{name: "the leader is frozen", strike: disableLeader((*sandbox.Agent).Freeze)},
	{name: "the proxy answers 404", sparesCluster: true, strike: startLie(answerNotFound)},
	{name: "the proxy gives empty answers", sparesCluster: true, strike: startLie(answerEmpty)},
	{name: "the proxy gives stale answers", sparesCluster: true, strike: startLie(answerFromCache)},
	{name: "the proxy drops a write or its reply", fits: changesSomething, sparesCluster: true, strike: dropNextWrite},
	{name: "drover is killed", sparesCluster: true, strike: killDrover},
}

// How long faults last.
const (
	briefly = 3 * time.Second
	// aWhile outlasts a step.
	aWhile = 6 * time.Second
	// long outlasts most runs, and the heartbeats of serverHCL.
	long = 10 * time.Second
)

// pickCopy chooses a process of a service, or of batch work if that is all there is.
func (r *run) pickCopy(d dice) (copyState, error) {
	copies := r.observe().where(func(c copyState) bool { return c.hasPort || c.job == r.jobID(report) })
	if len(copies) == 0 {
		return copyState{}, errNoTarget
	}
	chosen := pick(d, "copy", copies...)
	r.notef("  it is %v", chosen)
	return chosen, nil
}

func killProcess(pid int) error {
	process, err := os.FindProcess(pid)
	if err == nil {
		err = process.Kill()
	}
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	return err
}

func (r *run) flagPath(name string) string { return filepath.Join(r.c.SharedDir, name) }

// raiseFlag makes a file that the tasks look for, and removes it later.
func (r *run) raiseFlag(name string, lasts time.Duration) error {
	r.undoAfter(lasts, name+" is removed", func() error { return os.RemoveAll(r.flagPath(name)) })
	return os.WriteFile(r.flagPath(name), nil, 0o600)
}

func crashCopy(r *run, d dice) error {
	victim, err := r.pickCopy(d)
	if err != nil {
		return err
	}
	return killProcess(victim.pid)
}

func breakCopy(r *run, d dice) error {
	victim, err := r.pickCopy(d)
	if err != nil {
		return err
	}
	return errors.Join(r.raiseFlag(brokenFlag+victim.alloc, aWhile), killProcess(victim.pid))
}

func sickenCopy(r *run, d dice) error {
	victim, err := r.pickCopy(d)
	if err != nil {
		return err
	}
	return r.raiseFlag(sickFlag+victim.alloc, long)
}

// sickenAllButOne spares the first copy of web or its last, one of which drover
// is likely to stop next.
func sickenAllButOne(r *run, d dice) error {
	copies := r.observe().where(func(c copyState) bool { return c.job == r.jobID(web) })
	if len(copies) == 0 {
		return errNoTarget
	}
	spared := copies[0]
	if r.moment.writes > 0 && pick(d, "last", true, true, false) {
		spared = copies[len(copies)-1]
	}
	r.notef("  it spares %v", spared)
	var err error
	for _, c := range copies {
		if c.alloc != spared.alloc {
			err = errors.Join(err, r.raiseFlag(sickFlag+c.alloc, long))
		}
	}
	return err
}

func sickenNewCopies(r *run, _ dice) error {
	return r.raiseFlag(sickNewFlag+r.jobID(r.action.jobs[0]), aWhile)
}

func updateJob(r *run, _ dice) error {
	spec := r.action.jobs[0]
	if r.readRecords().isPurged[r.jobID(spec)] {
		return errNoTarget
	}
	spec.version = othersVersion
	r.record(func(known *records) { known.isUpdated[r.jobID(spec)] = true })
	return r.change(func(ctx context.Context) error { return r.c.Cluster.Submit(ctx, r.job(spec)) })
}

func submitNewcomer(r *run, _ dice) error {
	return r.change(func(ctx context.Context) error { return r.c.Cluster.Submit(ctx, r.job(newcomer)) })
}

func purgeJob(r *run, d dice) error {
	job := r.jobID(pick(d, "job", r.action.jobs...))
	r.notef("  it is %s", job)
	return r.purge(job)
}

func (r *run) purge(job string) error {
	r.record(func(known *records) { known.isPurged[job] = true })
	return r.change(func(ctx context.Context) error {
		_, _, err := r.c.LiveAPI().Jobs().Deregister(job, true, sandbox.WriteOptions(ctx, ""))
		return err
	})
}

func (r *run) drain(node string, deadline time.Duration) error {
	r.record(func(known *records) { known.isClosed[node] = true })
	return r.change(func(ctx context.Context) error { return r.c.Cluster.Drain(ctx, node, deadline) })
}

func drainSecondNode(r *run, _ dice) error {
	r.wasSecondNodeDrained = true
	return r.drain("c2", *inAnHour)
}

func (r *run) reopen(node string) error {
	err := r.change(func(ctx context.Context) error { return r.c.Cluster.CancelDrain(ctx, node) })
	r.record(func(known *records) { known.isClosed[node] = false })
	return err
}

func reopenNode(r *run, _ dice) error {
	node := r.action.nodes[0]
	if !r.readRecords().isClosed[node] {
		return errNoTarget
	}
	err := r.reopen(node)
	if deadline := r.action.drain; deadline != nil {
		r.undoAfter(briefly, node+" is drained again", func() error { return r.drain(node, *deadline) })
	}
	return err
}

// change repeats a call until a leader has taken it.
func (r *run) change(call func(context.Context) error) error {
	return sandbox.Await(r.c.Context(), "Nomad to take a change", func() (bool, error) {
		ctx, cancel := context.WithTimeout(context.Background(), briefly)
		defer cancel()
		err := call(ctx)
		return err == nil, err
	})
}

func killAgent(a *sandbox.Agent) error { return a.Kill(context.Background()) }

func disableClient(how func(*sandbox.Agent) error) func(*run, dice) error {
	return func(r *run, d dice) error {
		// The third client often runs nothing.
		client := r.c.Clients[pick(d, "client", 0, 0, 1, 1, 2)]
		return r.disable(client, how, pick(d, "lasts", briefly, briefly, long))
	}
}

func disableLeader(how func(*sandbox.Agent) error) func(*run, dice) error {
	return func(r *run, d dice) error {
		leader, err := r.c.Cluster.Leader(r.c.Context())
		if err != nil {
			return err
		}
		return r.disable(leader, how, pick(d, "lasts", briefly, aWhile))
	}
}

// disable kills or freezes an agent, and brings it back later.
func (r *run) disable(agent *sandbox.Agent, how func(*sandbox.Agent) error, lasts time.Duration) error {
	r.record(func(*records) {
		r.wasDisabled[agent.Name] = true
		r.isClusterHarmed = true
	})
	return r.takeOut(agent, how, lasts)
}

// takeOut is disable for an absence that is no fault.
func (r *run) takeOut(agent *sandbox.Agent, how func(*sandbox.Agent) error, lasts time.Duration) error {
	if r.readRecords().isDisabled[agent.Name] {
		return errNoTarget
	}
	r.notef("  %s is out for %v", agent.Name, lasts)
	r.record(func(known *records) { known.isDisabled[agent.Name] = true })
	err := how(agent)
	r.undoAfter(lasts, agent.Name+" is back", func() error {
		defer r.record(func(known *records) { known.isDisabled[agent.Name] = false })
		if agent.PID() != 0 {
			return agent.Thaw()
		}
		return agent.Restart(r.c.Context())
	})
	return err
}

func killDrover(r *run, _ dice) error {
	a := r.currentAttempt()
	if a == nil {
		return errNoTarget
	}
	<-a.hasStarted
	a.wasKilled.Store(true)
	return killProcess(a.process.PID())
}

// repair leaves the cluster without jobs, and every node ready and open.
func (r *run) repair() {
	r.endFaults()
	for _, spec := range append(slices.Clone(r.action.jobs), newcomer) {
		r.must(r.purge(r.jobID(spec)))
	}
	for _, client := range r.c.Clients {
		r.c.AwaitNode(client.Name, "to be ready", func(n *api.Node) bool { return n.Status == api.NodeStatusReady })
		r.must(r.reopen(client.Name))
	}
	r.must(sandbox.Await(r.c.Context(), "the tasks and allocations to go", r.collectLeftovers))
}

func (r *run) collectLeftovers() (areGone bool, err error) {
	processes := r.readProcesses()
	for _, left := range processes {
		r.must(killProcess(left.pid))
	}
	allocs, _, err := r.c.API.Allocations().List(sandbox.QueryOptions(r.c.Context(), ""))
	if err != nil {
		return false, err
	}
	// Before Nomad 1.9 a purge leaves the allocations.
	if len(allocs) > 0 {
		return false, errors.Join(fmt.Errorf("left: %v", sandbox.Allocs(allocs)), r.c.API.System().GarbageCollect())
	}
	return len(processes) == 0, nil
}
