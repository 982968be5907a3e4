package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Scripts for tasks. A script runs under /bin/sh. Write $NAME and not ${NAME},
// which Nomad would try to fill in.
const (
	// IdleScript runs until it is told to stop.
	IdleScript = "exec sleep 86400"
	// IgnoreSignalsScript ignores its stop signal, so that only kill_timeout or SIGKILL ends it.
	// A signal that comes within moments of its start may still end it.
	IgnoreSignalsScript = "trap '' INT TERM; exec sleep 86400"
	// SucceedScript succeeds at once.
	SucceedScript = "true"
)

// writesNothing reports whether a script is known to leave stdout and stderr empty.
func writesNothing(script string) bool {
	switch script {
	case "", IdleScript, IgnoreSignalsScript, SucceedScript, HTTPServerScript:
		return true
	}
	return strings.HasPrefix(script, recordFunction)
}

// CrashScript runs for a while, writes message to stderr and exits with code.
func CrashScript(after time.Duration, code int, message string) string {
	return fmt.Sprintf("sleep %.3f; cat >&2 <<'END'\n%s\nEND\nexit %d", after.Seconds(), message, code)
}

// HTTPServerScript answers every request on the port labelled "http" with 200 and
// "ok", or with 503 and "out of order" after Cluster.SetHTTPFailing. It needs perl.
const HTTPServerScript = `exec perl -MIO::Socket::INET -e '
$SIG{PIPE} = "IGNORE";
my $server = IO::Socket::INET->new(LocalAddr => $ENV{NOMAD_ADDR_http}, Listen => 16, ReuseAddr => 1)
  or die "cannot listen: $!\n";
while (my $client = $server->accept) {
  while (my $line = <$client>) { last if $line eq "\r\n" }
  if (-e "$ENV{SHARED}/http-failing-$ENV{NOMAD_ALLOC_ID}") {
    print $client "HTTP/1.0 503 Service Unavailable\r\n\r\nout of order\n";
  } else {
    print $client "HTTP/1.0 200 OK\r\n\r\nok\n";
  }
  close $client;
}'`

// SetHTTPFailing sets whether the HTTPServerScript of one allocation answers 503.
func (c *Cluster) SetHTTPFailing(allocID string, isFailing bool) error {
	flagFile := filepath.Join(c.SharedDir, "http-failing-"+allocID)
	if isFailing {
		return writeAgentFile(flagFile, nil)
	}
	if err := os.Remove(flagFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
