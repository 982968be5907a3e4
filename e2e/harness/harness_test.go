//go:build unix

package harness

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestMain(m *testing.M) {
	// A shell stands in for drover, so that each test chooses what is written.
	binaryPath = "/bin/sh"
	m.Run()
}

func TestScreenShowsWhatATerminalWould(t *testing.T) {
	s := NewDrover(t).Open(40, 5, "-c", `printf '\033]2;busy\007\007wide 界 \033[31mred\033[0m\n'; read word; echo "got $word at $(stty size)"; exit 3`)

	if cell := s.AwaitCells("red")[0]; cell.Content != "r" || cell.Style.Fg != ansi.Red {
		t.Errorf("the cell is %+v", cell)
	}
	if s.Title() != "busy" || s.BellCount() != 1 {
		t.Errorf("the title is %q and the bell rang %d times", s.Title(), s.BellCount())
	}
	s.Resize(50, 7)
	s.Type("hix")
	s.Press("backspace", "enter")
	s.AwaitLine("got hi at", "7 50")
	if code := s.Wait(); code != 3 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestTitleMayHoldAnyCharacter(t *testing.T) {
	s := NewDrover(t).Open(40, 5, "-c", `printf '\033]2;✖ 2 problems\007done'`)
	s.Await("done")
	if s.Title() != "✖ 2 problems" || strings.TrimSpace(s.Text()) != "done" || s.BellCount() != 0 {
		s.Fatalf("the title is %q and the bell rang %d times", s.Title(), s.BellCount())
	}
}

func TestHangUpSendsTheSignal(t *testing.T) {
	s := NewDrover(t).Open(40, 5, "-c", `trap 'exit 7' HUP; echo ready; while true; do sleep 0.05; done`)
	s.Await("ready")
	s.HangUp()
	if code := s.Wait(); code != 7 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestStalledTerminalTakesKeysAndCatchesUp(t *testing.T) {
	d := NewDrover(t)
	s := d.Open(40, 5, "-c", `read go; echo written; touch wrote; read stop`)
	s.StopReading()
	s.Press("enter")
	Await(t, "the write", func() bool { _, err := os.Stat(filepath.Join(d.Home, "wrote")); return err == nil })
	if s.BytesWritten() != 0 {
		s.Fatalf("a stalled terminal read %q", s.RawOutput())
	}
	s.ResumeReading()
	s.Await("written")
}

func TestRunInheritsNothing(t *testing.T) {
	t.Setenv("NOMAD_NAMESPACE", "outer")
	d := NewDrover(t, "A=1", "B=1").With("A=2", "B")
	d.Stdin = "typed"
	d.Prepare = func(cmd *exec.Cmd) { cmd.Args = append(cmd.Args, "zero") }
	d.Run("-c", `echo "[$A$B$NOMAD_NAMESPACE] $0 $(cat)"; echo "$HOME" >&2; exit 4`).Expect(4, "[2] zero typed", d.Home)
}

func TestProxyRecordsAnswersStallsAndCuts(t *testing.T) {
	lines := make(chan string)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for {
			_ = http.NewResponseController(w).Flush()
			select {
			case line := <-lines:
				_, _ = io.WriteString(w, line)
			case <-r.Context().Done():
				return
			}
		}
	}))
	t.Cleanup(origin.Close)
	p := NewProxy(t, origin.URL)
	get := func(path string) (int, *bufio.Reader) {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.URL+path, nil)
		Must(t, err)
		resp, err := http.DefaultClient.Do(req)
		Must(t, err)
		t.Cleanup(func() { _ = resp.Body.Close() })
		return resp.StatusCode, bufio.NewReader(resp.Body)
	}

	undo := p.Fail("/v1", http.StatusTooManyRequests, "slow down")
	if status, _ := get("/v1/stream"); status != http.StatusTooManyRequests {
		t.Errorf("the status is %d", status)
	}
	undo()

	_, stream := get("/v1/stream?index=4")
	release := p.Stall("/v1/stream")
	lines <- "held\n"
	release()
	if line, err := stream.ReadString('\n'); line != "held\n" {
		t.Errorf("after the stall came %q, %v", line, err)
	}
	p.Cut("/v1/stream")
	if _, err := stream.ReadByte(); err == nil {
		t.Error("the stream outlived its cut")
	}
	if seen := p.Requests("/v1/"); len(seen) != 2 || seen[1].Query.Get("index") != "4" {
		t.Errorf("the requests are %v", seen)
	}
}
