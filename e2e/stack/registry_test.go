//go:build stack

package stack_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"drover/clock"
	"drover/e2e/harness"
)

const registryHost = "127.0.0.1:5000"

// The repositories of the registry. Both hold /bin/busybox, and only the first /bin/sh.
const (
	shellRepository   = "team/app"
	noShellRepository = "team/bare"
)

// registry serves images over plain HTTP, which Docker accepts from a loopback address.
type registry struct {
	server *http.Server
	// documents has a document for each manifest and blob, by the path of its URL.
	documents sync.Map
	// isHanging holds every request for a manifest or a blob.
	isHanging atomic.Bool
}

type document struct {
	mediaType string
	content   []byte
}

func (d document) digest() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(d.content)) }

func (d document) descriptor() string {
	return fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q}`, d.mediaType, len(d.content), d.digest())
}

func (r *registry) start(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", registryHost)
	harness.Must(t, err)
	server := &http.Server{Handler: r}
	r.server = server
	go func() { _ = server.Serve(listener) }()
}

func (r *registry) stop() { _ = r.server.Close() }

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/v2/" {
		return
	}
	for r.isHanging.Load() {
		if clock.Sleep(request.Context(), 100*time.Millisecond) != nil {
			return
		}
	}
	value, _ := r.documents.Load(request.URL.Path)
	doc, isFound := value.(document)
	if !isFound {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, `{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}`)
		return
	}
	w.Header().Set("Content-Type", doc.mediaType)
	w.Header().Set("Docker-Content-Digest", doc.digest())
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(doc.content))
}

func imageName(repository, tag string) string { return registryHost + "/" + repository + ":" + tag }

// push publishes an image, and returns its name.
func (r *registry) push(t *testing.T, repository, tag string) string {
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	commands := []string{"sh", "sleep", "date"}
	if repository == noShellRepository {
		commands = nil
	}
	// Docker takes a layer that is not compressed under this type too.
	layer := document{"application/vnd.docker.image.rootfs.diff.tar.gzip", busyboxLayer(t, commands)}
	config := document{"application/vnd.docker.container.image.v1+json", fmt.Appendf(nil,
		`{"architecture": %q, "os": "linux", "config": {"Env": ["PATH=/bin"]}, "rootfs": {"type": "layers", "diff_ids": [%q]}}`,
		runtime.GOARCH, layer.digest())}
	manifest := document{manifestType, fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q, "config": %s, "layers": [%s]}`,
		manifestType, config.descriptor(), layer.descriptor())}
	prefix := "/v2/" + repository
	r.documents.Store(prefix+"/blobs/"+layer.digest(), layer)
	r.documents.Store(prefix+"/blobs/"+config.digest(), config)
	r.documents.Store(prefix+"/manifests/"+manifest.digest(), manifest)
	r.documents.Store(prefix+"/manifests/"+tag, manifest)
	return imageName(repository, tag)
}

// remove deletes a tag.
func (r *registry) remove(repository, tag string) {
	r.documents.Delete("/v2/" + repository + "/manifests/" + tag)
}

func busyboxLayer(t *testing.T, commands []string) []byte {
	busybox, err := os.ReadFile(programPath("busybox"))
	harness.Must(t, err)
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	harness.Must(t, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(busybox))}))
	_, err = archive.Write(busybox)
	harness.Must(t, err)
	for _, name := range commands {
		harness.Must(t, archive.WriteHeader(&tar.Header{Name: "bin/" + name, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	harness.Must(t, archive.Close())
	return layer.Bytes()
}
