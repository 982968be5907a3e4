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

	"drover/sandbox"
)

// flood stands in front of the server and adds events to its stream, at a rate
// that a real server cannot reach beside drover on a small machine. Real events
// queue behind the added ones, so their delay shows whether drover keeps up.
type flood struct {
	proxy  *httputil.ReverseProxy
	server string
	frames []string // each with a %d for a task's restarts
	rate   int
	sent   atomic.Int64
}

// floodDrover measures drover's keys and its delay under the added events.
func (b *bench) floodDrover(ctx context.Context) error {
	size := slices.Max(b.sizes)
	if err := errors.Join(b.printSetting(ctx), b.grow(ctx, size)); err != nil {
		return err
	}
	f, err := b.newFlood(ctx)
	if err != nil {
		return err
	}
	front := httptest.NewServer(f)
	defer front.Close()
	canaries, err := b.rig.AddService(ctx, canaryJob, maxSamples)
	if err != nil {
		return err
	}

	p := b.droverProgram()
	p.args = []string{"-address", front.URL}
	s, err := b.open(ctx, p)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.awaitLoaded(ctx); err != nil {
		return err
	}
	began, sentBefore := time.Now(), f.sent.Load()
	used, err := b.watch(ctx, s, b.busy, nil)
	if err != nil {
		return err
	}
	var r results
	if err := measureKeys(ctx, s, &r); err != nil {
		return err
	}
	failure, err := b.measureFailures(ctx, s, canaries)
	if err != nil {
		return err
	}
	printHeader(fmt.Sprintf("At %d allocations", size), "drover")
	printRow("Events a second", figure(float64(f.sent.Load()-sentBefore)/time.Since(began).Seconds(), "").text)
	printRow("A failure, from server to screen", failure.cell().text)
	printRow("Search, first key", r.firstKey.cell().text)
	printRow("Search, last key", r.lastKey.cell().text)
	printRow("Own CPU", figure(used.cpuPercent, "%").text)
	printRow("Peak memory", figure(peakMiB(s.pid()), " MiB").text)
	return s.await(ctx, "a live header", shows("live"))
}

// newFlood makes its events from real allocations. They keep their indexes, so
// that drover's probes still agree with the server.
func (b *bench) newFlood(ctx context.Context) (*flood, error) {
	const most = 2000
	server, err := url.Parse(b.rig.Addr)
	if err != nil {
		return nil, err
	}
	f := &flood{proxy: httputil.NewSingleHostReverseProxy(server), server: b.rig.Addr, rate: b.flood}
	f.proxy.ErrorLog = log.New(io.Discard, "", 0)
	query := sandbox.Query(ctx, "")
	query.PerPage = most
	stubs, _, err := b.rig.API.Allocations().List(query)
	if err != nil {
		return nil, err
	}
	for _, stub := range stubs {
		var fields map[string]json.RawMessage
		if _, err := b.rig.API.Raw().Query("/v1/allocation/"+stub.ID, &fields, sandbox.Query(ctx, "")); err != nil {
			return nil, err
		}
		delete(fields, "Job")
		alloc, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		payload := strings.Replace(strings.ReplaceAll(string(alloc), "%", "%%"), `"Restarts":0`, `"Restarts":%d`, 1)
		f.frames = append(f.frames, fmt.Sprintf(
			`{"Index":%[1]d,"Events":[{"Topic":"Allocation","Type":"AllocationUpdated","Index":%[1]d,"Payload":{"Allocation":%s}}]}`+"\n",
			stub.ModifyIndex, payload))
	}
	return f, nil
}

func (f *flood) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/v1/event/stream" {
		f.proxy.ServeHTTP(w, r)
		return
	}
	frames := make(chan string)
	go f.relay(r, frames)
	// Nomad's confirmation must come first.
	_, err := io.WriteString(w, <-frames)
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for began, sent := time.Now(), 0; err == nil; err = errors.Join(err, http.NewResponseController(w).Flush()) {
		select {
		case frame, open := <-frames:
			if !open {
				return
			}
			_, err = io.WriteString(w, frame)
		case <-tick.C:
			for due := int(time.Since(began).Seconds() * float64(f.rate)); sent < due && err == nil; sent++ {
				_, err = fmt.Fprintf(w, f.frames[sent%len(f.frames)], 1+sent/len(f.frames))
				f.sent.Add(1)
			}
		}
	}
}

// relay sends on the real stream's frames, until it or the request ends.
func (f *flood) relay(r *http.Request, frames chan<- string) {
	defer close(frames)
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, f.server+r.URL.RequestURI(), nil)
	if err != nil {
		return
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return
	}
	defer func() { _ = reply.Body.Close() }()
	for lines := bufio.NewReader(reply.Body); ; {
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
