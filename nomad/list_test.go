package nomad

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"drover/cluster"
)

func TestAZippedListIsWholeOrAnError(t *testing.T) {
	const rows = 10_000
	start := "[" + strings.Repeat(`{"ID":"a"},`, rows-1)
	for name, tc := range map[string]struct {
		rest string
		end  func(*gzip.Writer, *http.Request)
		want Fault
	}{
		"whole":                    {`{"ID":"z"}]`, func(z *gzip.Writer, _ *http.Request) { _ = z.Close() }, 0},
		"cut":                      {`{"ID":`, func(*gzip.Writer, *http.Request) { panic(http.ErrAbortHandler) }, Interrupted},
		"garbled, and then silent": {`{"ID":7},`, func(_ *gzip.Writer, r *http.Request) { <-r.Context().Done() }, Malformed},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = io.WriteString(z, start+tc.rest)
			_ = z.Flush()
			_ = http.NewResponseController(w).Flush()
			tc.end(z, r)
		}))
		seen := 0
		_, err := JobKind.List(t.Context(), newClient(t, Config{Address: server.URL}), FullList, func(*cluster.Job) { seen++ })
		if FaultOf(err) != tc.want || err == nil && seen != rows {
			t.Errorf("%s: got %d rows and %v", name, seen, err)
		}
		server.Close()
	}
}
