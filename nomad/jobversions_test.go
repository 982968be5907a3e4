package nomad

import (
	"testing"

	"drover/cluster"
)

func TestSubmitterIsNamedOnlyWhereNomadRecordsIt(t *testing.T) {
	edit := cluster.JobVersion{Changes: []cluster.FieldChange{{Field: "app.main.Env[A]"}}}
	scaling := cluster.JobVersion{Changes: []cluster.FieldChange{{Field: "app.Count"}}}
	stable := wireVersion{Version: 1, NomadTokenID: "ann", Stable: true}
	failed := wireVersion{Version: 2, NomadTokenID: "other", TaskGroups: make([]wireVersionGroup, 1)}
	failed.TaskGroups[0].Update.AutoRevert = true
	for name, c := range map[string]struct {
		version wireVersion
		record  cluster.JobVersion
		older   []wireVersion
		want    bool
	}{
		"the first":                {wireVersion{}, cluster.JobVersion{}, nil, true},
		"the oldest that is kept":  {wireVersion{Version: 7}, cluster.JobVersion{}, nil, false},
		"a child":                  {wireVersion{ParentID: "render"}, cluster.JobVersion{}, nil, false},
		"an edit":                  {wireVersion{Version: 2, NomadTokenID: "ann"}, edit, []wireVersion{stable}, true},
		"a scaling":                {wireVersion{Version: 2, NomadTokenID: "ann"}, scaling, []wireVersion{stable}, false},
		"a count by another token": {wireVersion{Version: 2, NomadTokenID: "other"}, scaling, []wireVersion{stable}, true},
		"a stop":                   {wireVersion{Version: 2, Stop: true}, cluster.JobVersion{}, []wireVersion{stable}, false},
		"an automatic revert":      {wireVersion{Version: 3, NomadTokenID: "ann"}, edit, []wireVersion{failed, stable}, false},
	} {
		if got := c.version.namesItsSubmitter(&c.record, c.older); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestDiffValues(t *testing.T) {
	for _, c := range []struct{ field, value, plain, withValues string }{
		{"MemoryMB", "64", "64", "64"},
		{"Env[DB_POOL]", "10", "", "10"},
		{"Env[DBPASS]", "word", "", cluster.Masked},
		{"Env[ROOTPW]", "word", "", cluster.Masked},
		{"Env[BYPASS]", "yes", "", "yes"},
		{"Env[DB_PASS]", "word", "", cluster.Masked},
		{"Env[X]", "0c5e1a52-7d1f-4c5e-9d57-3b1b0c1f2a3e", "", cluster.Masked},
		{"Env[URL]", "amqp://a:word@mq", "", "amqp://a:[hidden]@mq"},
		{"EmbeddedTmpl", "text", "", cluster.Masked},
		{"args[1]", "word", "", cluster.Masked},
		{"args[2]", "word", "", "word"},
	} {
		diff := wireDiff{Fields: []wireDiff{
			{Type: "None", Name: "args[0]", Old: "--password", New: "--password"},
			{Type: "Added", Name: c.field, New: c.value},
		}}
		plain := diffReader{version: &wireVersion{}}.changes(&diff, diffPath{})[0].New
		withValues := diffReader{version: &wireVersion{}, showsValues: true}.changes(&diff, diffPath{})[0].New
		if plain != c.plain || withValues != c.withValues {
			t.Errorf("%s is %q, and %q with values", c.field, plain, withValues)
		}
	}
}

func TestAnArgumentIsMaskedByItsProgram(t *testing.T) {
	for command, want := range map[string]string{"/usr/bin/mysql": cluster.Masked, "server": "-pword"} {
		diff := wireDiff{Fields: []wireDiff{
			{Type: "Added", Name: "args[3]", New: "-pword"},
			{Type: "None", Name: "command", Old: command, New: command},
		}}
		if got := (diffReader{version: &wireVersion{}, showsValues: true}).changes(&diff, diffPath{})[0].New; got != want {
			t.Errorf("after %s it is %q, want %q", command, got, want)
		}
	}
}
