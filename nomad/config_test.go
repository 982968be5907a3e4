package nomad

import (
	"strings"
	"testing"
)

func TestAddressesAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                    "http://127.0.0.1:4646",
		"nomad.example":                       "http://nomad.example:4646",
		"nomad.example:80":                    "http://nomad.example:80",
		":4747":                               "http://127.0.0.1:4747",
		"::1":                                 "http://[::1]:4646",
		"[::1]:5000/":                         "http://[::1]:5000",
		" 'https://nomad.example/' \n":        "https://nomad.example",
		"HTTP://a:4646/ui/jobs/web@default":   "http://a:4646",
		"http://a:4646/ui":                    "http://a:4646",
		"http://a:4646/v1/jobs?namespace=*#x": "http://a:4646",
		"https://gate.example/nomad/ui/jobs":  "https://gate.example/nomad",
		"https://gate.example/uiproxy/":       "https://gate.example/uiproxy",
		"a, b:1,":                             "http://a:4646 http://b:1",
		"unix:///run/nomad.sock":              "/run/nomad.sock",
		"/run/nomad.sock":                     "/run/nomad.sock",
	} {
		parsed, err := parseAddresses(typed, false)
		var got []string
		for _, a := range parsed {
			if got = append(got, a.base.String()); a.socket != "" {
				got[len(got)-1] = a.socket
			}
		}
		if strings.Join(got, " ") != want || err != nil {
			t.Errorf("%q: got %q, %v; want %s", typed, got, err, want)
		}
	}
	if parsed, _ := parseAddresses("a", true); parsed[0].base.Scheme != "https" {
		t.Errorf("with TLS options, got %v", parsed[0].base)
	}
}

func TestBadSettingsNameTheirCauseAndNoSecret(t *testing.T) {
	for _, tc := range []struct {
		config Config
		want   string
	}{
		{Config{Address: "ftp://a"}, "must begin with http://"},
		{Config{Address: "http://"}, "names no host"},
		{Config{Address: ","}, "names no host"},
		{Config{Address: "unix://"}, "names no socket"},
		{Config{Address: "a:99999"}, "1 to 65535"},
		{Config{Address: "http://me:hunter2@a:port"}, "http://HOST:PORT"},
		{Config{Token: "Secret ID = hunter2"}, "the secret ID alone"},
		{Config{ClientCert: "cert.pem"}, "go together"},
		{Config{CACert: "no-such.pem"}, "no-such.pem"},
	} {
		if _, err := New(tc.config); err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v, want %q", tc.config, err, tc.want)
		}
	}
}

func TestTokenLosesWhatCopyingAdds(t *testing.T) {
	for _, typed := range []string{"abc-123\n", "abc-123\r\n", " \"abc-123\" ", "\ufeffabc-123", "abc-123\u00a0"} {
		if got, err := parseToken(typed); got != "abc-123" || err != nil {
			t.Errorf("%q: got %q, %v", typed, got, err)
		}
	}
}
