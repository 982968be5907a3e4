package nomad

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"drover/cluster"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const secret = "0f0f0f0f-aaaa-bbbb-cccc-121212121212"

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newClient(t *testing.T, config Config) *Client {
	t.Helper()
	config.Token = secret
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func TestAnswersAreWordedAndClassified(t *testing.T) {
	for _, tc := range []struct {
		status  int
		body    string
		fault   Fault
		unknown bool
		want    string
	}{
		{403, "Permission denied", Denied, false, "permission denied"},
		{500, "rpc error: Permission denied", Denied, false, "permission denied"},
		{500, "ACL token expired", Denied, false, "has expired"},
		{500, "No cluster leader", Unavailable, true, "no leader"},
		{500, "rpc error: EOF", Unavailable, true, "lost touch"},
		{500, "Task not running", Refused, false, "Nomad said: Task not running"},
		{500, "task geofence not found", Refused, false, "geofence"},
		{500, "bad \x1b]0;title\a\nrequest by " + secret, Refused, false, `bad \x1b]0;title\x07 request by [hidden]`},
		{404, "alloc not found", NotFound, false, "alloc not found"},
		{404, `log entry for task "main" and log type "stderr" not found`, NotFound, false, "log entry for task"},
		{404, "404 page not found", NoRoute, true, "no route for the request"},
		{504, "<html>upstream timed out</html>", Unavailable, true, "504 Gateway Timeout"},
		{302, "", Malformed, true, "redirects to https://sso.example/login: a login page"},
		{200, "<html>Sign in</html>", Malformed, true, "login page"},
		{200, "OK", Malformed, true, "did not answer with Nomad's JSON"},
	} {
		var log bytes.Buffer
		c := newClient(t, Config{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
			Address: serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "https://sso.example/login?state=1")
				w.WriteHeader(tc.status)
				_, _ = io.WriteString(w, tc.body)
			})})
		err := c.Change(t.Context(), http.MethodPut, "/v1/x", nil, nil, new(struct{}))
		if err == nil || FaultOf(err) != tc.fault || IsOutcomeUnknown(err) != tc.unknown || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%d %q: got fault %d, unknown %t, %v", tc.status, tc.body, FaultOf(err), IsOutcomeUnknown(err), err)
		}
		if !strings.Contains(log.String(), "/v1/x") || strings.Contains(log.String(), secret) {
			t.Errorf("log: %s", &log)
		}
	}
}

func TestOnlyNomadsOwn404MeansGone(t *testing.T) {
	for body, gone := range map[string]bool{"alloc not found": true, "404 page not found": false, "No path to node": false} {
		c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusNotFound) })})
		if _, err := c.Alloc(t.Context(), "x"); IsGone(err) != gone {
			t.Errorf("%q: gone is %t", body, !gone)
		}
	}
}

func TestAChangeReachesNomadAtMostOnce(t *testing.T) {
	var changes atomic.Int32
	dropsChanges := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/client/gc" {
			changes.Add(1)
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, "{}")
	}
	c := newClient(t, Config{Address: serve(t, dropsChanges) + "," + serve(t, dropsChanges)})
	// This leaves a connection for net/http to reuse, and so to retry on.
	if err := c.Get(t.Context(), "/v1/status", nil, nil); err != nil {
		t.Fatal(err)
	}
	if err := c.Change(t.Context(), http.MethodGet, "/v1/client/gc", nil, nil, nil); !IsOutcomeUnknown(err) || changes.Load() != 1 {
		t.Errorf("sent %d times: %v", changes.Load(), err)
	}

	c = newClient(t, Config{Address: serve(t, dropsChanges), ReadOnly: true})
	if err := c.Change(t.Context(), http.MethodGet, "/v1/client/gc", nil, nil, nil); !IsUnsent(err) || changes.Load() != 1 {
		t.Errorf("read-only let a change through: %v", err)
	}
}

func TestReadsFailOver(t *testing.T) {
	sick := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "No cluster leader", http.StatusInternalServerError)
	})
	well := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	c := newClient(t, Config{Address: sick + "," + well})
	if err := c.Get(t.Context(), "/v1/x", nil, nil); err != nil || "http://"+c.Address() != well {
		t.Errorf("at %s: %v", c.Address(), err)
	}
}

// cannedTransport answers every request with one body, without a network.
type cannedTransport func() io.Reader

func (c cannedTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c())}, nil
}

func clientAnswering(t *testing.T, body string) *Client {
	return newClient(t, Config{Transport: cannedTransport(func() io.Reader { return strings.NewReader(body) })})
}

// endlessReader repeats a text, and counts the bytes taken.
type endlessReader struct {
	text string
	read int
}

func (e *endlessReader) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

func TestLimitsEndAnEndlessAnswer(t *testing.T) {
	filler := strings.Repeat("x", 1<<20)
	for _, tc := range []struct {
		start, repeat, want string
		most                int
		read                func(*Client) error
	}{
		{`{"ID":"`, filler, "a reply of more than 64 MiB", MaxObjectBytes, func(c *Client) error { return c.Get(t.Context(), "/v1/x", nil, nil) }},
		{`[{"ID":"`, filler, "a row of more than 64 MiB", 2 * MaxObjectBytes, func(c *Client) error {
			_, err := JobKind.List(t.Context(), c, FullList, func(*cluster.Job) {})
			return err
		}},
		{`[`, strings.Repeat(`{"ID":"a"},`, 1000), "a list of more than 1000000 rows", 12 * MaxListRows, func(c *Client) error {
			_, err := DeploymentKind.List(t.Context(), c, FullList, func(*cluster.Deployment) {})
			return err
		}},
		{`{}{"Events":[{"Topic":"`, filler, "an event of more than 64 MiB", 2 * MaxObjectBytes, func(c *Client) error {
			stream, err := c.Subscribe(t.Context(), "*", streamedKinds)
			if err != nil {
				return err
			}
			defer stream.Close()
			return stream.Follow(func(Event) {})
		}},
	} {
		source := &endlessReader{text: tc.repeat}
		err := tc.read(newClient(t, Config{Transport: cannedTransport(func() io.Reader { return io.MultiReader(strings.NewReader(tc.start), source) })}))
		if FaultOf(err) != TooLarge || !strings.Contains(err.Error(), tc.want) || source.read > tc.most {
			t.Errorf("after %d bytes got %v, want %q", source.read, err, tc.want)
		}
	}
}

func TestAListThatIsNotWholeIsAnErrorAndNotAnEmptyCluster(t *testing.T) {
	for _, body := range []string{"", "{}", `[{"ID":"a","DesiredStatus":"run"}`, `[{"message":"sign in"}]`, `[{"ID":7}]`, `"ok"`} {
		_, err := AllocKind.List(t.Context(), clientAnswering(t, body), LightList, func(*cluster.Alloc) {})
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestAChangedFieldIsNotTakenForALoginPage(t *testing.T) {
	c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ModifyIndex":{}}`) })})
	if _, err := c.Alloc(t.Context(), "x"); err == nil || !strings.Contains(err.Error(), `the field "ModifyIndex"`) {
		t.Errorf("got %v", err)
	}
}
