package nomad

import (
	"fmt"
	"strings"
	"testing"

	"drover/cluster"
)

func editedWeb(t *testing.T, edits ...string) *StoredJob {
	t.Helper()
	job, err := ParseStoredJob([]byte(strings.NewReplacer(edits...).Replace(storedWeb)))
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestDiffListsAnAddedBlockAndMasksItsSecrets(t *testing.T) {
	added := `"old text"}, {"DestPath": "local/b", "EmbeddedTmpl": "key = 1", "Envvars": false, "Splay": 0}`
	diff := editedWeb(t).DiffTo(editedWeb(t, `"old text"}`, added, "first", "second"))
	describe := func(changes []cluster.FieldChange) string {
		var texts []string
		for _, c := range changes {
			texts = append(texts, fmt.Sprintf("%s %s>%s", c.ShortField, c.Old, c.New))
		}
		return strings.Join(texts, "; ")
	}
	const form = "Env[DB_PASSWORD] %s>%s; Templates[local/b].DestPath >local/b; Templates[local/b].EmbeddedTmpl >%s"
	if got, want := describe(diff.Masked), fmt.Sprintf(form, cluster.Masked, cluster.Masked, cluster.Masked); got != want {
		t.Errorf("masked, it is %q, want %q", got, want)
	}
	if got, want := describe(diff.Revealed), fmt.Sprintf(form, "first", "second", "key = 1"); got != want {
		t.Errorf("revealed, it is %q, want %q", got, want)
	}
}

func TestFieldsOfOneNameAreToldApart(t *testing.T) {
	withMeta := func(value string) *StoredJob {
		meta := `"Meta": {"v": "` + value + `"}`
		return editedWeb(t, `"Meta": null`, meta, `"Count": 2`, `"Count": 2, `+meta)
	}
	var names []string
	for _, c := range withMeta("1").ChangesTo(withMeta("2"), false) {
		names = append(names, c.ShortField)
	}
	if got, want := strings.Join(names, " "), "Meta[v] app.Meta[v]"; got != want {
		t.Errorf("the fields are %q, want %q", got, want)
	}
}

func TestARevertIsToldByItsTwin(t *testing.T) {
	var stored []*StoredJob
	var versions []cluster.JobVersion
	for i, pool := range []string{"small", "large", "small"} {
		number := uint64(2 - i)
		stored = append(stored, editedWeb(t, "small", pool, `"Version": 1`, fmt.Sprintf(`"Version": %d, "JobModifyIndex": %d`, number, 10+number)))
		versions = append(versions, cluster.JobVersion{Version: number, JobModifyIndex: 10 + number})
	}
	compared := compareVersions(versions, stored)
	if twin := compared[0].SameAs; twin == nil || *twin != 0 || compared[1].SameAs != nil || len(compared[2].Diff.Masked) > 0 {
		t.Errorf("got %+v", compared)
	}
}
