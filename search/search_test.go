package search_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"drover/search"
)

func identity(r search.Row) search.Row { return r }

var rows = []search.Row{
	{Name: "pay-archive.recorder[0]", Job: "pay-archive", ID: "11111111-aaaa", Node: "c10", Namespace: "preprod", Status: "running", SecondStatus: "run"},
	{Name: "payments-reconciler.app[0]", Job: "payments-reconciler", ID: "2f6c81d0-77ab-4c1e-9d00-5e1f00aa0b0c", Node: "c1", NodeID: "9b1e44aa", Namespace: "prod", Status: "running", SecondStatus: "run"},
	{Name: "web-api.main[3]", Job: "web-api", ID: "db000000", Node: "worker-07.eu.internal", Namespace: "prod", Status: "pending", SecondStatus: "run", States: search.Mismatch},
	{Name: "shop.web[13]", Job: "shop", ID: "44444444", Node: "c2", Namespace: "default", Status: "running", SecondStatus: "stop", States: search.Mismatch | search.Stopping},
	{Name: "shop.web[3]", Job: "shop", ID: "55555555", Node: "c2", Namespace: "default", Status: "running", SecondStatus: "run"},
	{Name: "shop.web[3]", Job: "shop", ID: "66666666", Node: "c1", Namespace: "default", Status: "failed", SecondStatus: "stop", States: search.Finished},
	{Name: "Überweisung.DB[0]", Job: "Überweisung", ID: "77777777", Node: "c2", Namespace: "default", Status: "running", SecondStatus: "run", Prose: [3]string{"", "out of memory: 300 MB"}},
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		query, want string // the rows' numbers, best first
		hidden      int
	}{
		{"", "012346", 1},
		{"  ! ' node: is: | ", "012346", 1},
		{"payrec", "10", 0},
		{"PAYREC", "", 0},
		{"web", "3426", 1},
		{"web[3]", "42", 1},
		{"'web[3]", "4", 1},
		{"[13", "3", 0},
		{"web13", "3", 0},
		{"shop c2", "34", 0},
		{"'payrec", "", 0},
		{"^web", "2", 0},
		{"web$", "34", 1},
		{"!shop", "0126", 0},
		{"!pyr", "012346", 1},
		{"'archive | 'main", "20", 0},
		{"überw", "6", 0},
		{"DB", "6", 0},
		{"db", "6", 0},
		{"wrk7", "2", 0},
		{"eitl", "", 0},
		{"2f6", "1", 0},
		{"2f81", "", 0},
		{"6c81d0", "", 0},
		{"2f6c81d0-77ab-4c1e-9d00-5e1f00aa0b0c", "1", 0},
		{"2F6C81D0-77AB-4C1E-9D00-5E1F00AA0B0C\n", "1", 0},
		{"id:d", "2", 0},
		{"6666", "", 1},
		{"66666666", "5", 0},
		{"node:c1", "1", 1},
		{"NODE:c1,c10", "01", 1},
		{"node:9b1e", "1", 0},
		{"node:worker", "2", 0},
		{"!node:c2,c1", "02", 0},
		{"job:pay", "01", 0},
		{"job:'pay", "", 0},
		{"job:reconciler", "1", 0},
		{"ns:prod", "12", 0},
		{"status:failed", "5", 0},
		{"status:stop", "3", 1},
		{"!status:running", "2", 1},
		{"pending", "2", 0},
		{"is:mismatch", "23", 0},
		{"is:mis !is:stopping", "2", 0},
		{"is:finished", "5", 0},
		{"shop is:all", "345", 0},
		{"is:bogus", "", 0},
		{"memory:", "6", 0},
		{`of\ memory`, "6", 0},
		{"oomry", "", 0},
		{"api@prod", "2", 0},
		{"pay@pr", "01", 0},
		{"payrec@prod", "1", 0},
		{"^web@prod$", "2", 0},
		{"@prod", "12", 0},
		{"api@", "2", 0},
		{"api@default", "", 0},
		{"!pay@prod", "02346", 1},
		{"job:pay@preprod", "0", 0},
	} {
		numbers := []int{0, 1, 2, 3, 4, 5, 6}
		result := search.Find(search.Parse(c.query), numbers, func(i int) search.Row { return rows[i] })
		got := strings.NewReplacer("[", "", "]", "", " ", "").Replace(fmt.Sprint(result.Rows))
		if got != c.want || result.HiddenCount != c.hidden {
			t.Errorf("%q found %q and hid %d, want %q and %d", c.query, got, result.HiddenCount, c.want, c.hidden)
		}
	}
}

