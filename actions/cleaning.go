package actions

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

// deleteService makes the second of two reads. Nomad deletes any registration
// that it is asked to, and a live one does not come back.
func (s *step) deleteService(ctx context.Context) error {
	if err := clock.Sleep(ctx, time.Until(s.run.started.Add(s.timing.recheck))); err != nil {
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
			defer crash.Guard()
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
