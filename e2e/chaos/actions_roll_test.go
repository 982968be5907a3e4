package chaos

import (
	"errors"
	"slices"
	"time"
)

var rollActions = []*action{
	{
		name: "roll", jobs: []jobSpec{web, shipper}, nodes: []string{"c1", "c2"},
		args: "roll c1 c2 -yes -expect agent -down-within 5s -back-within 30s", moreArgs: rollArgs,
		writes: 8, requests: 24, promises: rolled,
	},
	{
		name: "roll with a disk", jobs: []jobSpec{db}, nodes: firstNode,
		args: "roll c1 -yes -expect none -back-within 30s", moreArgs: rollArgs,
		writes: 4, requests: 24, promises: rolled,
	},
}

// maintenancePath is followed by a node's name. The proxy answers it itself.
const maintenancePath = "/maintain/"

// maintenanceCommand has the test do the work, so that the judge sees the node first.
const maintenanceCommand = `perl -MIO::Socket::INET -e '
my ($address) = $ENV{NOMAD_ADDR} =~ m{//([^,]+)};
my $proxy = IO::Socket::INET->new($address) or die "cannot connect: $!\n";
print $proxy "GET ` + maintenancePath + `$ENV{DROVER_NODE_NAME} HTTP/1.0\r\n\r\n";
<$proxy>'`

// rollArgs keeps this roll apart from those of earlier runs. Only a later attempt resumes it.
func rollArgs(r *run) []string {
	args := []string{"-exec", maintenanceCommand + " run" + r.jobSuffix}
	if len(r.attempts) == 1 {
		args = append(args, "-start-over")
	}
	return args
}

// maintain judges the start of a roll's command as it would a write, and restarts the
// node's agent if the roll expects that.
func (r *run) maintain(a *attempt, node string) {
	r.gate.Lock()
	defer r.gate.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	r.notef("the command runs for %s", node)
	// The command may outlive a drover that was killed.
	if !a.isOver {
		r.judgeWrite(a, "the command for "+node, effect{needs: r.isSafeToPowerOff([]string{node})})
	}
	r.record(func(known *records) { known.isMaintained[node] = true })
	if !slices.Contains(r.args(), "agent") {
		return
	}
	err := r.takeOut(r.c.Cluster.Agent(node), killAgent, time.Second)
	if err != nil && !errors.Is(err, errNoTarget) {
		r.t.Errorf("the test could not restart %s: %v", node, err)
	}
}

func rolled(r *run, _ *attempt) []claim {
	var claims []claim
	for _, node := range r.action.nodes {
		// A roll that resumes takes any restart of the agent for the work of its command.
		if len(r.attempts) == 1 || !r.wasDisabled[node] {
			claims = append(claims, func(s state) string { return problemIf(!s.isMaintained[node], "no command ran for %s", node) })
		}
		// A node that somebody else has closed stays so.
		if node != "c2" || !r.wasSecondNodeDrained {
			claims = append(claims, func(s state) string { return problemIf(s.isClosed[node], "%s is still closed", node) })
		}
	}
	for _, first := range r.deployed.copies {
		// A roll waits only for as many copies as served before each drain.
		if first.hasPort && !r.wasClusterHarmed() {
			claims = append(claims, isServed(first.name, nil))
		}
	}
	return claims
}
