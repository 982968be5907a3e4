package nomad

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drover/cluster"
)

// setRoundTrip holds only until the agent's next answer, if that is quicker.
func setRoundTrip(c *Client, roundTrip time.Duration) {
	c.agents[0].quickestReply.Store(int64(roundTrip))
}

func TestOnlyShortRepliesFromANearAgentComeUncompressed(t *testing.T) {
	var encoding atomic.Value
	c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
		encoding.Store(r.Header.Get("Accept-Encoding"))
		w.Header().Set("X-Nomad-Index", "1")
		if r.URL.Path == "/v1/allocations" {
			_, _ = w.Write([]byte("[]"))
			return
		}
		_, _ = w.Write([]byte(`{"ID": "a", "DesiredStatus": "run"}`))
	})})
	readOne := func() error {
		_, err := c.Alloc(t.Context(), "a")
		return err
	}
	listAll := func() error {
		_, err := AllocKind.List(t.Context(), c, LightList, func(*cluster.Alloc) {})
		return err
	}
	for _, tc := range []struct {
		name      string
		roundTrip time.Duration
		read      func() error
		want      string
	}{
		{"one object, near", time.Millisecond, readOne, "identity"},
		{"one object, far", 20 * time.Millisecond, readOne, "gzip"},
		{"a list, near", time.Millisecond, listAll, "gzip"},
	} {
		setRoundTrip(c, tc.roundTrip)
		if err := tc.read(); err != nil {
			t.Fatal(err)
		}
		if got := encoding.Load(); got != tc.want {
			t.Errorf("%s: asked for %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestServicesOfAFarAgentAreReadManyAtOnce(t *testing.T) {
	const serviceCount = maxParallelReads / 2
	var allAsked sync.WaitGroup
	allAsked.Add(serviceCount)
	c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Nomad-Index", "1")
		if name, isOne := strings.CutPrefix(r.URL.Path, "/v1/service/"); isOne {
			allAsked.Done()
			allAsked.Wait()
			_, _ = fmt.Fprintf(w, `[{"ID": %q}]`, name)
			return
		}
		time.Sleep(maxParallelReads * readSpacing) // the link's delay
		var names []string
		for i := range serviceCount {
			names = append(names, fmt.Sprintf(`{"ServiceName": "s%d"}`, i))
		}
		_, _ = fmt.Fprintf(w, `[{"Namespace": "default", "Services": [%s]}]`, strings.Join(names, ","))
	})})
	listed := 0
	_, err := ServiceKind.List(t.Context(), c, LightList, func(*cluster.Service) { listed++ })
	if err != nil || listed != serviceCount {
		t.Errorf("listed %d of %d services: %v", listed, serviceCount, err)
	}
}
