package acting

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"

	"drover/actions"
	"drover/e2e/harness"
	"drover/sandbox"
)

// fromManual finds a code block by a pattern for its beginning, which opens
// the group to be returned.
func fromManual(t *testing.T, page, beginning string) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/" + page)
	harness.Must(t, err)
	found := regexp.MustCompile("(?s)```" + beginning + ".*?)```").FindSubmatch(manual)
	if found == nil {
		t.Fatalf("%s has no block that begins %q", page, beginning)
	}
	return string(found[1])
}

func actingPolicy(t *testing.T) string {
	t.Helper()
	return fromManual(t, "actions.md", "hcl\n(")
}

func TestTheManualsPolicyIsEnoughAndNoMore(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, sandbox.Options{ACL: true})
	policy := actingPolicy(t)
	without := func(name, old, replacement string) string {
		t.Helper()
		expectText(t, policy, old)
		return c.CreateToken(name, strings.Replace(policy, old, replacement, 1)).SecretID
	}
	done := finished(c, "done")
	slow := slowToStop("slow", "c1")
	deployOn(c, "c1", sandbox.Job{Name: "web"}, sandbox.Job{Name: "agent", Type: "system", Node: "c1"}, slow)
	c.Stop(slow)
	awaitEvent(c, slow, "Killing")
	d, proxy := droverViaNewProxy(t, c)

	noLifecycle := d.With("NOMAD_TOKEN=" + without("no-lifecycle", `"alloc-lifecycle",`, ""))
	noLifecycle.Run("restart", "web", "-yes").Expect(1, "this token lacks alloc-lifecycle in namespace default", "Nothing was changed")
	noLifecycle.Run("kill", "slow.app[0]", "-dry-run").Expect(1, "lacks alloc-lifecycle")
	noSubmit := d.With("NOMAD_TOKEN=" + without("no-submit", `"submit-job",`, ""))
	// Its first step would be allowed, and would leave the allocation stopped for good.
	noSubmit.Run("restart", "agent", "-yes", "-anyway").Expect(1, "this token lacks submit-job in namespace default")
	noSubmit.Run("cleanup", "-yes").Expect(1, "lacks submit-job")
	noSubmit.Run("drain", "c1", "-dry-run").Expect(0, "The scheduler's own view is not checked: this token lacks submit-job")
	d.With("NOMAD_TOKEN="+without("no-write", `policy = "write"`, `policy = "read"`)).Run("drain", "c1", "-yes").Expect(1, "this token lacks node:write")
	secret := c.CreateToken("acting", policy).SecretID
	full := d.With("NOMAD_TOKEN=" + secret)
	expectNoChanges(t, proxy)

	full.Run("kill", "slow.app[0]", "-yes").Expect(0)
	full.Run("cleanup", "-system-gc", "-yes").Expect(1, "this token lacks management rights")
	full.Run("restart", "web", "-mode", "in-place", "-settle", "1s", "-yes").Expect(0)
	full.Run("restart", "agent", "-settle", "1s", "-yes").Expect(0)
	full.Run("drain", "c1", "-yes").Expect(0, "safe to power off: yes", "all work runs elsewhere: yes").ExpectNone("not checked")
	full.Run("wait", "c1").Expect(0)
	full.Run("cleanup", "-purge-jobs", "-yes").Expect(0)
	expect(t, "the directory", hasDirectory(c, done), false)
	expect(t, "the stopped job", knowsJob(t, c, "slow"), false)

	_, _, err := c.API.Operator().SchedulerSetConfiguration(&api.SchedulerConfiguration{PauseEvalBroker: true}, nil)
	harness.Must(t, err)
	operator := newOperator(t, c.Addr, secret)
	expectText(t, operator.exec.Prepare(t.Context(), operator.mirror.Latest(), actions.ResumeBroker{}).Refusal.Reason, "lacks operator:write")

	// c1 is empty, but a token that sees one namespace cannot know that.
	partial := d.With("NOMAD_TOKEN=" + without("one-namespace", `namespace "*"`, `namespace "default"`))
	partial.Run("wait", "c1").Expect(1, "cannot tell", "this token cannot read every namespace")
}
