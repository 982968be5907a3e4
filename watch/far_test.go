package watch

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
)

// The clock is the bubble's, so this counts round trips and measures no speed.
func TestAFarClusterTakesFewRoundTrips(t *testing.T) {
	const roundTrip = 100 * time.Millisecond
	readOnce := func(latency time.Duration) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			f := smallCluster()
			for i := range 500 {
				f.write(cluster.KindJob, fmt.Sprint("job-", i), nil)
				f.write(cluster.KindNode, fmt.Sprint("node-", i), nil)
			}
			f.latency = func() time.Duration { return latency }
			began := time.Now()
			snap, err := Once(t.Context(), f.client(), Options{})
			if err != nil || len(snap.Incomplete()) > 0 || !snap.Node("node-499").HasDetails {
				t.Fatalf("not everything was read: %v", err)
			}
			took = time.Since(began)
		})
		return took
	}
	if extra := (readOnce(roundTrip) - readOnce(0)) / roundTrip; extra > 50 {
		t.Errorf("it took %d more round trips than nearby, want at most 50", extra)
	}
}
