package nomad

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"drover/cluster"
)

func frame(data string) string {
	return fmt.Sprintf(`{"Data":%q,"File":"f"}`, base64.StdEncoding.EncodeToString([]byte(data)))
}

// Every body comes with the status 200, after a stat that succeeded.
func TestAnErrorIsNeverAFilesContent(t *testing.T) {
	const denial = "Permission denied"
	for name, tc := range map[string]struct {
		body, want string
		isExpected func(error) bool
	}{
		"content like an error": {body: "{}" + frame(denial[:5]) + frame(denial[5:]), want: denial},
		"a file that has grown": {body: frame(denial + "!"), want: denial + "!"},
		"a denial of that size": {body: denial, isExpected: IsDenied},
		"a dead node":           {body: "No path to node", isExpected: func(err error) bool { return errors.Is(err, ErrNodeUnreachable) }},
		"a frozen node":         {body: "", isExpected: func(err error) bool { return errors.Is(err, errShortFile) }},
		"a part":                {body: frame("Perm"), isExpected: func(err error) bool { return errors.Is(err, errShortFile) }},
		"an error after a part": {body: frame("Perm") + "rpc error: EOF", isExpected: IsAgentFailure},
		"a secret with an odd name": {
			body:       "Reading secret file prohibited: /main/secrets/no path to node",
			isExpected: func(err error) bool { return errors.Is(err, ErrSecretFile) },
		},
		"the node's own refusal": {
			body:       "open /data/alloc/f: permission denied",
			isExpected: func(err error) bool { return errors.Is(err, ErrFileForbidden) },
		},
	} {
		c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/stat/") {
				fmt.Fprintf(w, `{"Name":"f","Size":%d,"FileMode":"-rw-r--r--"}`, len(denial))
				return
			}
			fmt.Fprint(w, tc.body)
		})})
		content, err := c.ReadFile(t.Context(), &cluster.Alloc{ID: "a"}, "f", false)
		isRight := err == nil
		if tc.isExpected != nil {
			isRight = tc.isExpected(err)
		}
		if !isRight || string(content.Data) != tc.want {
			t.Errorf("%s: got %q and the error %v", name, content.Data, err)
		}
	}
}

func TestAHugeDirectoryIsCounted(t *testing.T) {
	c := newClient(t, Config{Address: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		const entry = `{"Name":"f","FileMode":"-rw-r--r--"}`
		fmt.Fprint(w, "["+strings.Repeat(entry+",", MaxListedFiles+2)+entry+"]")
	})})
	list, err := c.ListFiles(t.Context(), &cluster.Alloc{ID: "a"}, "")
	if err != nil || len(list.Files) != MaxListedFiles || list.LeftOut != 3 {
		t.Errorf("got %d files, %d left out and the error %v", len(list.Files), list.LeftOut, err)
	}
}

func TestFileKinds(t *testing.T) {
	for mode, want := range map[string]cluster.FileKind{
		"-rw-r--r--": cluster.RegularFile, "ugrwxr-xr-x": cluster.RegularFile, "Lrwxrwxrwx": cluster.Symlink,
		"prw-------": cluster.FIFO, "Srwxr-xr-x": cluster.Socket, "Dcrw-rw-rw-": cluster.DeviceFile,
	} {
		if got := (wireFile{FileMode: mode}).kind(); got != want {
			t.Errorf("%s is a %s, want a %s", mode, got, want)
		}
	}
}

func TestTemplateDestinations(t *testing.T) {
	for destination, want := range map[string]string{
		"local/a.conf":                 "file web/local/a.conf",
		"/etc/a.conf":                  "file web/etc/a.conf",
		"${NOMAD_TASK_DIR}/a":          "file web/local/a",
		"${NOMAD_SECRETS_DIR}/env":     "file web/secrets/env",
		"${NOMAD_ALLOC_DIR}/data/a":    "file alloc/data/a",
		"local/a-${NOMAD_ALLOC_INDEX}": "directory web/local",
	} {
		file := templateFile("web", destination)
		if got := string(file.Kind) + " " + file.Path; got != want {
			t.Errorf("%s: got %s, want %s", destination, got, want)
		}
	}
}
