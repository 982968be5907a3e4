package actions

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/cluster"
	"drover/nomad"
)

// deleteService makes the second of two reads. Nomad deletes any registration
// that it is asked to, and a live one does not come back.
func (s *step) deleteService(ctx context.Context) error {
	if err := sleep(ctx, time.Until(s.run.started.Add(s.timing.recheck))); err != nil {
		return err
	}
	path := "/v1/service/" + url.PathEscape(s.Target.Name)
	absent := func(ctx context.Context) (bool, error) {
		var registrations []struct{ ID string }
		err := s.client.Get(ctx, path, nomad.InNamespace(s.Target.Namespace), &registrations)
		return err == nil && !slices.Contains(registrations, struct{ ID string }{s.Target.ID}), err
	}
	err := s.check(ctx, func(ctx context.Context) error {
		if done, err := absent(ctx); err != nil {
			return err
		} else if done {
			return skipped("it was gone already")
		}
		a, err := s.client.Alloc(ctx, s.Args.Alloc)
		if nomad.IsNotFound(err) {
			return nil
		}
		if err == nil && !a.Gone() {
			return changed("its allocation is %s", a.Client)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{method: http.MethodDelete, path: path + "/" + url.PathEscape(s.Target.ID), moot: says("not found"), took: absent})
}

// directoryGone asks an allocation's node. It needs read-fs.
func directoryGone(ctx context.Context, client *nomad.Client, t Target) (bool, error) {
	query := nomad.InNamespace(t.Namespace)
	query.Set("path", "/")
	err := client.Get(ctx, "/v1/client/fs/stat/"+t.ID, query, nil)
	if says("no such file", "cannot find the", "unknown allocation", "not found on client")(err) {
		return true, nil
	}
	return false, err
}

// findCollected notes the directories that nodes have removed already, since the
// servers list their allocations all the same. What it cannot learn in time
// stays in the plan, and is skipped when its turn comes.
func findCollected(ctx context.Context, client *nomad.Client, allocs []*cluster.Alloc, f *facts) {
	ctx, cancel := context.WithTimeout(ctx, defaultTiming.look)
	defer cancel()
	var reads errgroup.Group
	reads.SetLimit(2 * readsAtOnce)
	for _, a := range allocs {
		if ctx.Err() != nil || f.permissions.Namespace(a.Namespace, "read-fs") == cluster.No {
			continue
		}
		reads.Go(func() error {
			removed, _ := directoryGone(ctx, client, Target(a.Subject()))
			f.note(func() { f.collected[a.ID] = removed })
			return nil
		})
	}
	_ = reads.Wait() // none fails
}

func (s *step) collectAlloc(ctx context.Context) error {
	canLook := true
	err := s.check(ctx, func(ctx context.Context) error {
		a, err := s.client.Alloc(ctx, s.Target.ID)
		switch {
		case nomad.IsNotFound(err):
			return skipped("Nomad has collected it already")
		case err != nil:
			return err
		case !a.Gone():
			return changed("it is %s", a.Client)
		}
		removed, err := directoryGone(ctx, s.client, s.Target)
		if canLook = err == nil; removed {
			return skipped("it was gone already")
		}
		return nil
	})
	if err != nil {
		return err
	}
	c := call{method: http.MethodGet, path: "/v1/client/allocation/" + s.Target.ID + "/gc"}
	if canLook {
		c.took = func(ctx context.Context) (bool, error) { return directoryGone(ctx, s.client, s.Target) }
	} else {
		// The node answers once it has removed the directory, and has only this
		// one refusal for an allocation that has ended.
		c.moot = says("not eligible for gc", "unknown allocation")
	}
	return s.send(ctx, c)
}

// tally is the part of a job's summary that its allocations can confirm. The
// other counters rightly outlive what has been collected.
type tally struct{ Running, Starting int }

type jobSummary struct {
	Summary     map[string]tally
	ModifyIndex uint64
}

// driftOf says how a summary differs from the job's allocations.
func driftOf(summary jobSummary, job *cluster.Job, allocs []*cluster.Alloc) string {
	for _, group := range slices.Sorted(maps.Keys(summary.Summary)) {
		var counted tally
		for _, a := range allocs {
			if a.Group != group || a.CreateIndex < job.CreateIndex {
				continue
			}
			if a.Client == cluster.ClientRunning {
				counted.Running++
			} else if a.Client == cluster.ClientPending {
				counted.Starting++
			}
		}
		if said := summary.Summary[group]; said != counted {
			return fmt.Sprintf("the summary of group %s says %d running and %d starting, but there are %d and %d",
				group, said.Running, said.Starting, counted.Running, counted.Starting)
		}
	}
	return ""
}

// readDrift compares a summary with allocations read while it stood still.
func readDrift(ctx context.Context, client *nomad.Client, key cluster.JobKey) (string, error) {
	var before, after jobSummary
	read := func(into *jobSummary) error {
		return client.Get(ctx, nomad.JobPath(key.ID)+"/summary", nomad.InNamespace(key.Namespace), into)
	}
	job, err := client.Job(ctx, key)
	if err == nil {
		err = read(&before)
	}
	var allocs []*cluster.Alloc
	if err == nil {
		allocs, err = client.JobAllocs(ctx, key)
	}
	if err == nil {
		err = read(&after)
	}
	if nomad.IsNotFound(err) {
		return "", nil
	}
	if err != nil || before.ModifyIndex != after.ModifyIndex {
		return "", err
	}
	return driftOf(after, job, allocs), nil
}

// findDrift screens all summaries against the snapshot with one list, and reads
// only the suspects properly.
func findDrift(ctx context.Context, client *nomad.Client, snap *cluster.Snapshot, jobs []cluster.JobKey, f *facts) error {
	var listed []struct {
		ID, Namespace string
		JobSummary    jobSummary
	}
	if err := client.Get(ctx, "/v1/jobs", nomad.InNamespace("*"), &listed); err != nil {
		return fmt.Errorf("list the job summaries: %w", err)
	}
	summaries := map[cluster.JobKey]jobSummary{}
	for _, j := range listed {
		summaries[cluster.JobKey{Namespace: j.Namespace, ID: j.ID}] = j.JobSummary
	}
	for _, key := range jobs {
		if driftOf(summaries[key], snap.Job(key), snap.JobAllocs(key)) == "" {
			continue
		}
		drift, err := readDrift(ctx, client, key)
		if err != nil {
			return fmt.Errorf("read the summary of %s: %w", key, err)
		}
		f.note(func() { f.drift[key] = drift })
	}
	return nil
}

func (s *step) reconcile(ctx context.Context) error {
	corrected := func(ctx context.Context) (bool, error) {
		for _, job := range s.Args.Jobs {
			if drift, err := readDrift(ctx, s.client, cluster.JobKey{Namespace: job.Namespace, ID: job.ID}); err != nil || drift != "" {
				return false, err
			}
		}
		return true, nil
	}
	err := s.check(ctx, func(ctx context.Context) error {
		done, err := corrected(ctx)
		if done {
			return skipped("the summaries are right by now")
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{method: http.MethodPut, path: "/v1/system/reconcile/summaries", took: corrected})
}

// missing turns a read's 404 into the yes of a probe.
func missing(err error) (bool, error) {
	if nomad.IsNotFound(err) {
		return true, nil
	}
	return false, err
}

func (s *step) purgeJob(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		job, err := s.sameJob(ctx)
		if nomad.IsNotFound(err) {
			return skipped("it was gone already")
		} else if err != nil {
			return err
		}
		fresh := newReading(s.client)
		if err := fresh.jobAllocs(ctx, s.job()); err != nil {
			return err
		}
		if why := unpurgeable(fresh.Snapshot(), job); why != "" {
			return changed("%s", why)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodDelete, path: nomad.JobPath(s.Target.ID), query: url.Values{"purge": {"true"}},
		took: func(ctx context.Context) (bool, error) {
			_, err := s.client.Job(ctx, s.job())
			return missing(err)
		},
	})
}

func (s *step) purgeNode(ctx context.Context) error {
	err := s.check(ctx, func(ctx context.Context) error {
		snap, err := s.readNode(ctx)
		if nomad.IsNotFound(err) {
			return skipped("it was gone already")
		} else if err != nil {
			return err
		}
		if why := nodeInUse(snap, snap.Node(s.Target.ID)); why != "" {
			return changed("%s", why)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.send(ctx, call{
		method: http.MethodPut, path: "/v1/node/" + s.Target.ID + "/purge", moot: says("node not found"),
		took: func(ctx context.Context) (bool, error) {
			_, err := s.client.Node(ctx, s.Target.ID)
			return missing(err)
		},
	})
}

// systemGC proves that the collector has run by something that it must take:
// the call itself only queues it.
func (s *step) systemGC(ctx context.Context) error {
	var witnesses []probe
	err := s.check(ctx, func(ctx context.Context) (err error) {
		fresh := newReading(s.client)
		if fresh.Access, err = s.client.Access(ctx); err != nil {
			return err
		}
		if _, err := s.client.Nodes(ctx, fresh.PutNode); err != nil {
			return err
		}
		if _, err := s.client.Jobs(ctx, fresh.PutJob); err != nil {
			return err
		}
		if _, err := s.client.Allocs(ctx, false, fresh.PutAlloc); err != nil {
			return err
		}
		snap := fresh.Snapshot()
		if why := uncollectable(snap, func(string) bool { return false }); why != "" {
			return changed("%s", why)
		}
		witnesses = s.doomed(snap)
		return nil
	})
	if err != nil {
		return err
	}
	c := call{method: http.MethodPut, path: "/v1/system/gc"}
	if len(witnesses) > 0 {
		c.took = func(ctx context.Context) (bool, error) {
			for _, went := range witnesses {
				if ok, err := went(ctx); ok || err != nil {
					return ok, err
				}
			}
			return false, nil
		}
	}
	if err = s.send(ctx, c); err == nil && len(witnesses) > 0 {
		s.say("finished objects are going; Nomad carries on in the background")
	} else if err == nil {
		s.say("Nomad collects in the background; there was no stopped job or replaced allocation to see it by")
	}
	return err
}

// doomed probes a few of the things that a forced collection removes.
func (s *step) doomed(snap *cluster.Snapshot) []probe {
	const enough = 5
	var witnesses []probe
	for _, job := range snap.Jobs() {
		if job.Stop && job.Status == cluster.JobDead && !job.Parent() && unpurgeable(snap, job) == "" && len(witnesses) < enough {
			witnesses = append(witnesses, func(ctx context.Context) (bool, error) {
				_, err := s.client.Job(ctx, job.Key())
				return missing(err)
			})
		}
	}
	for a := range snap.Allocs() {
		if a.Ended() && a.MeantToStop() && a.JobType == cluster.ServiceJob && len(witnesses) < 2*enough {
			witnesses = append(witnesses, func(ctx context.Context) (bool, error) {
				_, err := s.client.Alloc(ctx, a.ID)
				return missing(err)
			})
		}
	}
	return witnesses
}
