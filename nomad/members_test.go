package nomad

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// serveMembers takes members written as "name region status expect". Server sN is at 10.0.0.N.
func serveMembers(t *testing.T, peers string, members ...string) string {
	t.Helper()
	var rows []string
	for _, member := range members {
		f := strings.Fields(member)
		rows = append(rows, fmt.Sprintf(`{"Name":"%s.%s","Addr":"10.0.0.%s","Status":%q,"Tags":{"region":%[2]q,"expect":%[5]q,"port":"4647"}}`,
			f[0], f[1], f[0][1:], f[2], f[3]))
	}
	var addresses []string
	for n := range strings.FieldsSeq(peers) {
		addresses = append(addresses, `"10.0.0.`+n+`:4647"`)
	}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/status/peers" {
			_, _ = io.WriteString(w, "["+strings.Join(addresses, ",")+"]")
			return
		}
		_, _ = io.WriteString(w, `{"ServerRegion":"west","Members":[`+strings.Join(rows, ",")+"]}")
	})
}

func TestServersAreCounted(t *testing.T) {
	for _, tc := range []struct{ name, peers, others, want string }{
		{"removed by autopilot", "1 2", "s3 west left 3", "2/3 s3"},
		{"still a peer", "1 2 4", "s3 west left 3,s4 west failed 3", "2/3 s4 s3"},
		{"replaced", "1 2 4", "s3 west left 5,s4 west alive 3", "3/3 s3"},
		{"another region", "1 2 3", "s3 west alive 3,s9 east failed 5", "3/3"},
		{"outside Raft", "1 2", "s3 west alive 3", "2/3 s3"},
		{"forgotten by gossip", "1 2 3 4", "s3 west alive 3", "3/4 10.0.0.4:4647"},
		{"behind NAT", "7 8 9", "s3 west alive 3", "3/3"},
	} {
		members := append(strings.Split(tc.others, ","), "s1 west alive 3", "s2 west alive 3")
		servers, err := newClient(t, Config{Address: serveMembers(t, tc.peers, members...)}).Servers(t.Context())
		got := fmt.Sprintf("%d/%d", servers.Alive, servers.Expected)
		for _, server := range servers.Absent {
			got += " " + server.Name
		}
		if err != nil || got != tc.want {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestDeadRegionIsNotAnUnknownName(t *testing.T) {
	address := serveMembers(t, "", "s1 west alive 1", "s2 east failed 1")
	for region, want := range map[string]string{"east": `region "east" is down`, "eats": `no region "eats"; it knows east, west`} {
		c := newClient(t, Config{Address: address, Region: region})
		servers, err := c.ExplainNoPathToRegion(t.Context(), ErrNoPathToRegion)
		if !errors.Is(err, ErrNoPathToRegion) || !strings.Contains(err.Error(), want) || servers.HasNoLeader != (region == "east") {
			t.Errorf("%s: got %+v, %v; want %q", region, servers, err, want)
		}
	}
}

func TestANodesPermissionDeniedIsNotTheTokens(t *testing.T) {
	for body, want := range map[string]bool{
		"rpc error: Permission denied":                                              true,
		"Got permission denied while trying to connect to the Docker daemon socket": false,
		"Error response from daemon: Cannot kill container: 3f: permission denied":  false,
		"open /var/nomad/alloc/3f/logs: permission denied":                          false,
	} {
		c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, body, http.StatusInternalServerError)
		})})
		if err := c.Get(t.Context(), "/v1/jobs", nil, nil); IsDenied(err) != want {
			t.Errorf("%q: got %v", body, err)
		}
	}
}
