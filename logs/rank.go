package logs

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// lineRank is how much a line tells about a failure. A greater one tells more.
type lineRank uint8

const (
	rankNothing lineRank = iota
	rankTrace            // part of a stack trace
	rankRoutine          // logged as a warning or less
	rankPlain            // nothing marks it either way
	rankWrapper          // says that something failed, and leaves the reason to another line
	rankError
	rankFatal // a panic, an exception, or logged as fatal
)

type rankedLine struct {
	text string
	rank lineRank
}

// maxRankedBytes bounds the work of ranking one line.
const maxRankedBytes = 512

var (
	leadingTime = regexp.MustCompile(`^\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d| UTC)?\]?:?\s+`)

	// traceLine matches those lines of a stack trace that are not indented.
	traceLine = regexp.MustCompile(`^(?:goroutine \d+ .*\]:$|created by |\[signal SIG|runtime stack:|[\w./*()\[\]-]+\([^ ]*(?:, [^ ]+)*\)$|` +
		`Traceback \(most recent|During handling of the above|The above exception was|\(Background on this error|` +
		`stack backtrace:|note: (?:run with|Some details)|Caused by:$|Node\.js v\d|Require stack:|#\d+ |\S+:\d+$|\W+$)`)
	// fatalLine matches the first line of a panic or an exception.
	fatalLine = regexp.MustCompile(`^(?:panic: |fatal error: |Exception in thread |Caused by: |Unhandled exception|Uncaught |PHP Fatal error|` +
		`(?:[\w$]+\.)*[\w$]+(?:Error|Exception)(?: \[\w+\])?(?::|$)|\S+:\d+:in .*\([\w:]+\)$)`)
	rustPanic   = regexp.MustCompile(`^thread '.*panicked at `)
	wrapperLine = regexp.MustCompile(`(?i)^(?:npm (?:ERR!|error)|make(?:\[\d+\])?: \*\*\*|error Command failed)|` +
		`^\W*(?:\w+\W+){0,4}(?:exit(?:ed|ing)? (?:with )?(?:exit )?(?:status|code) \d+|exiting|shutting down|aborting)\W*$`)
	errorWords = regexp.MustCompile(`(?i:\b(?:errors?|fatal|fail(?:ed|ure|s)?|exception|cannot|can't|could not|couldn't|unable to|denied|refused|` +
		`not found|no such|no space|not set|unbound|invalid|missing|timed out|out of memory|segmentation fault|killed|already in use)\b)`)
	noErrors = regexp.MustCompile(`(?i)\b(?:0|no|without) (?:errors?|fail\w+)|\b(?:errors?|fail\w+)[=:] ?(?:0|nil|null|none)\b`)

	logfmtLevel = regexp.MustCompile(`(?:^|\s)((?:level|lvl|severity)="?(\w+))`)
	plainLevel  = regexp.MustCompile(`\b(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERR|ERROR|SEVERE|CRIT|CRITICAL|FATAL|PANIC)\b|` +
		`(?i:\[(debug|info|notice|warn|warning|error|crit|alert|emerg|fatal)\]|^(warning|fatal):)|\w(Warning): |^([IWEF])\d{4} \d\d:`)
)

// rankLineAt ranks a line, which may take its neighbours into account. No line is blank.
func rankLineAt(lines []string, i int) rankedLine {
	line := leadingTime.ReplaceAllString(lines[i], "")
	head := line[:min(len(line), maxRankedBytes)]
	previous := ""
	if i > 0 {
		previous = lines[i-1]
	}
	if entry, ok := rankJSON(line); ok {
		return entry
	}
	switch {
	case rustPanic.MatchString(previous) && strings.HasSuffix(previous, ":"):
		// Since Rust 1.73 the message has a line of its own.
		return rankedLine{text: previous + " " + line, rank: rankFatal}
	case previous == "Caused by:":
		return rankedLine{text: previous + " " + lastIndented(lines[i:]), rank: rankFatal}
	case isIndented(line):
		return rankedLine{text: line, rank: rankTrace}
	case rustPanic.MatchString(head), fatalLine.MatchString(head), endsTraceback(lines, i):
		return rankedLine{text: line, rank: rankFatal}
	case strings.HasPrefix(line, "Error") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "    at "):
		return rankedLine{text: line, rank: rankFatal}
	case traceLine.MatchString(head):
		return rankedLine{text: line, rank: rankTrace}
	case wrapperLine.MatchString(head):
		return rankedLine{text: line, rank: rankWrapper}
	}
	return rankByLevel(line, head)
}

