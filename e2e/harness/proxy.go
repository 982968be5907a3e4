package harness

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Proxy stands between drover and a plain HTTP server on loopback. It records
// requests, and can cut them, stall them or answer them itself.
type Proxy struct {
	// URL is the address to give to drover.
	URL string

	forward *httputil.ReverseProxy

	mu       sync.Mutex
	requests []Request
	rules    []*rule
	open     map[*http.Request]func()
}

// Request is the record of one request.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
}

func (r Request) String() string { return r.Method + " " + r.Path }

// rule either answers requests or, while released is open, holds their replies.
type rule struct {
	prefix   string
	answer   http.HandlerFunc
	released chan struct{}
}

type connKey struct{}

// NewProxy starts a proxy to the target URL. It ends with the test.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	to, err := url.Parse(target)
	Must(tb, err)
	transport := &http.Transport{DisableCompression: true}
	p := &Proxy{open: map[*http.Request]func(){}}
	p.forward = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(to) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, c)
	}
	server.Start()
	p.URL = server.URL
	tb.Cleanup(func() {
		p.Refuse("/")
		server.Close()
		transport.CloseIdleConnections()
	})
	return p
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	r = r.WithContext(ctx)
	conn, _ := ctx.Value(connKey{}).(net.Conn)

	p.mu.Lock()
	p.requests = append(p.requests, Request{r.Method, r.URL.Path, r.URL.Query(), r.Header.Clone()})
	p.open[r] = func() { _ = conn.Close(); cancel() }
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.open, r)
	}()

	w = heldWriter{w, p, r}
	if found := p.find(r, func(rule *rule) bool { return rule.answer != nil }); found != nil {
		found.answer(w, r)
		return
	}
	p.Forward(w, r)
}

// find returns the newest rule of a kind that covers the request.
func (p *Proxy) find(r *http.Request, kind func(*rule) bool) *rule {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, rule := range slices.Backward(p.rules) {
		if kind(rule) && strings.HasPrefix(r.URL.Path, rule.prefix) {
			return rule
		}
	}
	return nil
}

func (p *Proxy) add(added *rule) (undo func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, added)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rules = slices.DeleteFunc(p.rules, func(r *rule) bool { return r == added })
		if added.released != nil {
			close(added.released)
		}
	})
}

// Forward passes a request on to the target. A handler given to Answer may call it.
func (p *Proxy) Forward(w http.ResponseWriter, r *http.Request) { p.forward.ServeHTTP(w, r) }

// Answer has handler serve new requests whose path starts with prefix, until undo.
func (p *Proxy) Answer(prefix string, handler http.HandlerFunc) (undo func()) {
	return p.add(&rule{prefix: prefix, answer: handler})
}

// Fail answers new requests under prefix with a status and a body, until undo.
func (p *Proxy) Fail(prefix string, status int, body string) (undo func()) {
	return p.Answer(prefix, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
}

// Stall holds back the replies, under way or new, to requests under prefix, and
// lets them through on undo. The requests themselves reach the target.
func (p *Proxy) Stall(prefix string) (undo func()) {
	return p.add(&rule{prefix: prefix, released: make(chan struct{})})
}

// Cut closes the connections of the requests under prefix that are under way.
func (p *Proxy) Cut(prefix string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, cut := range p.open {
		if strings.HasPrefix(r.URL.Path, prefix) {
			cut()
		}
	}
}

// Refuse cuts the requests under prefix, and new ones too, until undo.
func (p *Proxy) Refuse(prefix string) (undo func()) {
	undo = p.Answer(prefix, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	p.Cut(prefix)
	return undo
}

// Requests returns the requests so far whose path starts with prefix, oldest first.
func (p *Proxy) Requests(prefix string) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r Request) bool { return !strings.HasPrefix(r.Path, prefix) })
}

// UnderWay counts the requests under prefix whose reply has not ended.
func (p *Proxy) UnderWay(prefix string) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r := range p.open {
		if strings.HasPrefix(r.URL.Path, prefix) {
			n++
		}
	}
	return n
}

// heldWriter waits out any stall before each write.
type heldWriter struct {
	http.ResponseWriter
	proxy   *Proxy
	request *http.Request
}

func (w heldWriter) wait() {
	for w.request.Context().Err() == nil {
		stall := w.proxy.find(w.request, func(r *rule) bool { return r.released != nil })
		if stall == nil {
			return
		}
		select {
		case <-stall.released:
		case <-w.request.Context().Done():
		}
	}
}

func (w heldWriter) WriteHeader(status int) {
	w.wait()
	w.ResponseWriter.WriteHeader(status)
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.wait()
	return w.ResponseWriter.Write(data)
}

func (w heldWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w heldWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
