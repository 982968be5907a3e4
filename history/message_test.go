package history

import (
	"strings"
	"testing"

	"drover/cluster"
)

func TestASecretThatAnErrorQuotesReachesNoFile(t *testing.T) {
	const executing = `Template failed: (dynamic): execute: template: :1:19: executing "" at `
	for _, text := range []string{
		`failed to download artifact "http://user:CANARY@host:9001/x?token=CANARY": bad response code: 500`,
		`failed to download artifact "git::https://CANARY@host/repo"`,
		`failed to download artifact "https://user:CAN/ARY@CANARY@host/x"`,
		`failed to download artifact "git@host:repo?ref=main&sshkey=CANARY"`,
		`invalid environment variable: DB_PASSWORD=CANARY`,
		executing + `<parseInt>: error calling parseInt: strconv.ParseInt: parsing "a\"CANARY": invalid syntax`,
		executing + "<parseYAML>: cannot unmarshal !!str `CANARY` into a map",
		executing + `<.Data>: range can't iterate over CANARY`,
		executing + `<parseBool>: parsing "CANARY...`,
		`Template failed: (dynamic): parse: template: :1: bad number syntax: "1CANARY"`,
	} {
		b := cluster.NewBuilder()
		b.PutAlloc(&cluster.Alloc{ID: "a", ClientDescription: text, Tasks: []cluster.Task{{Events: []cluster.TaskEvent{{Message: text}}}}})
		b.PutNode(&cluster.Node{ID: "n", Events: []cluster.NodeEvent{{Message: text}}})
		b.AddEvent(cluster.Event{Text: "failed: t, " + text})
		dir := t.TempDir()
		w := NewWriter(dir, DefaultLimits)
		must(t, w.Write(second(0), 0, b.Snapshot(), nil))
		must(t, w.Close())
		stored := textOfLines(t, dir)
		if strings.Contains(stored, "ARY") || !strings.Contains(stored, cluster.Masked) {
			t.Errorf("%s is stored as:\n%s", text, stored)
		}
	}
}

func TestAMessageKeepsWhatTheRulesRead(t *testing.T) {
	for _, text := range []string{
		`Missing: vault.read(secret/data/db), nomad.var.block(nomad/jobs/web@default.global)`,
		`Vault: failed to derive vault token: Vault is sealed`,
		`Exit Code: 137, Exit Message: "OOM Killed"`,
		`failed to download artifact "https://host/app@v2.tgz": bad response code: 404`,
		`rpc error: code = Unknown desc = volume is in use`,
	} {
		if got := newMessage(text); string(got) != text {
			t.Errorf("%s is stored as %s", text, got)
		}
	}
}

// textOfLines is all that a folder's only segment holds.
func textOfLines(t *testing.T, dir string) string {
	files, err := listSegments(dir)
	must(t, err)
	var text strings.Builder
	must(t, readSegment(files[0].path+segmentSuffix, func(l line) error {
		text.Write(l.values)
		return nil
	}))
	return text.String()
}
