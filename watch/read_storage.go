package watch

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/nomad"
)

const (
	// Storage is read this often while work waits for a volume or the last read
	// failed, and otherwise at the longer interval.
	storageBusyInterval = 5 * time.Second
	storageIdleInterval = time.Minute
	// storageReadTimeout bounds all the reads of one round.
	storageReadTimeout = 4 * time.Second
)

// storageNeeds is what the jobs of one snapshot make worth reading.
type storageNeeds struct {
	// csiVolumes are those that jobs use, with true where work waits for one.
	csiVolumes map[cluster.VolumeKey]bool
	// stickyJobs have a sticky host volume, and cannot be placed.
	stickyJobs     []cluster.JobKey
	hasWaitingWork bool
}

// pollStorage reads CSI volumes and sticky claims, of which Nomad sends no events
// that every version and token gets. It makes no request while no job uses either.
func (s *session) pollStorage(report uncheckedReporter) {
	var needs storageNeeds
	var seenRevision uint64
	var dueAt time.Time
	for {
		snap := s.Latest()
		if snap.Revision != seenRevision {
			seenRevision = snap.Revision
			previous := needs
			needs = storageNeedsOf(snap)
			if !maps.Equal(needs.csiVolumes, previous.csiVolumes) || !slices.Equal(needs.stickyJobs, previous.stickyJobs) {
				dueAt = time.Time{}
			}
		}
		if time.Now().After(dueAt) {
			unchecked := s.readStorage(snap, needs)
			report(unchecked...)
			dueAt = time.Now().Add(storageIdleInterval)
			if needs.hasWaitingWork || len(unchecked) > 0 {
				dueAt = time.Now().Add(storageBusyInterval)
			}
		}
		if s.readsOnce || clock.Sleep(s.ctx, time.Second) != nil {
			return
		}
	}
}

func storageNeedsOf(snap *cluster.Snapshot) storageNeeds {
	needs := storageNeeds{csiVolumes: map[cluster.VolumeKey]bool{}}
	for _, job := range snap.Jobs() {
		if job.Spec == nil || job.Stop || job.IsParent() || isJobFinished(job) {
			continue
		}
		for _, group := range job.Spec.Groups {
			if slices.ContainsFunc(group.Volumes, hasClaims) {
				needs.addGroup(snap, job.Key(), group)
			}
		}
	}
	return needs
}

func hasClaims(v cluster.Volume) bool { return v.Type == cluster.VolumeTypeCSI || v.Sticky }

func (n *storageNeeds) addGroup(snap *cluster.Snapshot, job cluster.JobKey, group *cluster.Group) {
	isWaiting := isGroupWaiting(snap, job, group)
	n.hasWaitingWork = n.hasWaitingWork || isWaiting
	hasFailed := func(e *cluster.Eval) bool {
		_, failed := e.FailureOf(group.Name)
		return failed
	}
	for _, volume := range group.Volumes {
		if volume.Sticky && isWaiting && slices.ContainsFunc(snap.JobEvals(job), hasFailed) && !slices.Contains(n.stickyJobs, job) {
			n.stickyJobs = append(n.stickyJobs, job)
		}
		if volume.Type != cluster.VolumeTypeCSI {
			continue
		}
		for index := range group.Count {
			key := cluster.VolumeKey{Namespace: job.Namespace, ID: volume.SourceFor(index)}
			n.csiVolumes[key] = n.csiVolumes[key] || isWaiting
		}
	}
}

// isGroupWaiting reports whether a copy of a group has yet to be placed or to start.
func isGroupWaiting(snap *cluster.Snapshot, job cluster.JobKey, group *cluster.Group) bool {
	started := 0
	for _, a := range snap.JobAllocs(job) {
		if a.Group != group.Name || a.IsMeantToStop() {
			continue
		}
		if a.ClientStatus == cluster.ClientPending && !a.IsLive() {
			return true
		}
		if a.IsLive() || a.ClientStatus == cluster.ClientComplete {
			started++
		}
	}
	isBlocked := func(e *cluster.Eval) bool { return e.Status == cluster.EvalBlocked }
	return started < group.Count || slices.ContainsFunc(snap.JobEvals(job), isBlocked)
}

// readStorage makes one round of reads. What fails keeps its last value.
func (s *session) readStorage(snap *cluster.Snapshot, needs storageNeeds) []cluster.Unchecked {
	ctx, cancel := context.WithTimeout(s.ctx, storageReadTimeout)
	defer cancel()
	var unchecked []cluster.Unchecked
	if err := s.readCSIVolumes(ctx, snap, needs.csiVolumes); err != nil {
		unchecked = append(unchecked, uncheckedStorage(cluster.UncheckedCSIVolumes, "csi-read-volume", err))
	}
	if err := s.readStickyClaims(ctx, snap, needs.stickyJobs); err != nil {
		unchecked = append(unchecked, uncheckedStorage(cluster.UncheckedStickyClaims, "host-volume-read", err))
	}
	s.readDynamicVolumes(ctx, snap)
	return unchecked
}

func uncheckedStorage(what, capability string, err error) cluster.Unchecked {
	if nomad.IsDenied(err) {
		return cluster.Unchecked{What: what, Why: "the token lacks " + capability, Cure: "grant " + capability + " in the job's namespace"}
	}
	return cluster.Unchecked{What: what, Why: err.Error(), Cure: "see whether nomad volume status answers"}
}

func (s *session) readCSIVolumes(ctx context.Context, snap *cluster.Snapshot, used map[cluster.VolumeKey]bool) error {
	var listed []*cluster.CSIVolume
	var err error
	if len(used) > 0 {
		listed, err = s.client.CSIVolumes(ctx)
		if err != nil {
			return err
		}
	}
	volumes := map[cluster.VolumeKey]*cluster.CSIVolume{}
	for _, volume := range listed {
		key := volume.Key()
		isAwaited, isUsed := used[key]
		if !isUsed {
			continue
		}
		volumes[key] = volume
		known := cluster.CSIVolumeTable.Get(snap, key)
		if known != nil && known.HasClaims && known.ModifyIndex == volume.ModifyIndex {
			volumes[key] = known
		} else if isAwaited {
			detailed, readErr := s.client.CSIVolume(ctx, key)
			if readErr != nil {
				err = readErr
				continue
			}
			volumes[key] = detailed
		}
	}
	s.post(func() { replaceRecords(s.store, cluster.CSIVolumeTable, volumes) })
	return err
}

func (s *session) readStickyClaims(ctx context.Context, snap *cluster.Snapshot, jobs []cluster.JobKey) error {
	var err error
	claimsByJob := map[cluster.JobKey]*cluster.StickyClaims{}
	for _, job := range jobs {
		claims, readErr := s.client.StickyClaims(ctx, job)
		if readErr != nil {
			err = readErr
			claims = cluster.StickyClaimsTable.Get(snap, job)
		}
		if claims != nil {
			claimsByJob[job] = claims
		}
	}
	s.post(func() { replaceRecords(s.store, cluster.StickyClaimsTable, claimsByJob) })
	return err
}

// replaceRecords makes a table hold the given records, and writes only those that differ.
func replaceRecords[K comparable, R any](s *store, table *cluster.Table[K, R], records map[K]*R) {
	for old := range table.All(s.lastSnapshot) {
		if records[table.Key(old)] == nil {
			table.Remove(s.Builder, table.Key(old))
		}
	}
	for key, record := range records {
		if !reflect.DeepEqual(table.Current(s.Builder, key), record) {
			table.Put(s.Builder, record)
		}
	}
}
