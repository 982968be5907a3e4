package cli

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"drover/clock"
	"drover/cluster"
	"drover/config"
	"drover/crash"
	"drover/monitor"
	"drover/nomad"
	"drover/rules"
	"drover/views"
	"drover/watch"
)

// regionsInterval is how often an open switcher looks for new regions.
const regionsInterval = 10 * time.Second

// knownClusters is what a dashboard can switch to. It lasts from one switch to the next.
type knownClusters struct {
	// connections are never connected or changed: each use takes a copy.
	connections []*connection
	fileProblem string // why the config file adds none
	rules       rules.Options
	poll        bool
	watchers    sync.WaitGroup

	mu      sync.Mutex
	regions map[string]nomad.Regions // by the cluster's name; a region once seen stays
}

// newKnownClusters has the first connection, with its flags, and every other named cluster.
func newKnownClusters(first *connection, options rules.Options, poll bool) *knownClusters {
	k := &knownClusters{rules: options, poll: poll, regions: map[string]nomad.Regions{}}
	var entries []config.Cluster
	if !first.isDemo {
		file, err := config.Load()
		if err == nil {
			entries = file.Clusters
			err = file.CheckNotEmpty()
		}
		if err != nil {
			k.fileProblem = err.Error()
		}
	}
	for i := range entries {
		k.connections = append(k.connections, first.forCluster(entries[i]))
	}
	if i := k.index(first.config.Name); i >= 0 {
		k.connections[i] = first.unconnectedCopy()
	} else {
		k.connections = slices.Insert(k.connections, 0, first.unconnectedCopy())
	}
	return k
}

func (k *knownClusters) index(name string) int {
	return slices.IndexFunc(k.connections, func(c *connection) bool { return c.config.Name == name })
}

// connectionTo returns a new connection, and its label.
func (k *knownClusters) connectionTo(id views.ClusterID) (*connection, views.ClusterLabel) {
	c := k.connections[k.index(id.Name)].unconnectedCopy()
	if id.Region == "" {
		return c, c.label()
	}
	c.config.Region = id.Region
	label := c.label()
	label.Region = id.Region
	// Back in its own region, a cluster records into the folder that has no region in its name.
	if c.named != nil && c.named.Region == "" && id.Region == k.regionsOf(id.Name).Own {
		c.config.Region = ""
	}
	return c, label
}

func (k *knownClusters) regionsOf(name string) nomad.Regions {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.regions[name]
}

func (k *knownClusters) addRegions(name string, found nomad.Regions) {
	k.mu.Lock()
	defer k.mu.Unlock()
	names := slices.Concat(k.regions[name].Names, found.Names)
	slices.Sort(names)
	k.regions[name] = nomad.Regions{Names: slices.Compact(names), Own: found.Own}
}

// otherRegions lists the regions of a cluster that its own row does not stand for.
func (k *knownClusters) otherRegions(c *connection) (own string, others []string) {
	regions := k.regionsOf(c.config.Name)
	own = strings.TrimSpace(c.config.Region)
	switch {
	case own != "":
	case len(regions.Names) == 1:
		own = regions.Names[0]
	default:
		own = regions.Own
	}
	return own, slices.DeleteFunc(slices.Clone(regions.Names), func(name string) bool { return name == own })
}

// clusterChoices is knownClusters as one of them sees it. It is the dashboard's tui.Clusters.
type clusterChoices struct {
	*knownClusters
	current views.ClusterID
	client  *nomad.Client // of the current one
}

// List has a row for each cluster, and under the current one for each of its other regions.
func (s *clusterChoices) List() views.ClusterList {
	var list views.ClusterList
	add := func(id views.ClusterID, c *connection, region string) {
		row := views.ClusterRow{
			ID: id, Tone: c.label().Tone, Region: region, IsReadOnly: c.config.ReadOnly, IsCurrent: id == s.current,
		}
		// A bad address has been refused before the dashboard opened.
		if urls, _ := c.config.URLs(); len(urls) > 0 {
			_, row.Address, _ = strings.Cut(urls[0], "://")
		}
		list.Rows = append(list.Rows, row)
	}
	for _, c := range s.connections {
		name := c.config.Name
		own, others := s.otherRegions(c)
		add(views.ClusterID{Name: name}, c, own)
		if name != s.current.Name {
			continue
		}
		for _, region := range others {
			add(views.ClusterID{Name: name, Region: region}, c, region)
		}
	}
	if s.fileProblem != "" {
		list.Notes = append(list.Notes, "Config file: "+s.fileProblem)
	}
	return list
}

