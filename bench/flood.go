package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/nomad/api"

	"drover/sandbox"
)

const (
	// maxFloodAllocs is how many allocations the added events are about.
	maxFloodAllocs = 2000
	// floodInterval is how often the events that are due are written.
	floodInterval = 10 * time.Millisecond
)

// runFlood measures drover's keys and its delay while a floodProxy adds events.
func (b *bench) runFlood(ctx context.Context) error {
	allocCount := slices.Max(b.allocCounts)
	if err := errors.Join(b.printEnvironment(ctx), b.fillServer(ctx, allocCount)); err != nil {
		return err
	}
	proxy, err := b.newFloodProxy(ctx)
	if err != nil {
		return err
	}
	proxyServer := httptest.NewServer(proxy)
	defer proxyServer.Close()
	allocsToFail, err := b.rig.AddService(ctx, failingJob, maxSamples)
	if err != nil {
		return err
	}

	p := b.droverProgram()
	p.args = []string{"-address", proxyServer.URL}
	s, err := b.startSession(ctx, p)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.awaitLoaded(ctx); err != nil {
		return err
	}
	start := time.Now()
	addedBefore := proxy.eventsAdded.Load()
	used, err := b.measureUsage(ctx, s, b.busyWindow, nil)
	if err != nil {
		return err
	}
	keys, err := measureKeys(ctx, s)
	if err != nil {
		return err
	}
	failureDelay, err := b.measureFailureDelay(ctx, s, allocsToFail)
	if err != nil {
		return err
	}
	eventsPerSecond := float64(proxy.eventsAdded.Load()-addedBefore) / time.Since(start).Seconds()

	printHeader(fmt.Sprintf("At %d allocations", allocCount), "drover")
	printRow("Events a second", formatNumber(eventsPerSecond, ""))
	printRow("A failure, from server to screen", failureDelay.String())
	printRow("Search, first key", keys.firstKey.String())
	printRow("Search, last key", keys.lastKey.String())
	printRow("Own CPU", formatNumber(used.cpuPercent, "%"))
	printRow("Peak memory", formatNumber(peakMiB(s.pid()), " MiB"))
	return s.await(ctx, "a live header", shows("live"))
}

// floodProxy forwards to the server and adds events to its stream, at a rate that
// a real server cannot reach beside drover on a small machine. Real events queue
// behind the added ones, so their delay shows whether drover keeps up.
type floodProxy struct {
	reverseProxy *httputil.ReverseProxy
	serverURL    string
	// frameFormats are lines of the stream, each with a %d for a task's restarts.
	frameFormats    []string
	eventsPerSecond int
	eventsAdded     atomic.Int64
}

func (b *bench) newFloodProxy(ctx context.Context) (*floodProxy, error) {
	server, err := url.Parse(b.rig.Addr)
	if err != nil {
		return nil, err
	}
	f := &floodProxy{
		reverseProxy:    httputil.NewSingleHostReverseProxy(server),
		serverURL:       b.rig.Addr,
		eventsPerSecond: b.floodEventsPerSecond,
	}
	f.reverseProxy.ErrorLog = log.New(io.Discard, "", 0)
	query := sandbox.QueryOptions(ctx, "")
	query.PerPage = maxFloodAllocs
	stubs, _, err := b.rig.API.Allocations().List(query)
	if err != nil {
		return nil, err
	}
	for _, stub := range stubs {
		format, err := b.frameFormat(ctx, stub)
		if err != nil {
			return nil, err
		}
		f.frameFormats = append(f.frameFormats, format)
	}
	return f, nil
}

// frameFormat makes an update event from a real allocation. It keeps its index, so
// that drover's probes still agree with the server.
func (b *bench) frameFormat(ctx context.Context, stub *api.AllocationListStub) (string, error) {
	const frame = `{"Index":%[1]d,"Events":[` +
		`{"Topic":"Allocation","Type":"AllocationUpdated","Index":%[1]d,"Payload":{"Allocation":%s}}` +
		"]}\n"
	var fields map[string]json.RawMessage
	if _, err := b.rig.API.Raw().Query("/v1/allocation/"+stub.ID, &fields, sandbox.QueryOptions(ctx, "")); err != nil {
		return "", err
	}
	delete(fields, "Job")
	alloc, err := json.Marshal(fields)
	if err != nil {
		return "", err
	}
	payload := strings.ReplaceAll(string(alloc), "%", "%%")
	payload = strings.Replace(payload, `"Restarts":0`, `"Restarts":%d`, 1)
	return fmt.Sprintf(frame, stub.ModifyIndex, payload), nil
}

func (f *floodProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/event/stream" {
		f.reverseProxy.ServeHTTP(w, r)
		return
	}
	realFrames := make(chan string)
	go f.readRealStream(r, realFrames)
	// An error means that drover has closed the connection.
	_ = f.writeStream(w, realFrames)
}

// writeStream mixes the real frames with added ones, until the real stream ends or a write fails.
func (f *floodProxy) writeStream(w http.ResponseWriter, realFrames <-chan string) error {
	// Nomad's confirmation must come first.
	if _, err := io.WriteString(w, <-realFrames); err != nil {
		return err
	}
	ticker := time.NewTicker(floodInterval)
	defer ticker.Stop()
	start := time.Now()
	added := 0
	for {
		select {
		case frame, ok := <-realFrames:
			if !ok {
				return nil
			}
			if _, err := io.WriteString(w, frame); err != nil {
				return err
			}
		case <-ticker.C:
			due := int(time.Since(start).Seconds() * float64(f.eventsPerSecond))
			for ; added < due; added++ {
				if err := f.writeAddedFrame(w, added); err != nil {
					return err
				}
			}
		}
		if err := http.NewResponseController(w).Flush(); err != nil {
			return err
		}
	}
}

// writeAddedFrame writes the nth added frame. Each pass over the allocations adds a restart.
func (f *floodProxy) writeAddedFrame(w io.Writer, n int) error {
	restarts := 1 + n/len(f.frameFormats)
	_, err := fmt.Fprintf(w, f.frameFormats[n%len(f.frameFormats)], restarts)
	f.eventsAdded.Add(1)
	return err
}

// readRealStream sends the server's frames to the channel, until the stream or the request ends.
func (f *floodProxy) readRealStream(r *http.Request, frames chan<- string) {
	defer close(frames)
	req, err := http.NewRequestWithContext(r.Context(), http.MethodGet, f.serverURL+r.URL.RequestURI(), nil)
	if err != nil {
		return
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return
	}
	defer func() { _ = resp.Body.Close() }()
	lines := bufio.NewReader(resp.Body)
	for {
		frame, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		select {
		case frames <- frame:
		case <-r.Context().Done():
			return
		}
	}
}
