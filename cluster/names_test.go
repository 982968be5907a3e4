package cluster

import (
	"strings"
	"testing"
)

func TestShortenName(t *testing.T) {
	for name, want := range map[string]string{
		"node-exporter.node-exporter[0]":         "node-exporter[0]",
		"node-exporter.node-exporter":            "node-exporter",
		"web.app[12]":                            "web.app[12]",
		"web.web-canary[1]":                      "web.web-canary[1]",
		"web.web.web[1]":                         "web.web.web[1]",
		"a.b.a.b[0]":                             "a.b.a.b[0]",
		"backup/periodic-1767225600.backup[0]":   "backup/periodic-1767225600[0]",
		"mail/dispatch-17672256-3f2a9c1.mail[3]": "mail/dispatch-17672256-3f2a9c1[3]",
		"team/dispatch-desk.team[0]":             "team/dispatch-desk.team[0]",
		"team/api.team/api[0]":                   "team/api[0]",
		"web":                                    "web",
		"":                                       "",
	} {
		if got := ShortenName(name); got != want {
			t.Errorf("%q reads %q, want %q", name, got, want)
		}
	}
}

func TestShortenedNamesStayDistinct(t *testing.T) {
	parts := []string{"a", "b", "a.a", "a.b", "a.a.a", "a[0]", "a/periodic-1", "a/periodic-2", "a.b/periodic-1", "a/dispatch-1-f/periodic-2"}
	shownAs := map[string]string{}
	for _, job := range parts {
		for _, group := range parts {
			for _, index := range []string{"[0]", "[1]"} {
				name := job + "." + group + index
				shown := ShortenName(name)
				if other, isTaken := shownAs[shown]; isTaken && other != name {
					t.Errorf("%q and %q both read %q", name, other, shown)
				}
				if !strings.HasPrefix(shown, job) || !strings.HasSuffix(shown, index) {
					t.Errorf("%q reads %q, without its job or its index", name, shown)
				}
				shownAs[shown] = name
			}
		}
	}
}

func TestOnlyAnAllocationsSubjectIsShortened(t *testing.T) {
	job := JobKey{Namespace: "prod", ID: "web.web"}.Subject()
	alloc := (&Alloc{Namespace: "prod", Name: "web.web[0]"}).Subject()
	if job.QualifiedName() != "web.web@prod" || alloc.QualifiedName() != "web[0]@prod" || alloc.Name != "web.web[0]" {
		t.Errorf("the job reads %q, and the allocation %q, named %q", job.QualifiedName(), alloc.QualifiedName(), alloc.Name)
	}
}