func TestTheSuffixOfARunMatchesOnlyUnbroken(t *testing.T) {
	for _, name := range []string{"report/dispatch-1767225600-3f2a9c1d", "report/dispatch-1767225600-3f2a9c1d/periodic-1767225660.app[0]"} {
		for query, want := range map[string]int{"redis": 0, "rprt": 1, "dispatch": 1, "3f2a9c1d": 1, "report/dispatch-17": 1, "r3f": 0} {
			if found := search.Find(search.Parse(query), []search.Row{{Name: name}}, identity); len(found.Rows) != want {
				t.Errorf("%q finds %s %d times, want %d", query, name, len(found.Rows), want)
			}
		}
	}
}

func TestHint(t *testing.T) {
	for query, want := range map[string]string{
		"node:c1 is:mis 10.0.0.1:80 'a:b": "",
		"nod:c1":                          "no field nod: (use node: job: ns: status: id: is:)",
		"is:broken":                       "no is:broken (use all, draining, finished, mismatch, stopping, unhealthy)",
	} {
		if got := search.Parse(query).SyntaxHint(); got != want {
			t.Errorf("%q: hint %q, want %q", query, got, want)
		}
	}
}

func TestHighlight(t *testing.T) {
	for _, c := range []struct {
		query      string
		field      search.Field
		text, want string
	}{
		{"payrec", search.Name, "payments-reconciler", "pay______rec_______"},
		{"sw[3]", search.Name, "shop.web[3]", "s____w__[3]"},
		{"web !shop", search.Name, "cobweb-shop.web", "____________web"},
		{"job:shop node:web", search.Name, "shop.web", "shop____"},
		{"über", search.Name, "Überweisung", "Über_______"},
		{"aB", search.Name, "ab-B", "a__B"},
		{"2F6C81D0-77AB", search.ID, "2f6c81d0", "2f6c81d0"},
		{"2f6", search.ID, "2f6c81d0", "2f6_____"},
		{"281", search.ID, "2f6c81d0", "________"},
		{"node:c1", search.Node, "c1", "c1"},
		{"status:run", search.Status, "running", "run____"},
		{"oom", search.Text, "out of memory", "_____________"},
		{"api@pr", search.Name, "api.web[0]@prod", "api_______@pr__"},
		{"rpa", search.Name, "rp/dispatch-1-2a.app", "rp_______________a__"},
		{"1", search.Cell, "12 of 21, 1 left", "__________1_____"},
	} {
		offsets := search.Parse(c.query).Highlight(c.field, c.text)
		var got []rune
		for i, r := range c.text {
			if !slices.Contains(offsets, i) {
				r = '_'
			}
			got = append(got, r)
		}
		if string(got) != c.want {
			t.Errorf("%q in %q: %s, want %s", c.query, c.text, string(got), c.want)
		}
	}
}

func TestWords(t *testing.T) {
	const line = "GET /pay status:500 Error: pay refused"
	for query, want := range map[string]bool{
		"": true, "error refused": true, "status:500": true, "web[3] pay": true, "warn | error": true, "^GET": true,
		"ERROR": false, "pyr": false, "pay !500": false, "!web[3]": false, "^pay": false,
	} {
		if got := search.ParseTextQuery(query).Matches("web[3]", line); got != want {
			t.Errorf("%q matches: %v, want %v", query, got, want)
		}
	}
	if got, want := search.ParseTextQuery("pay !GET").Highlight(line), []int{5, 6, 7, 27, 28, 29}; !slices.Equal(got, want) {
		t.Errorf("highlights %v, want %v", got, want)
	}
}

func FuzzFind(f *testing.F) {
	for _, seed := range []string{"payrec", "web[3] !x", "'a ^b c$ | node:c1,c2", "is:", "[", "İ\xff", `a\ b`} {
		f.Add(seed, "İshop.web[3]")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		q := search.Parse(text)
		one := []search.Row{{Name: name, ID: name, Node: name, Job: name, Status: name}}
		if found := search.Find(q, one, identity); len(found.Rows) > 1 || found.HiddenCount > 0 {
			t.Fatalf("found %+v in one row that is not finished", found)
		}
		for field := search.Name; field <= search.Text; field++ {
			previous := -1
			for _, at := range q.Highlight(field, name) {
				if at <= previous || at >= len(name) || utf8.ValidString(name) && !utf8.RuneStart(name[at]) {
					t.Fatalf("offset %d after %d in %q", at, previous, name)
				}
				previous = at
			}
		}
		if !utf8.ValidString(name) || len(strings.Fields(name)) != 1 || strings.ContainsAny(name, "\x00") {
			return
		}
		if found := search.Find(search.Parse("'"+strings.TrimSpace(name)), one, identity); len(found.Rows) != 1 {
			t.Fatalf("%q does not find itself", name)
		}
	})
}
