package actions

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// auditVersion rises when a field of the audit log changes its meaning or goes.
const auditVersion = 1

// DefaultAuditPath is drover/audit.jsonl under XDG_STATE_HOME, or under
// ~/.local/state. It is empty if there is neither.
func DefaultAuditPath() string {
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		home := homeDir()
		if home == "" {
			return ""
		}
		dir = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(dir, "drover", "audit.jsonl")
}

func homeDir() string {
	if home, err := os.UserHomeDir(); err == nil {
		return home
	}
	// System services often run without HOME.
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return ""
}

// operatorName names the person at the keyboard, also behind sudo.
func operatorName() string {
	name := "uid " + strconv.Itoa(os.Getuid())
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	if person := os.Getenv("SUDO_USER"); person != "" && person != name {
		return person + " as " + name
	}
	return name
}

// auditEvent says what a line of the log records.
type auditEvent string

const (
	auditPlan      auditEvent = "plan"
	auditStepBegin auditEvent = "step-begin"
	auditStepEnd   auditEvent = "step-end"
	auditResult    auditEvent = "result"
)

// auditLine is one line of the log. Each stands alone, since the lines of two
// drovers interleave.
type auditLine struct {
	Version int        `json:"v"`
	Time    time.Time  `json:"time"`
	Run     string     `json:"run"`
	Event   auditEvent `json:"event"`
	User    string     `json:"user"`
	Cluster string     `json:"cluster"`
	Region  string     `json:"region"`
	Token   string     `json:"token"` // its name
	// ClusterName is that of a named cluster. Cluster is the address.
	ClusterName string `json:"cluster_name,omitempty"`

	Plan   *Plan       `json:"plan,omitempty"`
	Anyway bool        `json:"anyway,omitempty"`
	Number int         `json:"number,omitempty"` // of the step, from 1
	Step   *Step       `json:"step,omitempty"`
	Status *StepStatus `json:"status,omitempty"`
	Result *Progress   `json:"result,omitempty"`
}

// auditLog appends to the log for one run. A nil log writes nothing.
type auditLog struct {
	file   *os.File
	common auditLine           // the fields that every line of the run repeats
	redact func(string) string // a message may repeat the token by mistake

	mu        sync.Mutex
	hasResult atomic.Bool // after which nothing more is written
}

func openAudit(path string, common auditLine, redact func(string) string) (*auditLog, error) {
	if path == "" {
		return nil, errors.New("there is no home folder to keep it in")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Clean(path), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := makePrivate(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &auditLog{file: file, common: common, redact: redact}, nil
}

func makePrivate(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	return file.Chmod(0o600)
}

// endsInCutLine reports whether a crash or a full disk, of this drover or another,
// has left the last line unfinished.
func endsInCutLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil || last[0] == '\n' {
		return false
	}
	// Another drover may be in the middle of that line.
	time.Sleep(200 * time.Millisecond)
	now, err := file.Stat()
	return err == nil && now.Size() == info.Size()
}

// write appends a line in one call, which is what keeps two writers apart.
func (l *auditLog) write(event auditEvent, line auditLine) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasResult.Load() {
		return errors.New("the run has ended")
	}
	defer l.hasResult.Store(event == auditResult)
	line.Version = auditVersion
	line.Time = time.Now().UTC()
	line.Event = event
	line.Run = l.common.Run
	line.User = l.common.User
	line.Cluster = l.common.Cluster
	line.ClusterName = l.common.ClusterName
	line.Region = l.common.Region
	line.Token = l.common.Token
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	whole := l.redact(string(text)) + "\n"
	if endsInCutLine(l.file) {
		whole = "\n" + whole
	}
	_, err = l.file.WriteString(whole)
	if err == nil && event != auditStepEnd {
		// A reboot may come next. Not every kind of file can be synced.
		_ = l.file.Sync()
	}
	return err
}

func (l *auditLog) close() error {
	if l == nil {
		return nil
	}
	return l.file.Close()
}

func auditError(err error) error {
	return fmt.Errorf("cannot write the audit log: %w; set XDG_STATE_HOME to a folder that you can write to", err)
}
