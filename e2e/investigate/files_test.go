package investigate

import (
	"strings"
	"testing"

	"drover/e2e/harness"
	"drover/sandbox"
)

const oddFilesScript = `cd local
printf 'Permission denied' > denial
printf 'odd \033]0;owned\007 text' > 'a b?c=%41#d&e'
echo 'under a broken name' > 'two
lines'
printf 'ELF\000\001' > program
seq 400000 > large
touch empty
mkfifo pipe
mkdir inner; echo 'behind the link' > inner/note
ln -s inner shortcut
ln -s absent dangling
echo 'top secret' > ../secrets/key`

// openEntry opens the entry of the directory on screen whose name starts with a word.
func openEntry(screen *harness.Screen, word string) {
	screen.Await("NAME", "enter open")
	answerPrompt(screen, "/", "^"+word)
	screen.AwaitLine("▌", word)
	screen.Press("enter")
}

func filesOfAFinishedAllocation(t *testing.T, c *harness.Cluster) {
	job := sandbox.Job{Name: "litter", Type: "batch", Script: oddFilesScript, Template: `task = {{ env "NOMAD_TASK_NAME" }}`}
	submitJob(t, c, job)
	a := c.AwaitAllocs(job, "its end", func(l sandbox.Allocs) bool { return len(l.WithStatus("run", "complete")) == 1 })[0]

	screen := openOnAlloc(c.Drover().With("NOMAD_TOKEN="+c.CreateToken("no-files", readOnlyPolicy).SecretID), a)
	screen.Press("f")
	screen.Await("lacks read-fs in namespace default")

	const leastPolicy = `namespace "default" { capabilities = ["list-jobs", "read-job", "read-fs"] }`
	screen = openOnAlloc(c.Drover().With("NOMAD_TOKEN="+c.CreateToken("files", leastPolicy).SecretID), a)
	screen.Await("f files")
	screen.Press("f")
	screen.AwaitLine("▌", "main/local/rendered", "rendered template")
	screen.Press("enter")
	screen.Await("1 │ task = main")
	screen.Press("esc", "G", "enter")
	openEntry(screen, "secrets")
	openEntry(screen, "key")
	screen.Await("Nomad gives nobody the files in a task's secrets/")
	screen.Press("esc", "esc", "esc")
	openEntry(screen, "local")

	for _, file := range []struct{ name, want string }{
		{"denial", "1 │ Permission denied"},
		{"a", `1 │ odd \x1b]0;owned\x07 text`},
		{`"two`, "1 │ under a broken name"},
		{"program", "program is a binary file of 5 B"},
		{"empty", "empty is empty"},
		{"dangling", "a link to nothing"},
		{"shortcut", "note"},
	} {
		openEntry(screen, file.name)
		screen.Await(file.want)
		screen.Press("esc")
	}
	openEntry(screen, "pipe")
	screen.Await("pipe is a FIFO")

	openEntry(screen, "large")
	screen.Await("the first 1.0 MiB of 2.6 MiB", "3 │ 3")
	screen.Press("e")
	screen.Await("the last 1.0 MiB of 2.6 MiB", "│ 400000")
	answerPrompt(screen, "/", "345678")
	screen.AwaitLine("▌", "345678")
	if strings.Contains(screen.RawOutput(), "top secret") {
		screen.Fatalf("the secret was shown")
	}
}
