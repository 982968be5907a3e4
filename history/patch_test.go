package history

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestAChangedRecordIsStoredAsWhatChanged(t *testing.T) {
	withEvents := func(restarts int, types ...cluster.TaskEventType) *cluster.Alloc {
		app := cluster.Task{Name: "app", Restarts: restarts}
		for _, eventType := range types {
			app.Events = append(app.Events, cluster.TaskEvent{Type: eventType})
		}
		return &cluster.Alloc{ID: "a", Name: "web[0]", Canary: restarts == 0, Tasks: []cluster.Task{app, {Name: "proxy"}}}
	}
	dir := t.TempDir()
	w := NewWriter(dir, DefaultLimits)
	b := cluster.NewBuilder()
	for n, a := range []*cluster.Alloc{withEvents(0, "A", "B", "C"), withEvents(1, "B", "C", "D"), withEvents(1, "B", "C", "D")} {
		b.PutAlloc(a)
		must(t, w.Write(second(n), time.Duration(n)*time.Second, b.Snapshot(), nil))
	}
	path := w.segment.path + segmentSuffix
	must(t, w.Close())
	var patches []string
	must(t, readSegment(path, func(l line) error {
		if l.kind == "~allocs" {
			patches = append(patches, string(l.values))
		}
		return nil
	}))
	const want = `"a" {"canary":false,"tasks":[{"restarts":1,"events":{"drop":1,"add":[{"type":"D"}]}},{}]}`
	if len(patches) != 1 || patches[0] != want {
		t.Errorf("the patches are %q", patches)
	}
}

// withSecondMoment has an allocation with one task at second 0, and a line at second 1.
func withSecondMoment(t *testing.T, text string) *Reader {
	var lines bytes.Buffer
	w := lineWriter{out: &lines}
	for n, kind := range []string{`allocs {"id":"a","tasks":[{"name":"app"}]}`, text} {
		w.at = second(n)
		w.begin(kind)
		w.begin(momentEndLine)
	}
	w.endLine()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "a"+segmentSuffix), segmentOf(lines.Bytes()), 0o600))
	return open(t, dir)
}

func TestAPatchThatDoesNotFitIsDamage(t *testing.T) {
	for _, values := range []string{
		`"absent" {}`, `"a"`, `"a" null`, `"a" {"id":"b"}`, `"a" {"name":{}}`, `"a" {"created":{}}`, `"a" {"name":"cut"`,
		`"a" {"tasks":{"drop":2}}`, `"a" {"tasks":{"drop":-1}}`, `"a" {"tasks":{"sort":true}}`, `"a" {"tasks":{"add":{}}}`,
		`"a" {"tasks":[{"name":"new"},1]}`, `"a" {"tasks":[{"name":"new"}`, `"a" {"tasks":[{"name":"new"}]} "absent" {}`,
	} {
		r := withSecondMoment(t, "~allocs "+values)
		if r.At(second(1)) != nil || !strings.Contains(fmt.Sprint(r.Overview().Damage), "is damaged") {
			t.Errorf("%s is taken", values)
		}
		if name := r.At(second(0)).Alloc("a").Tasks[0].Name; name != "app" {
			t.Errorf("%s has changed the moment before to %q", values, name)
		}
	}
}

func TestAPatchMayHoldWhatALaterReleaseAdds(t *testing.T) {
	r := withSecondMoment(t, `~allocs "a" {"later":{"drop":[1]},"name":"web[0]"}`)
	if snap := r.At(second(1)); snap == nil || snap.Alloc("a").Name != "web[0]" {
		t.Error(r.Overview().Damage)
	}
}
