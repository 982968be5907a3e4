package nomad

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"drover/cluster"
)

// ObjectJSON reads an object as Nomad has it, and returns the lines of its
// indented JSON. They are clean, and hold none of Nomad's own credentials.
func (c *Client) ObjectJSON(ctx context.Context, s cluster.Subject) ([]string, error) {
	kind := findKind(s.Kind)
	if kind == nil {
		return nil, c.errorf(NotFound, nil, "Nomad has no JSON for a %s", s.Kind)
	}
	var query url.Values
	if kind.isNamespaced {
		query = InNamespace(s.Namespace)
	}
	var document jsontext.Value
	if err := c.Get(ctx, kind.objectPath(s), query, &document); err != nil {
		return nil, err
	}
	if err := document.Indent(jsontext.WithIndent("  ")); err != nil {
		return nil, err
	}
	text := c.Redact(htmlUnescaper.Replace(string(document)))
	return hideCredentials(strings.Split(text, "\n")), nil
}

// htmlUnescaper undoes the escapes that JSON does not need, so that "&&" can be read and found.
var htmlUnescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

var (
	// Nomad blanks most of these itself, but not in every version.
	credentialField = regexp.MustCompile(`^ *"(SecretID|VaultToken|ConsulToken|SignedIdentities)": `)
	stringValue     = regexp.MustCompile(`: ".+"(,?)$`)
)

func hideCredentials(lines []string) []string {
	inCredentialObject := false
	for i, line := range lines {
		isCredential := credentialField.MatchString(line)
		if isCredential || inCredentialObject {
			opensObject := isCredential && strings.HasSuffix(line, "{")
			closesObject := strings.HasPrefix(strings.TrimSpace(line), "}")
			inCredentialObject = opensObject || inCredentialObject && !closesObject
			line = stringValue.ReplaceAllString(line, `: "[hidden]"$1`)
		}
		lines[i] = cluster.Clean(line)
	}
	return lines
}
