package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// slowStart is how long an allocation may be pending, or a deployment may run, before
// its job may be in trouble.
const slowStart = 15 * time.Second

type historyRequest = evidenceRequest[cluster.JobKey, cluster.JobHistory]

// readJobHistories reads the versions of jobs that may be in trouble.
func (s *session) readJobHistories(report uncheckedReporter) {
	reader := evidenceReader[cluster.JobKey, cluster.JobHistory]{
		session: s,
		table:   cluster.JobHistoryTable,
		choose:  s.chooseJobHistories,
		explain: explainUnreadHistory,
		overLimit: cluster.Unchecked{
			What: cluster.UncheckedVersions,
			Why:  "drover reads the versions of " + strconv.Itoa(maxEvidence) + " jobs at most",
			Cure: "run drover why JOB",
		},
	}
	reader.run(report)
}

// chooseJobHistories puts the jobs that changed last first.
func (s *session) chooseJobHistories(snap *cluster.Snapshot, now time.Time) []historyRequest {
	failsCheck := map[cluster.JobKey]bool{}
	for reading := range cluster.CheckReadingTable.All(snap) {
		if _, isFailing := failingCheckSince(reading); isFailing {
			failsCheck[reading.Job] = true
		}
	}
	suspects := map[*cluster.Job]bool{}
	for _, job := range snap.Jobs() {
		if job.Stop || !snap.InScope(job.Namespace) {
			continue
		}
		if failsCheck[job.Key()] || hasTroubledAlloc(snap, job, now) || hasTroubledRollout(snap, job, now) {
			suspects[parentOrSelf(snap, job)] = true
		}
	}
	jobs := slices.SortedFunc(maps.Keys(suspects), func(a, b *cluster.Job) int {
		if order := b.Submitted.Compare(a.Submitted); order != 0 {
			return order
		}
		return a.Key().Compare(b.Key())
	})
	requests := make([]historyRequest, len(jobs))
	for i, job := range jobs {
		requests[i] = historyRequest{
			key:      job.Key(),
			revision: job.JobModifyIndex,
			queue:    job.Key().Path(),
			read: func(ctx context.Context) (*cluster.JobHistory, error) {
				return s.readJobHistory(ctx, job, snap.Access.IsManagement)
			},
		}
	}
	return requests
}

func hasTroubledAlloc(snap *cluster.Snapshot, job *cluster.Job, now time.Time) bool {
	return slices.ContainsFunc(snap.JobAllocs(job.Key()), func(a *cluster.Alloc) bool {
		_, hasFailed := unresolvedFailure(job, a, now)
		isSlow := a.ClientStatus == cluster.ClientPending && now.Sub(a.Created) >= slowStart
		return hasFailed || isSlow
	})
}

// hasTroubledRollout reports whether the job could not be placed, or its deployment is slow or has failed.
func hasTroubledRollout(snap *cluster.Snapshot, job *cluster.Job, now time.Time) bool {
	for i, e := range snap.JobEvals(job.Key()) {
		// A system job that fits nowhere has no blocked evaluation.
		if e.Status == cluster.EvalBlocked || i == 0 && len(e.Failures) > 0 {
			return true
		}
	}
	deployment := snap.LatestDeployment(job.Key())
	if deployment == nil {
		return false
	}
	isSlow := deployment.IsActive() && now.Sub(job.Submitted) >= slowStart
	return isSlow || deployment.Status == cluster.DeploymentFailed
}

func (s *session) readJobHistory(ctx context.Context, job *cluster.Job, canNameTokens bool) (*cluster.JobHistory, error) {
	versions, err := s.client.JobVersions(ctx, job.Key())
	if err != nil && !nomad.IsGone(err) {
		return nil, err
	}
	if canNameTokens {
		s.client.NameSubmitters(ctx, versions)
	}
	if job.Spec == nil && len(versions) > 0 {
		s.readFinishedJobSpec(ctx, job.Key())
	}
	return &cluster.JobHistory{Job: job.Key(), Versions: versions}, nil
}

// readFinishedJobSpec gives a batch job that failed its spec, which the mirror does not
// fetch for a finished job. Its meta may hide the finding.
func (s *session) readFinishedJobSpec(ctx context.Context, key cluster.JobKey) {
	read, err := s.client.Job(ctx, key)
	if err != nil {
		return
	}
	s.post(func() {
		job := s.store.Job(key)
		if job != nil && job.Spec == nil && job.JobModifyIndex == read.JobModifyIndex {
			job = new(*job)
			job.Spec = read.Spec
			s.store.PutJob(job)
		}
	})
}

func explainUnreadHistory(job cluster.JobKey, err error) cluster.Unchecked {
	why := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		why = "the servers did not answer in time"
	}
	return cluster.Unchecked{What: cluster.UncheckedVersions, Why: cluster.Clean(job.String() + ": " + why), Cure: "try drover why JOB"}
}
