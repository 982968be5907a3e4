package human

import "strings"

// RunSuffix finds what Nomad adds to a job's ID for one of its runs, such as
// "/periodic-1767225600" or "/dispatch-1767225600-3f2a9c1d", in the name of a job, a
// group or an allocation. It is name[start:end], which is empty if there is none.
func RunSuffix(name string) (start, end int) {
	for {
		slash := strings.IndexByte(name[start:], '/')
		if slash < 0 {
			return 0, 0
		}
		start += slash
		suffix := name[start:]
		if length := strings.IndexAny(suffix, ".[@"); length >= 0 {
			suffix = suffix[:length]
		}
		isOfRun := strings.HasPrefix(suffix, "/periodic-") || strings.HasPrefix(suffix, "/dispatch-")
		if isOfRun && hasNumberAfterDash(suffix) {
			return start, start + len(suffix)
		}
		start++
	}
}

func hasNumberAfterDash(s string) bool {
	for i := 1; i < len(s); i++ {
		if s[i-1] == '-' && '0' <= s[i] && s[i] <= '9' {
			return true
		}
	}
	return false
}
