package sandbox

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/nomad/api"
)

// BadDeploy deploys version 1 of checkout, whose pool of connections is too small. It passes
// its check while it is deployed, and fails it once there is traffic. Version 0 bears the
// traffic, so a revert cures it. It needs perl: see HasPerl.
var BadDeploy = Incident{
	Name:  "a service that goes bad after a deploy",
	Job:   "checkout",
	stage: stageBadDeploy,
}

// HasPerl reports whether this machine can run the scripts that answer HTTP.
func HasPerl(ctx context.Context) bool {
	return exec.CommandContext(ctx, "perl", "-MIO::Socket::INET", "-e", "1").Run() == nil
}

// checkoutScript answers the health check. Under traffic with a small pool, it fails the
// check, and the orders that wait fill most of its memory.
const checkoutScript = `exec perl -MIO::Socket::INET -e '
$| = 1;
$SIG{PIPE} = "IGNORE";
my $server = IO::Socket::INET->new(LocalAddr => $ENV{NOMAD_ADDR_http}, Listen => 16, ReuseAddr => 1)
  or die "cannot listen: $!\n";
print "INFO  checkout $ENV{RELEASE} is up, with $ENV{DB_POOL} database connections\n";
my @waiting;
while (my $client = $server->accept) {
  while (my $line = <$client>) { last if $line eq "\r\n" }
  if ($ENV{DB_POOL} < 10 && -e "$ENV{SHARED}/checkout-traffic") {
    push @waiting, "x" x 4_000_000 if @waiting < 13;
    print STDERR "ERROR all $ENV{DB_POOL} database connections are busy; ", 30 * @waiting, " orders wait\n";
    print $client "HTTP/1.0 503 Service Unavailable\r\n\r\nno free database connection\n";
  } else {
    print $client "HTTP/1.0 200 OK\r\n\r\nok\n";
  }
  close $client;
}'`

func checkoutTemplate(timeout string) string {
	return `[server]
listen = {{ env "NOMAD_ADDR_http" }}

[database]
host = ledger.internal
pool = {{ env "DB_POOL" }}
timeout = ` + timeout + "\n"
}

func stageBadDeploy(ctx context.Context, c *Cluster, job Job) error {
	job.Group = "web"
	job.Count = 2
	job.Node = c.undrainedClient()
	job.Service = job.Name
	job.HTTPCheckPath = "/ready"
	job.Script = checkoutScript
	job.MemoryMB = 80
	job.Edit = func(j *api.Job) {
		group := j.TaskGroups[0]
		group.Update.MaxParallel = new(2)
		group.Tasks[0].Templates[0].DestPath = new("local/checkout.conf")
	}
	job.Env = map[string]string{"RELEASE": "2.7", "DB_POOL": "20"}
	job.Template = checkoutTemplate("5s")
	if err := c.Deploy(ctx, job); err != nil {
		return err
	}
	job.Env = map[string]string{"RELEASE": "2.8", "DB_POOL": "2"}
	job.Template = checkoutTemplate("30s")
	if err := c.Deploy(ctx, job); err != nil {
		return err
	}
	return writeAgentFile(filepath.Join(c.SharedDir, "checkout-traffic"), nil)
}
