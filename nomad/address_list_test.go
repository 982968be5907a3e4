package nomad

import (
	"strings"
	"testing"
)

func TestAPasswordMayHoldAnything(t *testing.T) {
	passwords := []string{
		"Sup3r,x", "1234,x", "12 34", "1234/x", "a#b?c", "p@ss", "p@ss,w:o@rd", "p@ss/word", "100%", "a:b", "[x]", "/x", ",", "é'\"x",
	}
	for _, password := range passwords {
		for _, form := range []string{"http://ops:%s@a:1", "ops:%s@a:1", "http://ops:%s@a:1/ui/jobs/web@default"} {
			one := strings.Replace(form, "%s", password, 1)
			for _, list := range []string{one, one + ", " + one, one + ",http://b"} {
				parsed, err := parseAddresses(list, false)
				if err != nil {
					t.Errorf("%s: %v", list, err)
					continue
				}
				got, _ := parsed[0].user.Password()
				if got != password || parsed[0].url() != "http://a:1" || (len(parsed) == 1) != (list == one) {
					t.Errorf("%s: got %q at %s, of %d", list, got, parsed[0].url(), len(parsed))
				}
			}
		}
	}
}

func TestAnAtInAPathIsNoPassword(t *testing.T) {
	for _, typed := range []string{"https://gate/@team/nomad", "https://gate:8443/@team/nomad", "https://gate/a@b"} {
		parsed, err := parseAddresses(typed, false)
		if err != nil || parsed[0].user != nil || parsed[0].url() != typed {
			t.Errorf("%s: got %v, %v", typed, parsed, err)
		}
	}
}

func TestABadAddressIsQuotedWithoutItsPassword(t *testing.T) {
	for _, list := range []string{"http://ops:hunter2,http://x@a", "ftp://ops:hunter2,x@a", "ops:hunter2,x@a:99999", "http://ops:hunter2@"} {
		if _, err := parseAddresses(list, false); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", list, err)
		}
	}
}
