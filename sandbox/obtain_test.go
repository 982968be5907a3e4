//go:build unix

package sandbox_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"drover/e2e/harness"
	"drover/sandbox"
)

func nomadScript(version string) string { return "#!/bin/sh\necho 'Nomad v" + version + "'\n" }

// bareMachine empties PATH and the environment, and returns the one folder on PATH.
func bareMachine(t *testing.T) string {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	t.Setenv("DROVER_NOMAD", "")
	t.Setenv("DROVER_NOMAD_VERSION", "")
	return bin
}

func install(t *testing.T, path, script string) {
	t.Helper()
	harness.Must(t, os.WriteFile(path, []byte(script), 0o755))
}

func newKey(t *testing.T) (key *openpgp.Entity, armored string) {
	t.Helper()
	key, err := openpgp.NewEntity("releases", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	harness.Must(t, err)
	var public bytes.Buffer
	w, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	harness.Must(t, err)
	harness.Must(t, key.Serialize(w))
	harness.Must(t, w.Close())
	return key, public.String()
}

// releaseSite serves one signed release of DefaultVersion, laid out as HashiCorp's site is.
type releaseSite struct {
	source    sandbox.Source
	archive   []byte
	downloads atomic.Int32
}

func newReleaseSite(t *testing.T) *releaseSite {
	t.Helper()
	const v = sandbox.DefaultVersion
	var archive, signature bytes.Buffer
	zipper := zip.NewWriter(&archive)
	file, err := zipper.Create("nomad")
	harness.Must(t, err)
	_, err = file.Write([]byte(nomadScript(v)))
	harness.Must(t, err)
	harness.Must(t, zipper.Close())

	name := fmt.Sprintf("nomad_%s_%s_%s.zip", v, runtime.GOOS, runtime.GOARCH)
	sums := fmt.Sprintf("%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	key, public := newKey(t)
	harness.Must(t, openpgp.DetachSign(&signature, key, strings.NewReader(sums), nil))

	site := &releaseSite{archive: archive.Bytes()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch strings.TrimPrefix(r.URL.Path, "/nomad/"+v+"/") {
		case "index.json":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"name": "nomad", "version": %q, "shasums": "nomad_SHA256SUMS", "shasums_signature": "nomad_SHA256SUMS.sig", "shasums_signatures": ["nomad_SHA256SUMS.sig"],
				"builds": [{"name": "nomad", "version": %[1]q, "os": %q, "arch": %q, "filename": %q, "url": "http://%s/nomad/%[1]s/%[4]s"}]}`,
				v, runtime.GOOS, runtime.GOARCH, name, r.Host)
		case "nomad_SHA256SUMS":
			fmt.Fprint(w, sums)
		case "nomad_SHA256SUMS.sig":
			_, _ = w.Write(signature.Bytes())
		case name:
			site.downloads.Add(1)
			w.Header().Set("Content-Type", "application/zip")
			_, _ = w.Write(site.archive)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	site.source = sandbox.Source{CacheDir: t.TempDir(), ReleasesURL: server.URL, PublicKey: public}
	return site
}

func TestSignedReleaseIsFetchedOnceForManyCallers(t *testing.T) {
	bareMachine(t)
	site := newReleaseSite(t)
	var said atomic.Pointer[string]
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			bin, err := site.source.Obtain(t.Context(), func(step string) { said.Store(&step) })
			if err != nil || bin.Version.String() != sandbox.DefaultVersion {
				t.Errorf("got %v, %v", bin, err)
			}
		})
	}
	callers.Wait()
	if n := site.downloads.Load(); n != 1 {
		t.Fatalf("%d downloads", n)
	}
	if step := *said.Load(); !strings.Contains(step, sandbox.DefaultVersion) || !strings.Contains(step, site.source.CacheDir) {
		t.Errorf("%q should say what is fetched and where it goes", step)
	}
}

func TestUntrustedReleaseIsNotKept(t *testing.T) {
	for want, spoil := range map[string]func(*releaseSite){
		"signature": func(s *releaseSite) { _, s.source.PublicKey = newKey(t) },
		"checksum":  func(s *releaseSite) { s.archive = append(s.archive, 0) },
	} {
		bareMachine(t)
		site := newReleaseSite(t)
		spoil(site)
		if _, err := site.source.Obtain(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error about the %s, got %v", want, err)
		}
		if kept, _ := filepath.Glob(site.source.CacheDir + "/*/*"); len(kept) > 0 {
			t.Errorf("the cache holds %v", kept)
		}
	}
}

func TestSourcesAreTriedInOrder(t *testing.T) {
	bin := bareMachine(t)
	site := newReleaseSite(t)
	expect := func(version, dir string) {
		t.Helper()
		got, err := site.source.Obtain(t.Context(), nil)
		if err != nil || got.Version.String() != version || !strings.HasPrefix(got.Path, dir) {
			t.Fatalf("want %s in %s, got %v, %v", version, dir, got, err)
		}
	}

	install(t, bin+"/conda", "#!/bin/sh\necho no such package; exit 1")
	expect(sandbox.DefaultVersion, site.source.CacheDir)

	install(t, bin+"/nomad", nomadScript("1.7.7"))
	expect("1.7.7", bin)

	t.Setenv("DROVER_NOMAD_VERSION", "1.6.3")
	install(t, bin+"/packaged", nomadScript("1.6.3"))
	install(t, bin+"/micromamba", `#!/bin/sh
[ "$9" = nomad=1.6.3 ] && /bin/mkdir -p "$5/bin" && /bin/mv "$PATH/packaged" "$5/bin/nomad"`)
	expect("1.6.3", site.source.CacheDir)
	expect("1.6.3", site.source.CacheDir) // The package is gone, so this is the cache.

	install(t, bin+"/mine", nomadScript("1.4.9"))
	t.Setenv("DROVER_NOMAD", bin+"/mine")
	expect("1.4.9", bin)

	if n := site.downloads.Load(); n != 1 {
		t.Errorf("%d downloads", n)
	}
}

func TestBadSourceIsNamed(t *testing.T) {
	bin := bareMachine(t)
	install(t, bin+"/other", "#!/bin/sh\necho Consul v1.0.0")
	for want, source := range map[string]sandbox.Source{
		"is not a program": {Path: bin + "/missing"},
		"is not Nomad":     {Path: bin + "/other"},
		"not a version":    {Version: "../latest"},
	} {
		if _, err := source.Obtain(t.Context(), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
