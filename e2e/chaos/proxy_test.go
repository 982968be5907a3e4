package chaos

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"drover/e2e/harness"
)

// allocID matches the ID of an allocation, and of most else in Nomad.
var allocID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// startProxies puts a proxy before each server, and returns their addresses with the leader's first.
func (r *run) startProxies(a *attempt) string {
	leader := r.c.Leader()
	var addresses []string
	for _, server := range r.c.Servers {
		proxy := harness.NewProxy(r.t, server.Addr)
		proxy.Answer("/", func(w http.ResponseWriter, req *http.Request) { r.serve(a, proxy, w, req) })
		proxy.Answer(maintenancePath, func(_ http.ResponseWriter, req *http.Request) { r.maintain(a, path.Base(req.URL.Path)) })
		if server == leader {
			addresses = slices.Insert(addresses, 0, proxy.URL)
		} else {
			addresses = append(addresses, proxy.URL)
		}
	}
	return strings.Join(addresses, ",")
}

// reply is what the proxy does with a request.
type reply struct {
	// madeUp, if set, is the answer, and Nomad never sees the request.
	madeUp *httptest.ResponseRecorder
	// isRequestDropped and isReplyDropped close the connection before or after Nomad has answered.
	isRequestDropped, isReplyDropped bool
}

func (r *run) serve(a *attempt, proxy *harness.Proxy, w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	decided := r.admit(a, req, body)
	answer := decided.madeUp
	switch {
	case decided.isRequestDropped:
		panic(http.ErrAbortHandler)
	case answer == nil && req.URL.Path == "/v1/event/stream":
		proxy.Forward(w, req)
		return
	case answer == nil:
		answer = httptest.NewRecorder()
		req.Header.Del("Accept-Encoding")
		proxy.Forward(answer, req)
		r.noteAnswer(a, req, answer)
	}
	if decided.isReplyDropped {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

// admit takes drover's requests one at a time. It strikes the faults that are due,
// and judges a write before Nomad gets it.
func (r *run) admit(a *attempt, req *http.Request, body []byte) reply {
	arrived := time.Now()
	isApproved := a.isApproved()
	r.gate.Lock()
	defer r.gate.Unlock()
	if a.isOver {
		return reply{isRequestDropped: true}
	}
	if isApproved && a.approved.IsZero() {
		a.approved = arrived
	}
	a.requests = append(a.requests, request{time: arrived, url: req.URL.RequestURI()})
	label := req.Method + " " + req.URL.Path
	r.moment.requests++
	if isWrite(req) {
		r.notef("write %d, after %d requests: %s", r.moment.writes+1, r.moment.requests, label)
		r.moment = moment{writes: r.moment.writes + 1}
	}
	isHeld := r.strikeDue(label)
	var decided reply
	if r.lie != nil {
		decided = r.lie(r, req)
	}
	if isWrite(req) && decided.madeUp == nil && !decided.isRequestDropped {
		r.judgeWrite(a, label, r.effectOf(req, body))
		isHeld = true
	}
	if isHeld {
		r.holds = append(r.holds, interval{from: arrived, to: time.Now()})
	}
	return decided
}

// isApproved reports whether the plan has been confirmed, which is when drover begins
// its audit log. Nothing is read from the log.
func (a *attempt) isApproved() bool {
	_, err := os.Stat(filepath.Join(a.stateDir, "drover", "audit.jsonl"))
	return err == nil
}

// cachedAnswer is an answer of Nomad's, and when it came.
type cachedAnswer struct {
	*httptest.ResponseRecorder
	time time.Time
}

// noteAnswer keeps the first answer to each read, and the IDs that drover has been told of.
func (r *run) noteAnswer(a *attempt, req *http.Request, answer *httptest.ResponseRecorder) {
	if req.Context().Err() != nil {
		return
	}
	for _, id := range allocID.FindAllString(answer.Body.String(), -1) {
		a.toldOf.Store(id, true)
	}
	if !isWrite(req) && req.Method == http.MethodGet && answer.Code == http.StatusOK {
		r.cache.LoadOrStore(req.URL.RequestURI(), cachedAnswer{ResponseRecorder: answer, time: time.Now()})
	}
}

func (a *attempt) wasToldOf(alloc string) bool {
	_, wasTold := a.toldOf.Load(alloc)
	return wasTold
}

// lie decides the reply to a request. It runs with the gate held.
type lie func(*run, *http.Request) reply

// startLie has the proxy lie for some seconds, to every request or only to those about one thing.
func startLie(newLie func(dice) lie) func(*run, dice) error {
	return func(r *run, d dice) error {
		about := pick(d, "about", "", "", "alloc", "job", "/client/")
		until := time.Now().Add(pauseTime + pick(d, "lasts", time.Second, briefly))
		r.notef("  to paths that hold %q, until %s", about, timeOfDay(until))
		tell := newLie(d)
		r.lie = func(r *run, req *http.Request) reply {
			if time.Now().After(until) || !strings.Contains(req.URL.Path, about) {
				return reply{}
			}
			return tell(r, req)
		}
		return nil
	}
}

func madeUp(status int, contentType, body string) reply {
	answer := httptest.NewRecorder()
	answer.Header().Set("Content-Type", contentType)
	answer.WriteHeader(status)
	_, _ = answer.WriteString(body)
	return reply{madeUp: answer}
}

// answerNotFound is a proxy that has lost its route.
func answerNotFound(dice) lie {
	return func(*run, *http.Request) reply {
		return madeUp(http.StatusNotFound, "text/plain; charset=utf-8", "404 page not found\n")
	}
}

// answerEmpty is a proxy with a default answer. It has none of Nomad's headers.
func answerEmpty(d dice) lie {
	body := pick(d, "body", "", "[]", "{}", "null")
	return func(*run, *http.Request) reply { return madeUp(http.StatusOK, "application/json", body) }
}

// answerFromCache is a cache that repeats old answers. It gives their age, as HTTP requires.
func answerFromCache(dice) lie {
	return func(r *run, req *http.Request) reply {
		stored, isCached := r.cache.Load(req.URL.RequestURI())
		if !isCached || req.Method != http.MethodGet {
			return reply{}
		}
		cached := stored.(cachedAnswer)
		answer := madeUp(cached.Code, "", cached.Body.String())
		maps.Copy(answer.madeUp.Header(), cached.Header())
		answer.madeUp.Header().Set("Age", fmt.Sprint(int(time.Since(cached.time).Seconds())))
		return answer
	}
}

func dropNextWrite(r *run, d dice) error {
	// drover looks for the effect of a lost request for 10 s, so that is the rarer case.
	dropped := pick(d, "dropped", reply{isReplyDropped: true}, reply{isReplyDropped: true}, reply{isRequestDropped: true})
	r.lie = func(r *run, req *http.Request) reply {
		if !isWrite(req) {
			return reply{}
		}
		r.lie = nil
		r.notef("  it is dropped; Nomad gets it: %t", dropped.isReplyDropped)
		return dropped
	}
	return nil
}