func isIndented(line string) bool { return strings.HasPrefix(line, "  ") }

// lastIndented is the last of the indented lines at the head of a list, or else the first line.
func lastIndented(lines []string) string {
	last := 0
	for last+1 < len(lines) && isIndented(lines[last+1]) {
		last++
	}
	return strings.TrimSpace(lines[last])
}

// endsTraceback reports whether a line follows the frames of a Python traceback, so
// that it names the exception.
func endsTraceback(lines []string, i int) bool {
	start := i - 1
	for start >= 0 && isIndented(lines[start]) {
		start--
	}
	return start >= 0 && start < i-1 && strings.Contains(lines[start], "Traceback (most recent call last)")
}

// rankByLevel goes by the level that a line states, or else by its words.
func rankByLevel(line, head string) rankedLine {
	if at := logfmtLevel.FindStringSubmatchIndex(head); at != nil {
		rank := rankOfLevel(head[at[4]:at[5]], head)
		// What comes before the level is the time, unless the message does.
		if !strings.Contains(head[:at[2]], "msg=") {
			line = line[at[2]:]
		}
		return rankedLine{text: line, rank: rank}
	}
	level := ""
	if groups := plainLevel.FindStringSubmatch(head); groups != nil {
		level = cmp.Or(groups[1:]...)
	}
	return rankedLine{text: line, rank: rankOfLevel(level, head)}
}

// rankOfLevel knows the numbers of pino and Bunyan, and the letters of glog.
func rankOfLevel(level, message string) lineRank {
	switch strings.ToLower(level) {
	case "fatal", "panic", "dpanic", "crit", "critical", "alert", "emerg", "emergency", "60", "f":
		return rankFatal
	case "error", "err", "eror", "severe", "50", "e":
		return rankError
	case "trace", "debug", "info", "information", "notice", "warn", "warning", "10", "20", "30", "40", "i", "w":
		return rankRoutine
	}
	if errorWords.MatchString(noErrors.ReplaceAllString(message, "")) {
		return rankError
	}
	return rankPlain
}

// rankJSON reads a structured entry, and keeps its message and its error.
func rankJSON(line string) (rankedLine, bool) {
	var entry map[string]any
	if !strings.HasPrefix(line, "{") {
		return rankedLine{}, false
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&entry) != nil {
		return rankedLine{}, false
	}
	message := firstText(entry, "msg", "message", "@message", "Message", "event")
	cause := firstText(entry, "error", "err", "error.message", "exception", "cause", "reason")
	text := cmp.Or(message, cause, line)
	if cause != "" && !strings.Contains(text, cause) {
		text += ": " + cause
	}
	level := firstText(entry, "level", "@level", "lvl", "severity", "levelname", "log.level", "LogLevel")
	return rankedLine{text: text, rank: rankOfLevel(level, text[:min(len(text), maxRankedBytes)])}, true
}

// firstText is the value of the first of the keys that has one. Of an object, it is the message.
func firstText(entry map[string]any, keys ...string) string {
	for _, key := range keys {
		text := ""
		switch value := entry[key].(type) {
		case string:
			text = value
		case json.Number:
			text = value.String()
		case map[string]any:
			text = firstText(value, "message", "msg")
		}
		if text != "" {
			return text
		}
	}
	return ""
}
