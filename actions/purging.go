package actions

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"drover/cluster"
	"drover/nomad"
)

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
		if err := errors.Join(fresh.job(ctx, s.job()), fresh.jobAllocs(ctx, s.job())); err != nil {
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
