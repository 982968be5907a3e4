package logs

import (
	"strings"
	"testing"

	"drover/cluster"
)

func cleanLines(text string) []string {
	var splitter lineSplitter
	return append(splitter.write([]byte(text)), splitter.flush()...)
}

func TestPickFindsTheTellingLine(t *testing.T) {
	goFrames := strings.Repeat("\ngoroutine 7 [chan receive]:\nmain.(*Pool).wait(0xc000012345, {0x1, 0x2})\n\t/src/pool.go:12 +0x1d\ncreated by main.run in goroutine 1\n", 60)
	for name, c := range map[string]struct{ log, want string }{
		"Go panic": {"ERROR retrying\npanic: nil map\n[signal SIGSEGV: segmentation violation]\n" + goFrames + "exit status 2\n", "panic: nil map"},
		"Python": {
			"Traceback (most recent call last):\n  File \"a.py\", line 1\n    raise KeyError(x)\nKeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\n" +
				"Traceback (most recent call last):\n  File \"a.py\", line 3\ndb.errors.UndefinedTable: no relation users\nLINE 1: select\n",
			"db.errors.UndefinedTable: no relation users",
		},
		"Java": {
			"Exception in thread \"main\" java.lang.IllegalStateException: no pool\n\tat a.B.c(B.java:1)\nCaused by: java.net.ConnectException: refused\n\tat a.B.d(B.java:2)\n\t... 12 more\n",
			"Caused by: java.net.ConnectException: refused",
		},
		"Node": {
			"/app/i.js:3\n  throw err;\n  ^\n\nError: connect ECONNREFUSED\n    at f (/app/i.js:3:9) {\n  code: 'X'\n}\n\nNode.js v20.1.0\nnpm ERR! code 1\n",
			"Error: connect ECONNREFUSED",
		},
		"Rust": {
			"thread 'main' panicked at src/main.rs:2:5:\nno port\nnote: run with `RUST_BACKTRACE=1` to display a backtrace\n",
			"thread 'main' panicked at src/main.rs:2:5: no port",
		},
		"Rust's chain of errors": {"Error: cannot start\n\nCaused by:\n    0: no config\n    1: disk gone\n", "Caused by: 1: disk gone"},
		"JSON":                   {`{"level":"error","ts":1,"msg":"no db","error":"refused"}` + "\n" + `{"level":"info","msg":"failed over"}`, "no db: refused"},
		"JSON with numbers":      {`{"level":60,"err":{"message":"no port"}}` + "\n" + `{"level":50,"msg":"closing"}`, "no port"},
		"JSON with an escape":    {`{"level":"error","msg":"a\u001b[2Jb"}`, `a\x1b[2Jb`},
		"logfmt":                 {"ts=1 level=error msg=\"no db\"\nts=2 level=info msg=\"error count\"\n", `level=error msg="no db"`},
		"shell":                  {"starting\n/bin/sh: 1: serve: not found\ncleaning up\n", "/bin/sh: 1: serve: not found"},
		"a time":                 {"2026/01/05 03:00:00 cannot bind\nexiting\n", "cannot bind"},
		"no error":               {"done, 0 errors\nthe column exists already\n", "the column exists already"},
		"an error long before":   {"ERROR once\n" + strings.Repeat("INFO served\n", 50), "INFO served"},
		"only a trace":           {"\tat a.B.c(B.java:1)\n", "at a.B.c(B.java:1)"},
		"a credential":           {"cannot reach postgres://app:hunter2@db/shop\n", "cannot reach postgres://app:[hidden]@db/shop"},
	} {
		if got := Pick(nil, cleanLines(c.log)); got.Line != c.want || got.Stream != cluster.Stderr {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func TestPickChoosesTheStream(t *testing.T) {
	for _, c := range []struct {
		stdout, stderr string
		want           cluster.LogStream
	}{
		{"", "\n", ""},
		{"bye", "", cluster.Stdout},
		{"bye", "oh", cluster.Stderr},
		{"FATAL no db", "error: no tty", cluster.Stdout},
		{"the column exists", "a.py:1: DeprecationWarning: cannot last", cluster.Stdout},
	} {
		if got := Pick(cleanLines(c.stdout), cleanLines(c.stderr)); got.Stream != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestPickKeepsBothEndsOfALongLine(t *testing.T) {
	line := Pick(nil, cleanLines("error: "+strings.Repeat("é ", 3000)+"disk full")).Line
	if len([]rune(line)) > maxExcerptLength || !strings.HasPrefix(line, "error: ") || !strings.HasSuffix(line, "disk full") {
		t.Errorf("got %q", line)
	}
}
