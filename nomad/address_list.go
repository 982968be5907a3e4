package nomad

import (
	"net/url"
	"regexp"
	"strings"
)

// People paste passwords into addresses without escaping them, so one may hold a comma,
// a space, a slash or an @. Whatever may be part of a password is taken as one: the
// rest of an address is shown, and looked up in DNS.

// addressListItem matches what lies between the separators of a list of addresses.
var addressListItem = regexp.MustCompile(`[^,\s\p{Z}]+`)

// beginsWithScheme matches the certain start of an address.
var beginsWithScheme = regexp.MustCompile(`(?i)^["']?(https?://|unix:)`)

// splitAddresses splits a list at commas and spaces that are outside any password.
func splitAddresses(list string) []string {
	var addresses []string
	items := addressListItem.FindAllStringIndex(list, -1)
	text := func(i int) string { return list[items[i][0]:items[i][1]] }
	for first := 0; first < len(items); {
		last := first
		user, _, mayHavePassword := strings.Cut(withoutScheme(text(first)), ":")
		for i := first + 1; mayHavePassword && i < len(items); i++ {
			hasSameUser := strings.HasPrefix(text(i), user+":")
			if beginsWithScheme.MatchString(text(i)) || hasSameUser {
				break
			}
			if strings.Contains(text(i), "@") {
				last = i
			}
		}
		addresses = append(addresses, list[items[first][0]:items[last][1]])
		first = last + 1
	}
	return addresses
}

// anyScheme matches a scheme and its slashes.
var anyScheme = regexp.MustCompile(`^["']?[A-Za-z][A-Za-z0-9+.-]*://`)

func withoutScheme(typed string) string { return typed[len(anyScheme.FindString(typed)):] }

// pathWithAt matches an address without a password whose path holds an @: a page of
// the web UI, a call of the API, or a proxy's prefix such as /@team.
var pathWithAt = regexp.MustCompile(`^(\[[^\]]*\]|[^:/@]*)(:\d+)?(/[^@]*)?/(ui/|v1/|@)|^[^:@]*/`)

// cutUserinfo takes the user and password out of an address. The user is nil if there are none.
func cutUserinfo(typed string) (rest string, user *url.Userinfo) {
	scheme := anyScheme.FindString(typed)
	rest = typed[len(scheme):]
	end := -1
	for !pathWithAt.MatchString(rest[end+1:]) || end >= 0 && isInPassword(rest[end+1:]) {
		next := strings.IndexByte(rest[end+1:], '@')
		if next < 0 {
			break
		}
		end += next + 1
	}
	if end < 0 {
		return typed, nil
	}
	name, password, _ := strings.Cut(rest[:end], ":")
	return scheme + rest[end+1:], url.UserPassword(unescapeIfValid(name), unescapeIfValid(password))
}

// isInPassword reports whether what follows an @ is more of a password, and not a host.
func isInPassword(rest string) bool {
	beforeAt, _, hasAt := strings.Cut(rest, "@")
	return hasAt && !strings.HasSuffix(beforeAt, "/") && !containsAny(beforeAt, "/ui/", "/v1/")
}

func unescapeIfValid(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}