// Watch runs a monitor on every row but the current one, until ctx ends.
func (s *clusterChoices) Watch(ctx context.Context) <-chan views.ClusterList {
	w := &clusterWatch{clusterChoices: s, lists: make(chan views.ClusterList, 1), health: map[views.ClusterID]views.ClusterHealth{}}
	s.watchers.Go(func() { w.run(ctx) })
	return w.lists
}

// clusterWatch merges what the monitors of an open switcher report.
type clusterWatch struct {
	*clusterChoices
	lists chan views.ClusterList // holds only the latest

	stateMu     sync.Mutex
	health      map[views.ClusterID]views.ClusterHealth
	regionsNote string
}

func (w *clusterWatch) run(ctx context.Context) {
	defer crash.Guard()
	isWatched := map[views.ClusterID]bool{w.current: true}
	watchNewRows := func() {
		for _, row := range w.List().Rows {
			if !isWatched[row.ID] {
				isWatched[row.ID] = true
				w.watchers.Go(func() { w.watchOne(ctx, row.ID) })
			}
		}
	}
	watchNewRows()
	for {
		w.readRegions(ctx)
		watchNewRows()
		if clock.Sleep(ctx, regionsInterval) != nil {
			return
		}
	}
}

func (w *clusterWatch) readRegions(ctx context.Context) {
	regions, err := w.client.Regions(ctx)
	note := ""
	switch {
	case err != nil:
		note = "Cannot list the regions: " + err.Error()
	case regions.Own == "":
		note = "A region that is down may be missing here: the token lacks node:read."
	}
	if err == nil {
		w.addRegions(w.current.Name, regions)
	}
	w.publish(func() { w.regionsNote = note })
}

// watchOne gives a token command no terminal, since the dashboard is drawn on it.
func (w *clusterWatch) watchOne(ctx context.Context, id views.ClusterID) {
	defer crash.Guard()
	c, _ := w.connectionTo(id)
	defer c.close()
	c.config.ReadOnly = true
	client, err := c.connect(ctx)
	if err != nil {
		w.publish(func() { w.health[id] = unconnectedHealth(c, err) })
		return
	}
	mirror := watch.Start(ctx, client, c.monitorOptions(w.poll))
	defer mirror.Close()
	_, firstErr := mirror.First(ctx)
	reports := monitor.New(mirror, time.Now, c.withIgnores(w.rules), monitor.Background)
	for {
		report, err := reports.Next(ctx)
		if err != nil {
			return
		}
		health := views.HealthOf(report.Snapshot, report.Result)
		// Switching reads a refused token again, so it is worth trying.
		health.IsUnreachable = report.Snapshot.Connection.State == cluster.Connecting && !nomad.IsDenied(firstErr)
		w.publish(func() { w.health[id] = health })
	}
}

func unconnectedHealth(c *connection, err error) views.ClusterHealth {
	why := c.redact(err.Error())
	if token, ok := errors.AsType[*tokenError](err); ok {
		why = token.cause.Error()
		if strings.Contains(why, string(config.FromCommand)) {
			why += ". If it needs to prompt, enter runs it on the terminal"
		}
	}
	return views.ClusterHealth{Status: rules.StatusUnknown, Text: why}
}

// publish makes a change, and replaces any list that has not been taken.
func (w *clusterWatch) publish(change func()) {
	w.stateMu.Lock()
	defer w.stateMu.Unlock()
	change()
	list := w.List()
	for i := range list.Rows {
		list.Rows[i].Health = w.health[list.Rows[i].ID]
	}
	if w.regionsNote != "" {
		list.Notes = append(list.Notes, w.regionsNote)
	}
	select {
	case <-w.lists:
	default:
	}
	w.lists <- list
}
