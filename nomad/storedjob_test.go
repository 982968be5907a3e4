package nomad

import (
	"fmt"
	"strings"
	"testing"
)

const storedWeb = `{"ID": "web", "Namespace": "default", "Version": 1, "Stable": true, "Stop": false, "Meta": null, "TaskGroups": [{
	"Name": "app", "Count": 2, "Scaling": {"ID": "one", "Enabled": true}, "Tasks": [{
		"Name": "main", "KillTimeout": 5000000000, "Env": {"POOL": "small", "DB_PASSWORD": "first"},
		"Config": {"image": "web:1", "args": ["--token", "abc"], "auth": [{"password": "open"}]},
		"Templates": [{"DestPath": "local/a", "EmbeddedTmpl": "old text"}]}]}]}`

func TestChangesBetweenStoredVersions(t *testing.T) {
	parse := func(document string) *StoredJob {
		job, err := ParseStoredJob([]byte(document))
		if err != nil {
			t.Fatal(err)
		}
		return job
	}
	describe := func(to *StoredJob, showsValues bool) string {
		var texts []string
		for _, c := range parse(storedWeb).ChangesTo(to, showsValues) {
			texts = append(texts, fmt.Sprint(c.ShortField, ": ", c.DescribeValues()))
		}
		return strings.Join(texts, "; ")
	}
	for _, tc := range []struct {
		edits             []string
		plain, withValues string
	}{
		{edits: []string{`"Version": 1`, `"Version": 2`, `"Stable": true`, `"Stable": false`, `"one"`, `"two"`}},
		{edits: []string{`"Stop": false`, `"Stop": true`, `"Enabled": true`, `"Enabled": false`}},
		{edits: []string{`"Meta": null`, `"Meta": {"drover.rerun": "7"}`}},
		{[]string{`"Count": 2`, `"Count": 3`}, "Count: 2 => 3", "Count: 2 => 3"},
		{[]string{"web:1", "web:2"}, "Config.image: web:1 => web:2", "Config.image: web:1 => web:2"},
		{[]string{"small", "large"}, "Env[POOL]: edited", "Env[POOL]: small => large"},
		{[]string{"5000000000", "60000000000"}, "KillTimeout: edited", "KillTimeout: 5s => 1m0s"},
		{[]string{"first", "second"}, "Env[DB_PASSWORD]: edited", "Env[DB_PASSWORD]: edited, [hidden]"},
		{[]string{"abc", "xyz"}, "Config.args[1]: edited", "Config.args[1]: edited, [hidden]"},
		{[]string{"open", "shut"}, "Config.auth[0][password]: edited", "Config.auth[0][password]: edited, [hidden]"},
		{[]string{"old text", "new text"}, "Templates[local/a].EmbeddedTmpl: edited", "Templates[local/a].EmbeddedTmpl: edited, [hidden]"},
	} {
		other := parse(strings.NewReplacer(tc.edits...).Replace(storedWeb))
		if got := describe(other, false); got != tc.plain {
			t.Errorf("%q: got %q, want %q", tc.edits, got, tc.plain)
		}
		if got := describe(other, true); got != tc.withValues {
			t.Errorf("%q with values: got %q, want %q", tc.edits, got, tc.withValues)
		}
	}
}
