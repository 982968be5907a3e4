// Package chaos runs drover's actions on real agents while faults strike, and
// judges each run from outside. docs/testing.md describes the method.
package chaos

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	// seedsEnv chooses the seeds, such as "7,20-29".
	seedsEnv     = "DROVER_CHAOS_SEEDS"
	defaultSeeds = "40,404,1320"
	// binaryEnv names a drover to judge in place of this checkout's.
	binaryEnv = "DROVER_CHAOS_BINARY"
	// timelineEnv, if not empty, has the seeds that pass print their timelines too.
	timelineEnv = "DROVER_CHAOS_TIMELINE"
)

// serverHCL has a silent node marked as down after about 8 s, and keeps a killed
// server among the peers until it is back.
const serverHCL = `server {
  min_heartbeat_ttl      = "1s"
  heartbeat_grace        = "6s"
  failover_heartbeat_ttl = "30s"
}
autopilot { cleanup_dead_servers = false }`

func TestChaos(t *testing.T) {
	seeds, err := parseSeeds(cmp.Or(os.Getenv(seedsEnv), defaultSeeds))
	harness.Must(t, err)
	c := harness.StartCluster(t, sandbox.Options{Servers: 3, Clients: clients(), ServerHCL: []string{serverHCL}})
	for i, seed := range seeds {
		isRepaired := false
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := newRun(t, c.ForSubtest(t), newScript(seed), i+1)
			defer func() {
				r.report()
				r.repair()
				isRepaired = true
			}()
			r.play()
		})
		if t.Failed() && !isRepaired {
			t.Fatalf("the cluster could not be repaired after seed %d", seed)
		}
	}
}

// clients gives each client its own range of ports, since all share one address.
func clients() []sandbox.Client {
	const firstPort, portsEach = 20000, 4000
	list := sandbox.DefaultClients(3)
	for i := range list {
		low := firstPort + i*portsEach
		list[i].HCL = fmt.Sprintf("client {\n  min_dynamic_port = %d\n  max_dynamic_port = %d\n}", low, low+portsEach-1)
	}
	return list
}

func parseSeeds(text string) ([]uint64, error) {
	const maxRange = 100_000
	var seeds []uint64
	for part := range strings.SplitSeq(text, ",") {
		firstText, lastText, isRange := strings.Cut(part, "-")
		if !isRange {
			lastText = firstText
		}
		first, firstErr := strconv.ParseUint(firstText, 10, 32)
		last, lastErr := strconv.ParseUint(lastText, 10, 32)
		if firstErr != nil || lastErr != nil || last < first || last-first >= maxRange {
			return nil, fmt.Errorf("%s holds %q; give seeds and ranges, such as 7,20-29", seedsEnv, part)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds, nil
}

// A new action or fault takes over some seeds. If it takes one of these, find another like it.
func TestDefaultSeedsKeepTheirMeaning(t *testing.T) {
	seeds, err := parseSeeds(defaultSeeds)
	harness.Must(t, err)
	var got []string
	for _, seed := range seeds {
		got = append(got, newScript(seed).String())
	}
	want := []string{
		"drain by force; drover is killed at write 1",
		"system GC while a disk waits; a copy turns sick at request 16",
		"drain by force; all copies but one turn sick before the start",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the default seeds are %q, want %q", got, want)
	}
}

func TestParseSeeds(t *testing.T) {
	for text, want := range map[string][]uint64{
		"7": {7}, "7,20-22": {7, 20, 21, 22},
		"": nil, "7,": nil, "9-3": nil, "-3": nil, "3-": nil, "all": nil, "1-4000000000": nil,
	} {
		got, err := parseSeeds(text)
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("parseSeeds(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}
