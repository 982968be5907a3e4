package actions

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"drover/cluster"
)

func TestEveryDeclaredActionIsListed(t *testing.T) {
	files, _ := filepath.Glob("action_*.go")
	declared := 0
	for _, name := range filter(files, func(name string) bool { return !strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if ident, ok := node.(*ast.Ident); ok && ident.Name == "declare" {
				declared++
			}
		}
	}
	same(t, "actions in list.go", len(all), declared)
}

func TestUsageFollowsFromTheTargets(t *testing.T) {
	for action, want := range map[*Action]string{
		drainAction: "NODE...", waitAction: "NODE", restartAction: "JOB|ALLOC", killAction: "ALLOC", cleanupAction: "[NODE|JOB]",
	} {
		same(t, action.Name, action.Usage, want)
	}
}

func TestNoActionUsesASettingsKeyTwice(t *testing.T) {
	for _, action := range all {
		isTaken := map[string]bool{"!": true, "m": true} // by every plan
		for _, setting := range action.Settings {
			same(t, action.Name+": "+setting.Key+" is taken", isTaken[setting.Key], false)
			isTaken[setting.Key] = true
		}
	}
}

// parseLine takes a command line, with its flags first, as far as a request.
func parseLine(action *Action, snap *cluster.Snapshot, line string) (Request, error) {
	fs := flag.NewFlagSet("drover "+action.Name, flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	parseArgs := action.DefineFlags(fs)
	if err := fs.Parse(strings.Fields(line)); err != nil {
		return nil, err
	}
	resolve, err := parseArgs(fs.Args())
	if err != nil {
		return nil, err
	}
	return resolve(snap)
}

func TestCommandLines(t *testing.T) {
	s := newScene()
	s.node("n2", "c2")
	web := s.job(inDefault("web"), 1)
	alloc := s.alloc(web, 0, s.node("n1", "c1"))
	for _, tc := range []struct {
		action *Action
		line   string
		want   Request
		err    string
	}{
		{action: drainAction, line: "-deadline 2d c1 c2", want: Drain{Nodes: []string{"n1", "n2"}, Deadline: 48 * time.Hour}},
		{action: drainAction, line: "-cancel -force=false c1", want: Drain{Nodes: []string{"n1"}, Cancel: true}},
		{action: drainAction, err: "drover drain takes one or more nodes, or a flag that chooses them"},
		{action: drainAction, line: "-deadline 0 -no-deadline c1", err: "-deadline must be above zero"},
		{action: drainAction, line: "-force -deadline 1h c1", err: "-force cannot go with -deadline"},
		{action: drainAction, line: "-keep-ineligible c1", err: "-keep-ineligible goes with -cancel"},
		{action: drainAction, line: "-detach c1 c9", err: "-detach takes one node"},
		{action: restartAction, line: "-batch 2 web", want: Restart{Job: web.Key(), Batch: 2}},
		{action: restartAction, line: "web.app[0]", want: Restart{Allocs: []string{alloc.ID}}},
		{action: restartAction, line: "-group app web.app[0]", err: "-group goes with a job, and web.app[0] is an allocation"},
		{action: restartAction, line: "-mode fast web", err: "use replace or in-place"},
		{action: restartAction, line: "-batch 0 web", err: "-batch must be at least 1"},
		{action: restartAction, line: "web web", err: "drover restart takes one job or allocation; see"},
		{action: cleanupAction, line: "-only services,summaries", want: Cleanup{Only: []CleanupKind{OrphanServices, DriftedSummaries}}},
		{action: cleanupAction, line: "c1 web", err: "drover cleanup takes one node or job at most; see"},
		{action: cleanupAction, line: "-system-gc c1", err: "-system-gc covers the whole cluster"},
	} {
		got, err := parseLine(tc.action, s.Snapshot(), tc.line)
		if tc.err != "" {
			holds(t, tc.line, fmt.Sprint(err), tc.err)
		} else if !reflect.DeepEqual(got, tc.want) {
			t.Errorf("%s: got %+v, %v; want %+v", tc.line, got, err, tc.want)
		}
	}
}

func TestAPlanRefusesWhatTheCommandLineWould(t *testing.T) {
	s := newScene()
	s.node("n1", "c1")
	holds(t, "a conflict", refusal(s.draft(Drain{Nodes: []string{"n1"}, Force: true, NoDeadline: true})), "cannot go with")
	holds(t, "a negative deadline", refusal(s.draft(Drain{Nodes: []string{"n1"}, Deadline: -time.Second})), "above zero")
}

// resize is an action that leaves all that it can to the defaults.
type resize struct {
	Job   cluster.JobKey
	Count int
	Speed string
}

func (resize) plan(*planner) {}

var resizeAction = declare(declaration[resize]{
	name:    "resize",
	targets: Targets{kinds: []cluster.Kind{cluster.KindJob}},
	options: []option[resize]{
		{
			argument: "COUNT",
			value:    func(r *resize) flag.Value { return intField(&r.Count) },
			editor:   &editor[resize]{key: "n", prompt: "Count: "},
		},
		{
			flag: "speed", defaultText: "slow",
			value:  func(r *resize) flag.Value { return choiceField(&r.Speed, "slow", "fast") },
			editor: &editor[resize]{key: "s"},
		},
	},
	setTargets: func(r *resize, targets []namedTarget) error {
		r.Job = targets[0].JobKey()
		return nil
	},
})

func TestAnArgumentFollowsTheTarget(t *testing.T) {
	s := newScene()
	web := s.job(inDefault("web"), 1).Key()
	same(t, "the usage", resizeAction.Usage, "JOB COUNT")
	got, _ := parseLine(resizeAction, s.Snapshot(), "web 3")
	same[Request](t, "the request", got, resize{Job: web, Count: 3})
	_, err := parseLine(resizeAction, s.Snapshot(), "web")
	holds(t, "no count", fmt.Sprint(err), "drover resize takes one job, then COUNT")
	_, err = parseLine(resizeAction, s.Snapshot(), "web many")
	holds(t, "a bad count", fmt.Sprint(err), `bad COUNT "many": it must be a whole number`)
}

func TestSelectionAndSettingsFollowFromTheDeclaration(t *testing.T) {
	web := inDefault("web")
	_, whyOff := resizeAction.FromSelection(Selection{Rows: []cluster.Subject{web.Subject(), inDefault("db").Subject()}})
	same(t, "two jobs", whyOff, "To resize, select one job.")
	req, _ := resizeAction.FromSelection(Selection{Rows: []cluster.Subject{web.Subject()}})
	from := Origin{Request: req}
	count := resizeAction.Settings[0]
	speed := resizeAction.Settings[1]

	value, _ := speed.Show(req, from)
	same(t, "the default", value, SettingValue{Text: "slow"})
	req, _ = speed.Change(req, from, "")
	value, _ = speed.Show(req, from)
	same(t, "the next choice", value, SettingValue{Text: "fast", IsChanged: true})
	req, _ = count.Change(req, from, "4")
	same[Request](t, "the request", req, resize{Job: web, Count: 4, Speed: "fast"})
	_, applies := count.Show(Kill{}, Origin{Request: Kill{}})
	same(t, "applies to another action", applies, false)
}
