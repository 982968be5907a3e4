package watch

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"drover/cluster"
	"drover/nomad"
)

// fakeVolumes adds the CSI volume "data" to a fakeNomad, and makes its jobs ask for it.
type fakeVolumes struct {
	*fakeNomad
	count          string // of each group
	lists, details atomic.Int32
	isFailing      atomic.Bool
}

func (f *fakeVolumes) RoundTrip(r *http.Request) (*http.Response, error) {
	const volume = `{"ID":"data","Namespace":"default","PluginID":"ebs","ModifyIndex":7,"WriteAllocs":{"old":null}}`
	reply := func(status int, body string) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
	switch {
	case r.URL.Path == "/v1/volumes" && f.isFailing.Load():
		return reply(http.StatusForbidden, "Permission denied")
	case r.URL.Path == "/v1/volumes":
		f.lists.Add(1)
		return reply(http.StatusOK, "["+volume+"]")
	case r.URL.Path == "/v1/volume/csi/data":
		f.details.Add(1)
		return reply(http.StatusOK, volume)
	case r.URL.Path == "/v1/job/web":
		return reply(http.StatusOK, `{"ID":"web","Namespace":"default","Type":"service","Status":"running","ModifyIndex":1000,
			"TaskGroups":[{"Name":"app","Count":`+f.count+`,"Volumes":{"v":{"Type":"csi","Source":"data"}}}]}`)
	}
	return f.fakeNomad.RoundTrip(r)
}

func (f *fakeVolumes) start(t *testing.T) *Mirror {
	client, err := nomad.New(nomad.Config{Address: "fake", Transport: f})
	if err != nil {
		t.Fatal(err)
	}
	m := Start(t.Context(), client, Options{})
	t.Cleanup(m.Close)
	if _, err := m.Checked(t.Context()); err != nil {
		t.Fatal(err)
	}
	return m
}

func dataVolume(m *Mirror) *cluster.CSIVolume {
	return cluster.CSIVolumeTable.Get(m.Latest(), cluster.VolumeKey{Namespace: "default", ID: "data"})
}

func TestStorageIsNotReadWhileNoJobUsesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := smallCluster()
		startMirror(t, f, Options{})
		time.Sleep(5 * time.Minute)
		if reads := f.requestTimes("/v1/volume"); len(reads) > 0 {
			t.Errorf("volumes were read %d times", len(reads))
		}
	})
}

func TestVolumesInOrdinaryUseAreOnlyListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeVolumes{fakeNomad: smallCluster(), count: "1"}
		m := f.start(t)
		first := dataVolume(m)
		time.Sleep(5 * time.Minute)
		if first == nil || dataVolume(m) != first || f.lists.Load() > 6 || f.details.Load() > 0 {
			t.Errorf("%+v became %+v after %d lists and %d reads", first, dataVolume(m), f.lists.Load(), f.details.Load())
		}
	})
}

func TestClaimsAreReadOnceAndOutlastAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fakeVolumes{fakeNomad: smallCluster(), count: "2"}
		m := f.start(t)
		time.Sleep(time.Minute)
		f.isFailing.Store(true)
		awaitWithin(t, 10*time.Second, m, "unchecked", func(s *cluster.Snapshot) bool {
			for _, u := range s.Unchecked {
				if u.What == cluster.UncheckedCSIVolumes {
					return len(s.Incomplete()) == 0
				}
			}
			return false
		})
		if volume := dataVolume(m); volume == nil || !volume.HasClaims || len(volume.Writers) != 1 || f.details.Load() != 1 {
			t.Errorf("the volume is %+v after %d reads", volume, f.details.Load())
		}
	})
}
