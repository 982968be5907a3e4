package nomad

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/cluster"
)

// Nomad's api types are written for encoding/json, and a job that is read is sent back in a plan.
func TestAPITypesAreCodedAsEncodingJSONDoes(t *testing.T) {
	const reply = `{"id":"web","Name":"first","Name":"bad ` + "\xff" + `","Priority":null,"Payload":"aGk=","Meta":{"b":"<&>","a":""},
		"TaskGroups":[{"ShutdownDelay":5000000000,"Tasks":[{"Config":{"args":[1.5,"x",null]},"Env":null}]}]}`
	var sent []byte
	c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ = io.ReadAll(r.Body)
		_, _ = io.WriteString(w, reply)
	})})
	var got, want api.Job
	if err := json.Unmarshal([]byte(reply), &want); err != nil {
		t.Fatal(err)
	}
	if err := c.DryRun(t.Context(), "/v1/x", nil, &want, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	if wantSent, _ := json.Marshal(&want); string(sent) != string(wantSent) {
		t.Errorf("sent\n%s\nwant\n%s", sent, wantSent)
	}
}

func TestALogThatIsCutShortIsInterrupted(t *testing.T) {
	var got string
	request := LogRequest{Alloc: &cluster.Alloc{ID: "a"}}
	err := clientAnswering(t, `{"Data":"aGk="}{}{"Data":"aG`).Logs(t.Context(), request, func(chunk LogChunk) error {
		got += string(chunk.Data)
		return nil
	})
	if got != "hi" || FaultOf(err) != Interrupted {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestAFieldOfAnotherTypeIsNamed(t *testing.T) {
	c := clientAnswering(t, `{"ID":"web","Type":{"secret":1}}`)
	_, wireErr := c.Job(t.Context(), cluster.JobKey{ID: "web"})
	apiErr := c.Get(t.Context(), "/v1/job/web", nil, new(api.Job))
	for _, err := range []error{wireErr, apiErr} {
		if FaultOf(err) != Malformed || !strings.Contains(err.Error(), `the field "Type"`) {
			t.Errorf("got %v", err)
		}
	}
}
