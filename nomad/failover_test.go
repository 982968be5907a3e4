package nomad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"drover/clock"
	"drover/cluster"
)

// agentsByHost answers for several agents without a network, so that the clock can be simulated.
type agentsByHost map[string]http.HandlerFunc

func (a agentsByHost) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	a[r.URL.Hostname()](recorder, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

func frozenAgent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func wellAgent(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ID":"a"}`) }

// slowAgent takes a while over everything under a path.
func slowAgent(prefix string, delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, prefix) {
			_ = clock.Sleep(r.Context(), delay)
		}
		wellAgent(w, r)
	}
}

func TestOnlyAFrozenAgentIsLeftForItsSilence(t *testing.T) {
	for name, tc := range map[string]struct {
		agents agentsByHost
		endsAt string
		most   time.Duration
	}{
		"frozen":       {agentsByHost{"a": frozenAgent, "b": wellAgent, "c": wellAgent}, "b", 4 * time.Second},
		"two frozen":   {agentsByHost{"a": frozenAgent, "b": frozenAgent, "c": wellAgent}, "c", 8 * time.Second},
		"a large list": {agentsByHost{"a": slowAgent("/v1/jobs", 31*time.Second), "b": wellAgent, "c": wellAgent}, "a", 31 * time.Second},
		"all are slow": {agentsByHost{"a": slowAgent("/", 9*time.Second), "b": slowAgent("/", 9*time.Second), "c": frozenAgent}, "a", 9 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newClient(t, Config{Address: "a,b,c", Transport: tc.agents})
			began := time.Now()
			err := c.Get(t.Context(), "/v1/jobs", nil, nil)
			if err != nil || c.Address() != tc.endsAt+":4646" || time.Since(began) > tc.most {
				t.Errorf("%s: at %s after %s: %v", name, c.Address(), time.Since(began), err)
			}
		})
	}
}

func TestAChangeToAFrozenAgentGoesNowhereElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := func(http.ResponseWriter, *http.Request) { t.Error("the other agent was called") }
		c := newClient(t, Config{Address: "a,b", Transport: agentsByHost{"a": frozenAgent, "b": other}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := c.Change(ctx, http.MethodPut, "/v1/x", nil, nil, nil); !IsOutcomeUnknown(err) || c.Address() != "b:4646" {
			t.Errorf("at %s: %v", c.Address(), err)
		}
	})
}

func TestABusyAgentIsWaitedFor(t *testing.T) {
	for busyFor, succeeds := range map[time.Duration]bool{10 * time.Second: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var taken atomic.Int32
			c := newClient(t, Config{Address: "a", Transport: agentsByHost{"a": func(w http.ResponseWriter, _ *http.Request) {
				if time.Since(began) < busyFor {
					w.WriteHeader(http.StatusTooManyRequests)
					return
				}
				taken.Add(1)
			}}})
			err := c.Change(t.Context(), http.MethodPut, "/v1/x", nil, nil, nil)
			if succeeds && (err != nil || taken.Load() != 1) || !succeeds && (!IsBusy(err) || !IsUnsent(err)) {
				t.Errorf("busy for %s: taken %d times: %v", busyFor, taken.Load(), err)
			}
		})
	}
}

func TestAProxysEmptyAnswerProvesNothing(t *testing.T) {
	for _, lie := range []struct {
		status int
		body   string
	}{
		{200, ""}, {200, "null"}, {200, "[]"}, {200, "{}"}, {200, "OK"}, {200, "<html>"}, {204, ""},
		{404, ""}, {404, "404 page not found"}, {404, "Not Found"}, {404, `{"message":"no Route matched"}`},
	} {
		isLying := false
		c := newClient(t, Config{Address: "a", Transport: agentsByHost{"a": func(w http.ResponseWriter, _ *http.Request) {
			if isLying {
				w.WriteHeader(lie.status)
				_, _ = io.WriteString(w, lie.body)
				return
			}
			w.Header().Set("X-Nomad-Index", "7")
			_, _ = io.WriteString(w, "[]")
		}}})
		if _, err := c.NodeAllocs(t.Context(), "n"); err != nil {
			t.Fatalf("Nomad's own empty list: %v", err)
		}
		isLying = true
		_, listErr := c.NodeAllocs(t.Context(), "n")
		_, objectErr := c.Job(t.Context(), cluster.JobKey{ID: "web"})
		_, brokerErr := c.SchedulerConfig(t.Context())
		getErr := c.Get(t.Context(), "/v1/service/web", nil, new([]struct{}))
		for i, err := range []error{listErr, objectErr, brokerErr, getErr} {
			if err == nil || IsNotFound(err) || IsGone(err) {
				t.Errorf("%d %q, read %d: %v", lie.status, lie.body, i, err)
			}
		}
	}
}

func TestATokenThatEndsIsNotSaidToLackAPermission(t *testing.T) {
	for _, tc := range []struct {
		lifetime  time.Duration
		isRevoked bool
		want      string
	}{
		{time.Minute, true, "the token has expired, at"},
		{24 * time.Hour, true, "it was revoked"},
		{24 * time.Hour, false, "<nil>"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			c := newClient(t, Config{Address: "a", Transport: agentsByHost{"a": func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path != tokenSelfPath || tc.isRevoked && time.Now().After(began) {
					http.Error(w, "Permission denied", http.StatusForbidden)
					return
				}
				fmt.Fprintf(w, `{"Type":"management","ExpirationTime":%q}`, began.Add(tc.lifetime).Format(time.RFC3339))
			}}})
			if _, err := c.readIdentity(t.Context()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
			problem := c.TokenProblem(t.Context(), c.Get(t.Context(), "/v1/jobs", nil, nil))
			if !strings.Contains(fmt.Sprint(problem), tc.want) || problem != nil && !errors.Is(problem, ErrTokenInvalid) {
				t.Errorf("%+v: got %v", tc, problem)
			}
		})
	}
}

func TestAShellKeepsAProxysPrefix(t *testing.T) {
	var execPath atomic.Value
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/nomad/v1/") {
			t.Errorf("asked for %s", r.URL.Path)
		}
		execPath.Store(r.URL.Path)
		http.NotFound(w, r)
	})
	c := newClient(t, Config{Address: address + "/nomad"})
	_, err := c.Exec(t.Context(), &cluster.Alloc{ID: "a1"}, "t", []string{"sh"}, Terminal{In: strings.NewReader(""), Out: io.Discard})
	if execPath.Load() != "/nomad/v1/client/allocation/a1/exec" {
		t.Errorf("asked last for %v: %v", execPath.Load(), err)
	}
}
