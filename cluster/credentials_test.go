package cluster

import (
	"strings"
	"testing"
)

func TestMaskCredentialsHides(t *testing.T) {
	for text, secret := range map[string]string{
		"dial postgres://app:hun@ter2@db:5432/shop failed":    "ter2",
		"redis://:hunter2@cache":                              "hunter2",
		"app:hunter2@tcp(db:3306)/shop":                       "hunter2",
		"host=db password=hunter sslmode=off":                 "hunter",
		`{"api_key": "two words", "user": "x"}`:               "words",
		`msg="sent {\"token\":\"hunter\"}"`:                   "hunter",
		"+ mysql -h db -P 3306 -uapp -phunter shop":           "hunter",
		"/usr/bin/mysqldump -p'two words' shop":               "words",
		`exec ["mariadb-admin", "-phunter"]`:                  "hunter",
		"sshpass -p hunter ssh db":                            "hunter",
		"docker login -u ci -p hunter registry":               "hunter",
		"redis-cli -h cache -a hunter ping":                   "hunter",
		"curl -fsS -u app:hunter http://db":                   "hunter",
		"PGPW=hunter":                                         "hunter",
		"keytool -storepass hunter":                           "hunter",
		"DB_PASS=hunter":                                      "hunter",
		"STRIPE_KEY=hunter":                                   "hunter",
		"password: hunter":                                    "hunter",
		"Authorization: Bearer abcdefgh":                      "abcdefgh",
		"Authorization: Basic dXNlcjpwYXNz":                   "dXNlcjpwYXNz",
		"run --password hunter --verbose":                     "hunter",
		"bad token 0c5e1a52-7d1f-4c5e-9d57-3b1b0c1f2a3e here": "3b1b0c1f2a3e",
		"wrong password 'hunter' for app":                     "hunter",
		"GET /file?sig=hunter&page=2":                         "hunter",
		"got eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln":        "eyJzdWIi",
		"as AKIA" + strings.Repeat("X", 16):                   "XXXX",
		"with q7Rk2Lm9/Zx4Tb8Vn1Wc6Yh3+Pd5Gs0JfAe":            "Zx4Tb8",
		"with " + strings.Repeat("3f", 20):                    "3f3f",
	} {
		if got := MaskCredentials(text); strings.Contains(got, secret) || !strings.Contains(got, Masked) {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestMaskCredentialsKeeps(t *testing.T) {
	for _, text := range []string{
		`FATAL: password authentication failed for user "app"`,
		"open /secrets/db_password: no such file or directory",
		"invalid token: expired",
		"KeyError: 'DB_PASSWORD'",
		"InvalidTokenError: signature has expired",
		"dial tcp 10.0.0.5:5432: connect: connection refused",
		"GET http://db:5432/health failed",
		"bypass=true",
		"mysql -P 3306 --port=3306 -p shop",
		"mysql is up; mkdir -p /data",
		"docker run -p 8080:80 web",
		"/var/lib/nomad/alloc/0c5e1a52-7d1f-4c5e-9d57-3b1b0c1f2a3e/main/local/app",
		"AbstractAutowireCapableBeanFactory2Provider failed",
		"image app@sha256:" + strings.Repeat("3f", 32),
	} {
		if got := MaskCredentials(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
