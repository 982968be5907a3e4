package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/crash"
	"drover/nomad"
)

const (
	// maxEvidence bounds the records in each table of evidence.
	maxEvidence = 32
	// recentTrouble is how long a failure that Nomad has dealt with is still read about.
	recentTrouble = 15 * time.Minute

	// Choosing reads every allocation, so it is done less often as they grow: every 4 s at 30,000.
	minEvidenceInterval      = time.Second
	evidenceIntervalPerAlloc = 100 * time.Microsecond
	// An unchanged snapshot is looked at again after this many intervals, since trouble ages.
	idleEvidenceIntervals = 10
	evidenceReadTimeout   = 2 * time.Second
	evidenceRoundTimeout  = 3 * time.Second
	maxEvidenceReads      = 4 // at once
	evidenceRetryDelay    = 30 * time.Second
	deniedRetryDelay      = 5 * time.Minute
)

// evidenceReader keeps a table filled with records about what is in trouble now.
type evidenceReader[K comparable, R any] struct {
	*session
	table *cluster.Table[K, R]
	// choose lists what is worth reading, the most important first.
	choose func(snap *cluster.Snapshot, now time.Time) []evidenceRequest[K, R]
	// explain words the failure of a request.
	explain func(K, error) cluster.Unchecked
	// overLimit is reported while more is worth reading than maxEvidence.
	overLimit cluster.Unchecked
	// minInterval is the least time between two reads for one key.
	minInterval time.Duration

	attempts map[K]*evidenceAttempt
}

// evidenceRequest is a record that is worth reading.
type evidenceRequest[K comparable, R any] struct {
	key K
	// revision changes when the record should be read again.
	revision uint64
	// queue names those that are read one after another, so that a node that does not
	// answer holds up only its own.
	queue string
	read  func(context.Context) (*R, error)
}

// evidenceAttempt is the latest read for a key.
type evidenceAttempt struct {
	revision uint64
	at       time.Time
	err      error
}

func (r *evidenceReader[K, R]) run(report uncheckedReporter) {
	r.attempts = map[K]*evidenceAttempt{}
	snap := r.Latest()
	reported := r.readRound(snap)
	// A failing check is trouble too, and the first readings come at the same time.
	if awaitsCheckReadings(snap) {
		p, err := r.await(r.ctx, func(p *publication) bool { return !awaitsCheckReadings(p.snapshot) })
		if err != nil {
			return
		}
		snap = p.snapshot
		reported = r.readRound(snap)
	}
	report(reported...)

	lookedAt := time.Now()
	for !r.readsOnce && clock.Sleep(r.ctx, evidenceInterval(snap)) == nil {
		latest := r.Latest()
		if latest.Revision == snap.Revision && time.Since(lookedAt) < idleEvidenceIntervals*evidenceInterval(snap) {
			continue
		}
		snap = latest
		lookedAt = time.Now()
		if unchecked := r.readRound(snap); !slices.Equal(unchecked, reported) {
			reported = unchecked
			report(reported...)
		}
	}
}

func evidenceInterval(snap *cluster.Snapshot) time.Duration {
	return minEvidenceInterval + time.Duration(snap.AllocCount())*evidenceIntervalPerAlloc
}

func awaitsCheckReadings(snap *cluster.Snapshot) bool {
	isPending := func(u cluster.Unchecked) bool { return u.IsPending && u.What == "health checks" }
	hasChecks := func(job *cluster.Job) bool {
		return job.Spec != nil && slices.ContainsFunc(job.Spec.Groups, (*cluster.Group).HasChecks)
	}
	return slices.ContainsFunc(snap.Unchecked, isPending) && slices.ContainsFunc(snap.Jobs(), hasChecks)
}

// readRound brings the table up to date with a snapshot, and returns what is unchecked.
func (r *evidenceReader[K, R]) readRound(snap *cluster.Snapshot) []cluster.Unchecked {
	var unchecked []cluster.Unchecked
	requests := r.choose(snap, snap.ServerTime(time.Now()))
	if len(requests) > maxEvidence {
		requests = requests[:maxEvidence]
		unchecked = append(unchecked, r.overLimit)
	}
	r.forgetAllBut(snap, requests)
	r.readDue(requests)
	for _, request := range requests {
		err := r.attempts[request.key].err
		if err == nil {
			continue
		}
		entry := r.explain(request.key, err)
		if !slices.ContainsFunc(unchecked, func(u cluster.Unchecked) bool { return u.Cure == entry.Cure }) {
			unchecked = append(unchecked, entry)
		}
	}
	return unchecked
}

