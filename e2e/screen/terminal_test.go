//go:build unix

package screen

import (
	"image/color"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/vt"

	"drover/e2e/harness"
	"drover/sandbox"
)

// stallTerminal stops the terminal reading, and has drover redraw until its writes block.
// Each pair of keys leaves the screen as it was.
func stallTerminal(screen *harness.Screen) {
	screen.StopReading()
	for range 40 {
		for range 2 {
			screen.Press("?")
			time.Sleep(25 * time.Millisecond) // long enough for a frame
		}
	}
}

func TestTerminals(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{Clients: sandbox.DefaultClients(1), ACL: true})
	c.CreateNamespace("prod")
	const hostile = "evil\x1b]0;owned\a\x1b[2J"
	c.Deploy(sandbox.Job{Name: "payments-reconciler"}, sandbox.Job{Name: "注文", Namespace: "prod"})
	c.Submit(sandbox.Job{Name: hostile, MemoryMB: 9000})
	story := func(name string, tell func(t *testing.T, d *harness.Drover)) {
		t.Run(name, func(t *testing.T) { tell(t, c.ForSubtest(t).Drover()) })
	}

	story("a query opens Allocs with its matches marked", func(t *testing.T, d *harness.Drover) {
		screen := openDashboard(d, "payrec")
		screen.Await("/payrec · 1 of 1")
		var marked string
		for _, cell := range screen.AwaitCells("payments-reconciler") {
			if cell.Style.Underline != uv.UnderlineNone {
				marked += cell.Content
			}
		}
		if marked != "payrec" {
			t.Errorf("%q is marked", marked)
		}
		screen.Press("esc", "/")
		screen.Paste(c.ForSubtest(t).Allocs(sandbox.Job{Name: "注文", Namespace: "prod"})[0].ID)
		screen.AwaitLine("▌", "注文.app[0]@prod")
	})

	story("namespaces and sizes", func(_ *testing.T, d *harness.Drover) {
		screen := openDashboard(d)
		screen.Type("4nprod\r")
		screen.Await("namespace prod", "Jobs 1", "注文")
		screen.Resize(250, 70)
		screen.AwaitLine("NAME", "DEPLOYMENT", "│ 注文")
		screen.Resize(40, 10)
		screen.Await("too small")
		screen.Resize(80, 24)
		screen.AwaitLine("▌", "注文", "1/1")
	})

	story("an escape sequence in a name stays text", func(_ *testing.T, d *harness.Drover) {
		screen := openDashboard(d)
		for _, view := range []string{"1", "4", "5", "6"} {
			searchAndSelect(screen, view, "evil", "evil")
			screen.Await(`evil\x1b]0;owned\x07\x1b[2J`)
		}
		if strings.Contains(screen.RawOutput(), "\x1b]0;owned") {
			screen.Fatalf("the sequence reached the terminal")
		}
	})

	story("no colour, 16 colours and ASCII", func(t *testing.T, d *harness.Drover) {
		for env, unwanted := range map[string]string{
			"NO_COLOR=1": `\x1b\[([0-9]+;)*(3[0-8]|4[0-8]|9[0-7])(;[0-9]+)*m`,
			"TERM=xterm": `[34]8;[25];`,
		} {
			screen := d.With(env, "COLORTERM=", "LC_ALL=C").Open(80, 24, "-grace=0s")
			screen.Await("* live", "X placement blocked")
			isSymbol := func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsLetter(r) } // a job has a Japanese name
			if raw := screen.RawOutput(); regexp.MustCompile(unwanted).MatchString(raw) || strings.ContainsFunc(raw, isSymbol) {
				t.Errorf("with %s: %q", env, raw)
			}
		}
	})

	story("a light background gets dark text", func(t *testing.T, d *harness.Drover) {
		screen := d.OpenWithSetup(func(e *vt.Emulator) { e.SetBackgroundColor(color.White) }, 80, 24)
		harness.Await(t, "a dark green", func() bool {
			_, green, _, _ := screen.AwaitCells("live")[0].Style.Fg.RGBA()
			return green < 0xa000
		})
	})

	story("a cursor move is small", func(t *testing.T, d *harness.Drover) {
		screen := openDashboard(d)
		screen.Press("4")
		screen.Await("1 of 3")
		before := screen.BytesWritten()
		screen.Press("j")
		screen.Await("2 of 3")
		if n := screen.BytesWritten() - before; n > 2000 {
			t.Errorf("it took %d bytes", n)
		}
	})

	story("a token that sees little is told so", func(t *testing.T, d *harness.Drover) {
		token := c.ForSubtest(t).CreateToken("prod", `namespace "prod" { policy = "read" }`)
		screen := openDashboard(d.With("NOMAD_TOKEN=" + token.SecretID))
		screen.Await("Cannot see nodes", "Cannot tell whether all is well", "Problems ?")
		screen.Press("3")
		screen.Await("Nothing to show, but drover has not seen nodes")
	})

	story("a hang-up or a signal ends it, even on a stalled terminal", func(_ *testing.T, d *harness.Drover) {
		screen := openDashboard(d)
		screen.HangUp()
		screen.Wait()

		screen = openDashboard(d)
		stallTerminal(screen)
		screen.Signal(syscall.SIGHUP)
		harness.Await(t, "drover to exit", func() bool { return !screen.IsRunning() })
		screen.ResumeReading()
	})

	story("without a terminal it prints what check prints", func(_ *testing.T, d *harness.Drover) {
		d.Run("-grace=0s").Expect(2, "evil").ExpectNone("\x1b")
		d.Run("drian").Expect(2, `did you mean "drain"?`)
		d.Run("drian", "c1").Expect(2, `did you mean "drain"?`)
		screen := d.With("TERM=dumb").Open(80, 24, "-grace=0s")
		if code := screen.Wait(); code != 2 || strings.Contains(screen.RawOutput(), "\x1b") {
			screen.Fatalf("exit code %d, or an escape sequence", code)
		}
	})

	story("a bad start gets one line", func(t *testing.T, d *harness.Drover) {
		for says, screen := range map[string]*harness.Screen{
			"too small": d.Open(59, 24),
			"refused":   d.Open(200, 24, "-address", harness.RefusingAddr(t)),
			"token":     d.Open(200, 24, "-token", "00000000-0000-0000-0000-000000000000"),
		} {
			code := screen.Wait()
			screen.Await("drover: ", says)
			if code != 1 || strings.Count(screen.RawOutput(), "\n") != 1 {
				screen.Fatalf("exit code %d, or more than one line", code)
			}
		}
	})
}
