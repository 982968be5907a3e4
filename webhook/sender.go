package webhook

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"drover/clock"
	"drover/crash"
	"drover/monitor"
)

const (
	maxQueued     = 10_000
	postTimeout   = 10 * time.Second
	maxRetryDelay = time.Minute
	// closeTimeout is how long what is queued gets when drover ends.
	closeTimeout = 2 * time.Second
	// maxRejections keeps one message that the receiver cannot take from holding up the rest.
	maxRejections = 3
)

// Options configure a Sender.
type Options struct {
	URL         *url.URL
	ClusterName string
	// StateDir keeps what has been announced.
	StateDir string
	// Warn is told of trouble, from any goroutine. No error holds the URL.
	Warn func(error)

	firstRetryDelay time.Duration
}

// ParseURL never repeats the text in its error, since the URL is a secret.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.Trim(strings.TrimSpace(text), `"'<>`))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook must be a URL that begins with https:// or http://")
	}
	return u, nil
}

// Sender posts messages in order, in the background.
type Sender struct {
	options   Options
	announcer *announcer
	queue     chan *message
	waiting   atomic.Int64
	stop      context.CancelFunc
	done      chan struct{}
}

// Start begins with what an earlier run announced to the same URL.
func Start(options Options) *Sender {
	if options.firstRetryDelay == 0 {
		options.firstRetryDelay = time.Second
	}
	hash := sha256.Sum256([]byte(options.URL.String()))
	path := filepath.Join(options.StateDir, fmt.Sprintf("webhook-%x.json", hash[:4]))
	delivered, err := loadAnnounced(path)
	if err != nil {
		options.Warn(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Sender{
		options: options, announcer: newAnnouncer(options.ClusterName, delivered.clone()),
		queue: make(chan *message, maxQueued), stop: stop, done: make(chan struct{}),
	}
	go func() {
		defer crash.Guard()
		defer close(s.done)
		s.run(ctx, &delivered, path)
	}()
	return s
}

// Update takes each report in turn, from one goroutine. It never waits.
func (s *Sender) Update(report monitor.Report) {
	for _, m := range s.announcer.update(report) {
		s.waiting.Add(1)
		select {
		case s.queue <- m:
		default:
			s.waiting.Add(-1)
			s.options.Warn(fmt.Errorf("%d messages wait for the webhook, so one is dropped", maxQueued))
		}
	}
}

// Waiting is the number of messages that have not been delivered yet.
func (s *Sender) Waiting() int { return int(s.waiting.Load()) }

// Close gives what is queued a moment. The next run makes up for what is not delivered.
func (s *Sender) Close() {
	close(s.queue)
	timer := time.AfterFunc(closeTimeout, s.stop)
	defer timer.Stop()
	<-s.done
	s.stop()
}

func (s *Sender) run(ctx context.Context, delivered *announced, path string) {
	for m := range s.queue {
		if s.deliver(ctx, m) != nil {
			return
		}
		delivered.apply(m)
		if err := delivered.save(path); err != nil {
			s.options.Warn(fmt.Errorf("a restart may announce this again: %w", err))
		}
		s.waiting.Add(-1)
	}
}

// deliver fails only when ctx ends. It warns of each new kind of failure once.
func (s *Sender) deliver(ctx context.Context, m *message) error {
	delay := s.options.firstRetryDelay
	warned := ""
	rejected := 0
	for {
		status, err := s.post(ctx, m)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		rejections := []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
		if slices.Contains(rejections, status) {
			rejected++
		}
		if rejected == maxRejections {
			s.options.Warn(fmt.Errorf("the webhook does not take a message, so it is dropped: %w", err))
			return nil
		}
		if err.Error() != warned {
			warned = err.Error()
			s.options.Warn(fmt.Errorf("cannot post to the webhook, and will keep trying: %w", err))
		}
		if err := clock.Sleep(ctx, delay); err != nil {
			return err
		}
		delay = min(2*delay, maxRetryDelay)
	}
}

var client = &http.Client{
	Timeout: postTimeout,
	// A redirect turns a POST into a GET, which would pass for a delivery.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (s *Sender) post(ctx context.Context, m *message) (status int, err error) {
	body, err := json.Marshal(m)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.options.URL.String(), bytes.NewReader(body))
	if err != nil {
		return 0, s.withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	if err != nil {
		return 0, s.withoutURL(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode >= http.StatusMultipleChoices {
		return reply.StatusCode, fmt.Errorf("it answers %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return reply.StatusCode, nil
}

// withoutURL also hides the host, in which some services keep their secret.
func (s *Sender) withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return errors.New(strings.ReplaceAll(err.Error(), s.options.URL.Hostname(), "[its host]"))
}
