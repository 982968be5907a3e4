package cluster

import (
	"regexp"
	"strings"
	"unicode"
)

// Masked stands for a value that may be secret.
const Masked = "[hidden]"

const (
	secretWords = `passw(?:or)?d|passphrase|secret|token|credential|authorization|cookie|` +
		`(?:api|access|private|license|signing|encryption|master|account|auth)[_.-]?key|` +
		`(?:db|pg|sql|root|admin|user|bind|smtp|ssh|ldap|redis|store|key)(?:pass|pwd|pw)\b`
	// Short words count only as the last part of a name: DB_PASS, but not bypass.
	secretName = `(?:[\w.-]*(?:` + secretWords + `)[\w.-]*|(?:[\w.-]*[_.-])?(?:pass|pwd|pw|auth|sig|signature)|[\w.-]+[_-]key)`
	quotedText = `\\"[^"]*\\"|"(?:[^"\\]|\\.)*"|'[^']*'`
)

var (
	secretFieldName = regexp.MustCompile(`(?i)` + secretWords + `|(?:^|[^a-z])(?:pass|pwd|pw|auth|key|salt|dsn|webhook)s?(?:$|[^a-z])`)

	// In each of these, the first group is kept and the second is the credential.
	authScheme    = regexp.MustCompile(`(?i)(\bbearer\s+|authorization\W{1,6}(?:basic|token)\s+)([\w.~+/=-]{6,})`)
	urlPassword   = regexp.MustCompile(`(://[^\s:/@]*:)([^\s]+)@`)
	dsnPassword   = regexp.MustCompile(`(\b[\w.-]+:)([^\s:]+)@(tcp|unix)\(`)
	namedValue    = regexp.MustCompile(`(?i)(\b` + secretName + `\\?["']?\s*(?:=>|[=:])\s*)(` + quotedText + `|[^\s,;&]+)`)
	flagValue     = regexp.MustCompile(`(?i)((?:^|\s)--?` + secretName + `\s+)(` + quotedText + `|[^\s-]\S*)`)
	valueAfterKey = regexp.MustCompile(`(?i)(\b(?:` + secretWords + `)\s+(?:is\s+)?)(` + quotedText + `|[\w.+=-]*\d[\w.+=-]{3,}|[\w.+=-]{5,}\d)`)

	// passwordFlags are the short flags by which well-known programs take a password.
	passwordFlags = []*regexp.Regexp{
		passwordFlag(`mysql\w*|mariadb[\w-]*|7za?`, `-p`),
		passwordFlag(`sshpass|mongo\w*|(?:docker|podman|helm registry) login`, `-p\s*`),
		passwordFlag(`(?:redis|valkey)-cli`, `-a\s+`),
		passwordFlag(`sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|unzip`, `-P\s*`), //nolint:misspell // the MQTT broker is spelt so
		passwordFlag(`ldap(?:search|add|modify|delete|whoami)`, `-w\s*`),
		passwordFlag(`curl`, `(?:-u\s*|--user[\s=])["']?[^\s:]*:`),
	}

	knownToken = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY.*|\b(?:eyJ[\w-]{8,}\.[\w.-]{8,}|(?:AKIA|ASIA)[A-Z0-9]{16}|` +
		`(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hv[sbr]\.|[sr]k_(?:live|test)_|sk-|AIza)[\w-]{12,})`)
	longWord = regexp.MustCompile(`(?:sha\d+:)?[A-Za-z0-9+/]{24,}={0,2}`)
	longHex  = regexp.MustCompile(`^[0-9a-fA-F]{32,}$`)

	// errorWord is how a reason begins, as in "open db_password: no such file".
	errorWord = regexp.MustCompile(`(?i)^(?:no|not|is|was|has|can't|cannot|could|unable|failed|error|invalid|expired|missing|` +
		`required|empty|permission|access|connection|context|unbound|parameter|unexpected|open|dial|get|post|put|\d{3})\W?$`)
)

// passwordFlag matches a flag of a program, in a command line or in a list of arguments.
// The first group is kept, and the second is the password.
func passwordFlag(programs, flag string) *regexp.Regexp {
	return regexp.MustCompile(`(\b(?:` + programs + `)\b[^|;&]*?[\s"']` + flag + `)(` + quotedText + `|[^\s"'-]\S*)`)
}

var (
	urlUser      = regexp.MustCompile(`://(?:[^\s/@"]*:[^\s"]*|[^\s/"]+)@`)
	urlParameter = regexp.MustCompile(`[?&][\w.-]+=[^\s&"']+`)
)

// MaskURLs hides the user, the password and any secret parameter of the URLs in a text.
// Nomad repeats an artifact's whole URL in the error of its download.
func MaskURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	text = urlUser.ReplaceAllString(text, "://"+Masked+"@")
	return urlParameter.ReplaceAllStringFunc(text, MaskCredentials)
}

// IsSecretName reports whether the name of a variable, a field or a flag suggests a credential.
func IsSecretName(name string) bool { return secretFieldName.MatchString(name) }

// MaskCredentials hides whatever looks like a credential, by the name before it or by
// its own form. It cannot know a password that stands alone and looks like a word.
func MaskCredentials(text string) string {
	text = knownToken.ReplaceAllString(text, Masked)
	text = urlPassword.ReplaceAllString(text, "${1}"+Masked+"@")
	text = dsnPassword.ReplaceAllString(text, "${1}"+Masked+"@${3}(")
	text = authScheme.ReplaceAllString(text, "${1}"+Masked)
	text = namedValue.ReplaceAllStringFunc(text, maskNamedValue)
	text = flagValue.ReplaceAllString(text, "${1}"+Masked)
	for _, flag := range passwordFlags {
		text = flag.ReplaceAllString(text, "${1}"+Masked)
	}
	text = valueAfterKey.ReplaceAllString(text, "${1}"+Masked)
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if longHex.MatchString(word) || looksRandom(word) {
			return Masked
		}
		return word
	})
}

func maskNamedValue(match string) string {
	groups := namedValue.FindStringSubmatch(match)
	if groups == nil {
		return Masked
	}
	name := groups[1]
	isSentence := strings.HasSuffix(name, ": ") && errorWord.MatchString(groups[2])
	isException := strings.HasSuffix(name, "Error: ") || strings.HasSuffix(name, "Exception: ")
	if isSentence || isException {
		return match
	}
	return name + Masked
}

// looksRandom tells base64 from a path or a name in camel case, by how often it
// changes between capitals, small letters and digits. A digest is no secret.
func looksRandom(word string) bool {
	if strings.Contains(word, ":") || !strings.ContainsFunc(word, unicode.IsUpper) || !strings.ContainsFunc(word, unicode.IsDigit) {
		return false
	}
	changes := 0
	for i := 1; i < len(word); i++ {
		previous := rune(word[i-1])
		current := rune(word[i])
		if unicode.IsUpper(previous) != unicode.IsUpper(current) || unicode.IsDigit(previous) != unicode.IsDigit(current) {
			changes++
		}
	}
	return changes*5 >= len(word)*2
}
