package chaos

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// write is a request of drover's that changes something.
type write struct {
	// target is the ID in its path.
	target string
	query  url.Values
	body   []byte
}

// effect is what a write does to the cluster.
type effect struct {
	// stops, if set, tells the copies that it ends, and isOneByOne is as for leavesOneServing.
	stops      func(copyState) bool
	isOneByOne bool
	// needs is what must hold for it to do no harm.
	needs []claim
	// record, if set, notes it before it is passed on.
	record func(*records)
}

// writeKinds lists the writes that can do harm, by method and path.
var writeKinds = []struct {
	pattern *regexp.Regexp
	effect  func(*run, write) effect
}{
	{regexp.MustCompile(`^(?:PUT|POST) /v1/allocation/([^/]+)/stop$`), stopAlloc},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/client/allocation/([^/]+)/(?:restart|signal)$`), stopAlloc},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/node/([^/]+)/drain$`), updateDrain},
	{regexp.MustCompile(`^GET /v1/client/allocation/([^/]+)/gc$`), collectAlloc},
	{regexp.MustCompile(`^(?:PUT|POST|GET) /v1/(system|client)/gc$`), collectAll},
	{regexp.MustCompile(`^DELETE /v1/service/[^/]+/([^/]+)$`), deleteService},
	{regexp.MustCompile(`^DELETE /v1/job/([^/]+)$`), deleteJob},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/node/([^/]+)/eligibility$`), updateEligibility},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/job/([^/]+)/scale$`), scaleJob},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/job/([^/]+)/revert$`), revertJob},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/deployment/promote/([^/]+)$`), stopVersion(oldVersion)},
	{regexp.MustCompile(`^(?:PUT|POST) /v1/deployment/fail/([^/]+)$`), stopVersion(newVersion)},
}

// isWrite goes by the path too: a collection is a GET, and a job plan stores nothing.
func isWrite(req *http.Request) bool {
	if req.Method == http.MethodGet {
		return strings.HasSuffix(req.URL.Path, "/gc")
	}
	return !strings.HasSuffix(req.URL.Path, "/plan")
}

func (r *run) effectOf(req *http.Request, body []byte) effect {
	for _, kind := range writeKinds {
		if match := kind.pattern.FindStringSubmatch(req.Method + " " + req.URL.Path); match != nil {
			return kind.effect(r, write{target: match[1], query: req.URL.Query(), body: body})
		}
	}
	return effect{}
}

func (r *run) decode(w write, into any) {
	if err := json.Unmarshal(w.body, into); err != nil {
		r.t.Errorf("cannot read what drover sent: %v", err)
	}
}

func (r *run) nodeName(id string) string {
	for _, client := range r.c.Clients {
		if client.NodeID == id {
			return client.Name
		}
	}
	return ""
}

func stopAlloc(_ *run, w write) effect {
	return effect{stops: func(c copyState) bool { return c.alloc == w.target }}
}

func updateDrain(r *run, w write) effect {
	var update struct {
		DrainSpec    *struct{ Deadline time.Duration }
		MarkEligible bool
	}
	r.decode(w, &update)
	node := r.nodeName(w.target)
	e := effect{record: func(known *records) { known.isClosed[node] = !update.MarkEligible }}
	if update.DrainSpec == nil {
		return e
	}
	e.isOneByOne = update.DrainSpec.Deadline >= 0
	// A new deadline for a drain that is under way stops nothing more.
	if !e.isOneByOne || !r.readRecords().isClosed[node] {
		e.stops = func(c copyState) bool { return c.node == node }
	}
	return e
}

func updateEligibility(r *run, w write) effect {
	var update struct{ Eligibility string }
	r.decode(w, &update)
	return effect{record: func(known *records) { known.isClosed[r.nodeName(w.target)] = update.Eligibility != "eligible" }}
}

func scaleJob(r *run, w write) effect {
	var scaling struct{ Count int }
	r.decode(w, &scaling)
	return effect{stops: func(c copyState) bool { return c.job == w.target && c.index() >= scaling.Count }}
}

func revertJob(_ *run, w write) effect {
	return effect{stops: func(c copyState) bool { return c.job == w.target && c.version != oldVersion }, isOneByOne: true}
}

func stopVersion(version string) func(*run, write) effect {
	return func(*run, write) effect {
		return effect{stops: func(c copyState) bool { return c.version == version }}
	}
}

func collectAlloc(r *run, w write) effect {
	return effect{needs: []claim{
		isNotLive(func(c copyState) bool { return c.alloc == w.target }),
		sparesDisk(r.jobID(db), func(_ state, d directory) bool { return d.alloc == w.target }),
	}}
}

func collectAll(r *run, _ write) effect {
	hasNoProcess := func(s state, d directory) bool {
		return !slices.ContainsFunc(s.copies, func(c copyState) bool { return c.alloc == d.alloc })
	}
	return effect{needs: []claim{sparesDisk(r.jobID(db), hasNoProcess)}}
}

// deleteService goes by the ID of the registration, which holds its allocation's.
func deleteService(_ *run, w write) effect {
	return effect{needs: []claim{isNotLive(func(c copyState) bool { return strings.Contains(w.target, c.alloc) })}}
}

func deleteJob(_ *run, w write) effect {
	isOfJob := func(c copyState) bool { return c.job == w.target }
	if w.query.Get("purge") != "true" {
		return effect{stops: isOfJob}
	}
	return effect{
		needs:  []claim{isNotLive(isOfJob)},
		record: func(known *records) { known.isPurged[w.target] = true },
	}
}
