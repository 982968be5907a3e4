package history

import (
	"regexp"
	"strings"

	"drover/cluster"
)

// message is the stored form of text in which Nomad or a plugin may quote an error. Such
// an error can repeat an artifact's URL or a value that a template read.
type message string

var (
	urlParameter = regexp.MustCompile(`([?&][\w.-]+=)[^\s&"']+`)
	assignment   = regexp.MustCompile(`[\w.-]+=(?:"[^"]*"|[^\s"]+)`)
	// templateError is an error of Go's text/template, to the end of the message.
	templateError = regexp.MustCompile(`(?s)\b(?:parse|execute): template: .*`)
	templateValue = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"?|`[^`]*`?")
	rangedValue   = regexp.MustCompile(`(?s)(can't iterate over ).*`)
)

// newMessage hides what may be secret. It leaves sentences alone, unlike
// cluster.MaskCredentials, since the rules read them, as in "token: Vault is sealed".
func newMessage(text string) message {
	text = cluster.MaskURLs(text)
	if strings.Contains(text, "=") {
		text = urlParameter.ReplaceAllString(text, "${1}"+cluster.Masked)
		text = assignment.ReplaceAllStringFunc(text, cluster.MaskCredentials)
	}
	if strings.Contains(text, ": template: ") {
		text = templateError.ReplaceAllStringFunc(text, maskTemplateValues)
	}
	return message(text)
}

func maskTemplateValues(text string) string {
	text = rangedValue.ReplaceAllString(text, "${1}"+cluster.Masked)
	return templateValue.ReplaceAllStringFunc(text, func(quoted string) string {
		if quoted == `""` {
			return quoted
		}
		return `"` + cluster.Masked + `"`
	})
}
