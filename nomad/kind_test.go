package nomad

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"drover/cluster"
)

// declareForTest declares a kind with a permission of its own, until the test ends.
func declareForTest(t *testing.T, name string) *KindSpec {
	before := declaredKinds
	t.Cleanup(func() { declaredKinds = before })
	table := *cluster.ServiceTable
	table.Kind = cluster.Kind(name)
	kind := declare(&Kind[string, cluster.Service]{
		KindSpec: KindSpec{
			Plural:           name + "s",
			listPath:         "/v1/" + name + "s",
			objectPath:       pathByID("/v1/" + name + "/"),
			topic:            name,
			payloadField:     "Volume",
			removalEventType: "VolumeDeleted",
			permission:       "volume-read",
		},
		Table:      &table,
		newDecoder: newWireDecoder[wireService, cluster.Service],
	})
	return &kind.KindSpec
}

func TestAKindThatCannotBeListedIsNamedWithItsReason(t *testing.T) {
	kind := declareForTest(t, "widget")
	for status, want := range map[int][]string{
		http.StatusOK:        nil,
		http.StatusForbidden: {"widgets (the token lacks volume-read in namespace default)"},
		http.StatusNotFound:  {"widgets (this version of Nomad does not list them)"},
	} {
		c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/v1/acl/token/self":
				_, _ = io.WriteString(w, `{"AccessorID":"acls-disabled"}`)
			case "/v1/widgets":
				w.WriteHeader(status)
				_, _ = io.WriteString(w, "[]")
			default:
				_, _ = io.WriteString(w, `[{"Name":"default"}]`)
			}
		})})
		access, err := c.Access(t.Context())
		got := (&cluster.Status{Connection: cluster.Connection{State: cluster.Live}, Access: access}).Incomplete()
		if err != nil || !slices.Equal(got, want) || kind.IsReadable(access) != (want == nil) {
			t.Errorf("status %d: got %q and %v, want %q", status, got, err, want)
		}
	}
}

// Nomad's CSIVolume and HostVolume topics share a field, and send it before the topic.
func TestTopicsMayShareAPayloadField(t *testing.T) {
	kinds := []*KindSpec{declareForTest(t, "widget"), declareForTest(t, "gadget")}
	const body = `{}{"Events":[{"Payload":{"Volume":{"ID":"g"}},"Topic":"gadget","Type":"VolumeDeleted"},
		{"Payload":{"Volume":{"ID":"w"}},"Topic":"widget","Type":"VolumeRegistered"}]}`
	stream, err := clientAnswering(t, body).Subscribe(t.Context(), "*", kinds)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	var got []Event
	_ = stream.Follow(func(e Event) { got = append(got, e) })
	if len(got) != 2 || got[0].Kind != "gadget" || !got[0].IsRemoval || got[0].Record.(*cluster.Service).ID != "g" ||
		got[1].Kind != "widget" || got[1].IsRemoval || got[1].Record.(*cluster.Service).ID != "w" {
		t.Errorf("got %+v", got)
	}
}

func TestAnUnknownKindHasNoDocument(t *testing.T) {
	_, err := clientAnswering(t, "{}").ObjectJSON(t.Context(), cluster.Subject{Kind: "qubit", ID: "q"})
	if err == nil || !strings.Contains(err.Error(), "no JSON for a qubit") {
		t.Errorf("got %v", err)
	}
}
