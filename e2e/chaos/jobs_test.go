package chaos

import (
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

// processMarker is the argument by which a task is found in the process table.
const processMarker = "chaos-task"

// Files in the shared folder that steer the tasks, or that they write. Each name
// is followed by an allocation's ID or a job's.
const (
	sickFlag      = "sick-"       // this allocation answers 503
	sickNewFlag   = "sick-new-"   // processes of this job that start from now on answer 503
	brokenFlag    = "broken-"     // this allocation exits as soon as it starts
	portTakenFlag = "port-taken-" // a task of this job found its port in use
	finishedFlag  = "finished-"   // this allocation has done its batch work
)

// taskScript is every task. It listens a moment after its start, stops listening
// on its stop signal and lives on for LINGER seconds. With DISK, it writes its
// allocation's ID to its disk, unless it has inherited one.
const taskScript = `exec perl -e '
use Socket;
sub flag { "$ENV{SHARED}/$_[0]" }
sub pause { select undef, undef, undef, $_[0] }
my ($alloc, $job) = ($ENV{NOMAD_ALLOC_ID}, $ENV{NOMAD_JOB_NAME});
exit 1 if -e flag "` + brokenFlag + `$alloc";
my $isNew = -e flag "` + sickNewFlag + `$job";
$SIG{PIPE} = "IGNORE";
$SIG{INT} = $SIG{TERM} = sub { close SERVER; pause $ENV{LINGER}; exit 0 };
my $disk = "$ENV{NOMAD_ALLOC_DIR}/data/origin";
if ($ENV{DISK} and not -e $disk) { open my $file, ">", $disk; print $file $alloc }
unless ($ENV{NOMAD_PORT_http}) {
  sleep($ENV{LIFETIME} || 86400);
  open my $file, ">", flag "` + finishedFlag + `$alloc";
  exit 0;
}
pause 0.3;
socket SERVER, PF_INET, SOCK_STREAM, 0;
setsockopt SERVER, SOL_SOCKET, SO_REUSEADDR, 1;
unless (bind SERVER, sockaddr_in($ENV{NOMAD_PORT_http}, inet_aton($ENV{NOMAD_IP_http}))) {
  open my $file, ">", flag "` + portTakenFlag + `$job";
  die "cannot listen: $!\n";
}
listen SERVER, 16;
while (accept my $client, SERVER) {
  while (my $line = <$client>) { last if $line eq "\r\n" }
  my $isSick = (-e flag "` + sickFlag + `$alloc") || ($isNew && -e flag "` + sickNewFlag + `$job");
  print $client "HTTP/1.0 ", ($isSick ? "503 Sick" : "200 OK"), "\r\n\r\n$alloc";
}' ` + processMarker + ` "$NOMAD_JOB_NAME" "$NOMAD_ALLOC_ID" "$NOMAD_ALLOC_NAME" "$NODE" "$NOMAD_ADDR_http" "$VERSION"`

// jobSpec is a job that a run may have. Its ID is its name and the run's number.
type jobSpec struct {
	name string
	// jobType defaults to a service, which alone has a port and a check.
	jobType string
	count   int
	// node pins the job. Otherwise its copies prefer c1, and then c2.
	node    string
	hasDisk bool
	// linger is how long a process outlives its stop signal, and lifetime how long batch work runs.
	linger, lifetime time.Duration
	shutdownDelay    time.Duration
	// version changes the job so that every copy is replaced. Without one, a
	// service has no deployment, which would take seconds to end.
	version string
	// atOnce is the deployment's max_parallel, if that is not 1.
	atOnce, canaries int
	autoRevert       bool
}

// The versions of a job.
const (
	oldVersion = "old"
	newVersion = "new"
	// othersVersion is what somebody else submits meanwhile.
	othersVersion = "others"
)

var (
	web       = jobSpec{name: "web", count: 2, linger: 300 * time.Millisecond}
	webOf3    = jobSpec{name: "web", count: 3, linger: 300 * time.Millisecond}
	db        = jobSpec{name: "db", hasDisk: true, linger: time.Second}
	shipper   = jobSpec{name: "shipper", jobType: api.JobTypeSystem, node: "c1", linger: 2 * time.Second}
	backup    = jobSpec{name: "backup", jobType: api.JobTypeBatch, lifetime: 5 * time.Second}
	sweep     = jobSpec{name: "sweep", jobType: api.JobTypeSysbatch, node: "c1", lifetime: 6 * time.Second}
	retired   = jobSpec{name: "retired"}
	slow      = jobSpec{name: "slow", shutdownDelay: 4 * time.Second}
	newcomer  = jobSpec{name: "newcomer", linger: 300 * time.Millisecond}
	report    = jobSpec{name: "report", jobType: api.JobTypeBatch, lifetime: 2 * time.Second}
	slowWeb   = jobSpec{name: "web", count: 2, linger: time.Second, shutdownDelay: 2 * time.Second}
	oldWeb    = jobSpec{name: "web", count: 2, linger: 300 * time.Millisecond, version: oldVersion}
	oldWebOf3 = jobSpec{name: "web", count: 3, linger: 300 * time.Millisecond, version: oldVersion}
)

func (r *run) jobID(spec jobSpec) string { return spec.name + r.jobSuffix }

func (r *run) job(spec jobSpec) sandbox.Job {
	job := sandbox.Job{
		Name: r.jobID(spec), Type: spec.jobType, Count: spec.count, Node: spec.node,
		Script: taskScript, ShutdownDelay: spec.shutdownDelay,
		Env: map[string]string{
			"NODE":     "${node.unique.name}",
			"LINGER":   fmt.Sprint(spec.linger.Seconds()),
			"LIFETIME": fmt.Sprint(spec.lifetime.Seconds()),
			"VERSION":  spec.version,
		},
		Restart: &api.RestartPolicy{Attempts: new(1), Delay: new(time.Second), Mode: new("fail")},
		Edit:    spec.edit,
	}
	if spec.hasDisk {
		job.Env["DISK"] = "yes"
	}
	if spec.jobType == "" {
		job.Service = job.Name
		job.HTTPCheckPath = "/"
		// Nomad allows no shorter delay.
		job.Reschedule = &api.ReschedulePolicy{Delay: new(5 * time.Second), DelayFunction: new("constant")}
	}
	return job
}

func (spec jobSpec) edit(job *api.Job) {
	group := job.TaskGroups[0]
	// That saves a helper process, from Nomad 1.5.4.
	group.Tasks[0].LogConfig.Disabled = new(true)
	if spec.node == "" {
		job.AddAffinity(api.NewAffinity("${node.unique.name}", "=", "c1", 100))
		job.AddAffinity(api.NewAffinity("${node.unique.name}", "=", "c2", 50))
	}
	if spec.hasDisk {
		group.EphemeralDisk.Migrate = new(true)
		group.EphemeralDisk.Sticky = new(true)
	}
	if spec.jobType == "" {
		group.Update.MaxParallel = new(0)
		if spec.version != "" {
			group.Update.MaxParallel = new(max(spec.atOnce, 1))
			group.Update.Canary = new(spec.canaries)
			group.Update.AutoRevert = new(spec.autoRevert)
		}
		group.Update.MinHealthyTime = new(100 * time.Millisecond)
		group.Migrate.MinHealthyTime = group.Update.MinHealthyTime
		// A busy machine must not fail the check.
		group.Services[0].Checks[0].Timeout = probeTimeout
	}
}
