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

	reverseProxy *httputil.ReverseProxy

	mu       sync.Mutex
	requests []Request
	rules    []*proxyRule
	// inFlight holds each request whose reply has not ended, with a function that cuts it off.
	inFlight map[*http.Request]func()
}

// Request is the record of one request.
type Request struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
}

func (r Request) String() string { return r.Method + " " + r.Path }

// proxyRule applies to the requests whose path starts with prefix. It has either a handler or stallEnded.
type proxyRule struct {
	prefix string
	// handler answers in place of the target.
	handler http.HandlerFunc
	// stallEnded holds back replies until it is closed.
	stallEnded chan struct{}
}

func (r *proxyRule) isAnswer() bool { return r.handler != nil }

func (r *proxyRule) isStall() bool { return r.stallEnded != nil }

// connContextKey finds a request's net.Conn in its context.
type connContextKey struct{}

// NewProxy starts a proxy to the target URL. It ends with the test.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	targetURL, err := url.Parse(target)
	Must(tb, err)
	transport := &http.Transport{DisableCompression: true}
	p := &Proxy{inFlight: map[*http.Request]func(){}}
	p.reverseProxy = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(targetURL) },
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connContextKey{}, c)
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
	conn, _ := ctx.Value(connContextKey{}).(net.Conn)

	p.mu.Lock()
	p.requests = append(p.requests, Request{
		Method: r.Method,
		Path:   r.URL.Path,
		Query:  r.URL.Query(),
		Header: r.Header.Clone(),
	})
	p.inFlight[r] = func() {
		_ = conn.Close()
		cancel()
	}
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.inFlight, r)
	}()

	w = stallingWriter{ResponseWriter: w, proxy: p, request: r}
	if rule := p.findRule(r, (*proxyRule).isAnswer); rule != nil {
		rule.handler(w, r)
		return
	}
	p.Forward(w, r)
}

// findRule returns the newest rule of a kind that covers the request.
func (p *Proxy) findRule(r *http.Request, isOfKind func(*proxyRule) bool) *proxyRule {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, rule := range slices.Backward(p.rules) {
		if isOfKind(rule) && strings.HasPrefix(r.URL.Path, rule.prefix) {
			return rule
		}
	}
	return nil
}

func (p *Proxy) addRule(added *proxyRule) (undo func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = append(p.rules, added)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rules = slices.DeleteFunc(p.rules, func(r *proxyRule) bool { return r == added })
		if added.isStall() {
			close(added.stallEnded)
		}
	})
}

// Forward passes a request on to the target. A handler given to Answer may call it.
func (p *Proxy) Forward(w http.ResponseWriter, r *http.Request) { p.reverseProxy.ServeHTTP(w, r) }

// Answer has handler serve new requests whose path starts with prefix, until undo.
func (p *Proxy) Answer(prefix string, handler http.HandlerFunc) (undo func()) {
	return p.addRule(&proxyRule{prefix: prefix, handler: handler})
}

// Fail answers new requests under prefix with a status and a body, until undo.
func (p *Proxy) Fail(prefix string, status int, body string) (undo func()) {
	return p.Answer(prefix, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
}

// Stall holds back the replies, under way or new, to requests under prefix, and
// lets them through on undo. The requests themselves reach the target.
func (p *Proxy) Stall(prefix string) (undo func()) {
	return p.addRule(&proxyRule{prefix: prefix, stallEnded: make(chan struct{})})
}

// Cut closes the connections of the requests under prefix that are under way.
func (p *Proxy) Cut(prefix string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for r, cut := range p.inFlight {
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
	var matching []Request
	for _, r := range p.requests {
		if strings.HasPrefix(r.Path, prefix) {
			matching = append(matching, r)
		}
	}
	return matching
}

// CountInFlight counts the requests under prefix whose reply has not ended.
func (p *Proxy) CountInFlight(prefix string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := 0
	for r := range p.inFlight {
		if strings.HasPrefix(r.URL.Path, prefix) {
			n++
		}
	}
	return n
}

// stallingWriter waits out any stall before each write.
type stallingWriter struct {
	http.ResponseWriter
	proxy   *Proxy
	request *http.Request
}

func (w stallingWriter) awaitEndOfStall() {
	for w.request.Context().Err() == nil {
		stall := w.proxy.findRule(w.request, (*proxyRule).isStall)
		if stall == nil {
			return
		}
		select {
		case <-stall.stallEnded:
		case <-w.request.Context().Done():
		}
	}
}

func (w stallingWriter) WriteHeader(status int) {
	w.awaitEndOfStall()
	w.ResponseWriter.WriteHeader(status)
}

func (w stallingWriter) Write(data []byte) (int, error) {
	w.awaitEndOfStall()
	return w.ResponseWriter.Write(data)
}

func (w stallingWriter) Flush() { _ = http.NewResponseController(w.ResponseWriter).Flush() }

func (w stallingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