func (r *evidenceReader[K, R]) forgetAllBut(snap *cluster.Snapshot, requests []evidenceRequest[K, R]) {
	isWanted := func(key K) bool {
		return slices.ContainsFunc(requests, func(request evidenceRequest[K, R]) bool { return request.key == key })
	}
	for key := range r.attempts {
		if !isWanted(key) {
			delete(r.attempts, key)
		}
	}
	for record := range r.table.All(snap) {
		if key := r.table.Key(record); !isWanted(key) {
			r.post(func() { r.table.Remove(r.store.Builder, key) })
		}
	}
}

func (r *evidenceReader[K, R]) isDue(request evidenceRequest[K, R]) bool {
	last := r.attempts[request.key]
	switch {
	case last == nil:
		return true
	case nomad.IsDenied(last.err):
		return time.Since(last.at) >= deniedRetryDelay
	case last.err != nil:
		return time.Since(last.at) >= evidenceRetryDelay
	}
	return last.revision != request.revision && time.Since(last.at) >= r.minInterval
}

func (r *evidenceReader[K, R]) readDue(requests []evidenceRequest[K, R]) {
	queues := map[string][]evidenceRequest[K, R]{}
	for _, request := range requests {
		if r.isDue(request) {
			r.attempts[request.key] = &evidenceAttempt{revision: request.revision, at: time.Now()}
			queues[request.queue] = append(queues[request.queue], request)
		}
	}
	ctx, cancel := context.WithTimeout(r.ctx, evidenceRoundTimeout)
	defer cancel()
	slots := make(chan struct{}, maxEvidenceReads)
	var reading sync.WaitGroup
	for _, queue := range queues {
		reading.Go(func() {
			defer crash.Guard()
			slots <- struct{}{}
			r.readQueue(ctx, queue)
			<-slots
		})
	}
	reading.Wait()
}

// readQueue gives up the rest of a queue once a read has timed out.
func (r *evidenceReader[K, R]) readQueue(ctx context.Context, queue []evidenceRequest[K, R]) {
	var timeout error
	for _, request := range queue {
		attempt := r.attempts[request.key]
		if timeout != nil {
			attempt.err = timeout
			continue
		}
		readCtx, cancel := context.WithTimeout(ctx, evidenceReadTimeout)
		record, err := request.read(readCtx)
		if err == nil {
			r.post(func() { r.table.Put(r.store.Builder, record) })
		} else if readCtx.Err() != nil {
			timeout = context.DeadlineExceeded
			err = timeout
		}
		attempt.err = err
		cancel()
	}
}

// unresolvedFailure finds an allocation's failure if it is recent, or if nothing has
// taken the place of the task.
func unresolvedFailure(job *cluster.Job, a *cluster.Alloc, now time.Time) (cluster.Failure, bool) {
	mayHaveFailed := false
	for i := range a.Tasks {
		t := &a.Tasks[i]
		mayHaveFailed = mayHaveFailed || t.Failed || t.Restarts > 0
	}
	if !mayHaveFailed || !a.HasFailure() || job.Type.IsBatch() && a.ClientStatus == cluster.ClientComplete {
		return cluster.Failure{}, false
	}
	failure, _ := a.LastFailure()
	isRecent := now.Sub(failure.Event.Time) < recentTrouble
	isWaiting := failure.Task.State == cluster.TaskPending && !a.IsTerminal()
	isLast := failure.Task.Failed && a.NextID == "" && !a.FailedBeforeVersion(job, failure.Event.Time)
	return failure, isRecent || isWaiting || isLast
}

// failingCheckSince is when drover first saw one of an allocation's checks fail.
func failingCheckSince(reading *cluster.CheckReading) (time.Time, bool) {
	for _, result := range reading.Results {
		if result.Status == cluster.CheckFailure {
			return result.FailingSince, true
		}
	}
	return time.Time{}, false
}

// parentOrSelf is the job that findings about a job's runs are reported under.
func parentOrSelf(snap *cluster.Snapshot, job *cluster.Job) *cluster.Job {
	if job.ParentID == "" {
		return job
	}
	if parent := snap.Job(cluster.JobKey{Namespace: job.Namespace, ID: job.ParentID}); parent != nil {
		return parent
	}
	return job
}
