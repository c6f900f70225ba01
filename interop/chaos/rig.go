//go:build interop

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/interop/chaos/node"
	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/pinot"
)

// A rig is one seed's two clusters. They have the same Helix name, and their
// servers and segments have the same ids.
type rig struct {
	keepers   *keepers
	seed      uint64
	dir, name string

	east, west *site
	processes  map[string]process
	java       *javaController
	remote     federation.Remote
	proxies    wiring
	history    history.History
}

// A site is one cluster, as the operator reaches it: with no proxy between.
type site struct {
	*admin.Admin
	alias     string
	zookeeper []string
	servers   []string
}

func instanceID(server string) string { return "Server_" + server[len("east-"):] }

func (r *rig) site(process string) *site {
	if strings.HasPrefix(process, "west") {
		return r.west
	}
	return r.east
}

func (r *rig) node(name string) *goProcess { return r.processes[name].(*goProcess) }

func (r *rig) play(ctx context.Context, steps []step) (*history.History, error) {
	r.history.SessionTimeout = node.SessionTimeout
	err := r.build(ctx)
	for i := 0; i < len(steps) && err == nil; i++ {
		err = r.playStep(ctx, fmt.Sprintf("step %d (%s)", i+1, steps[i].name), steps[i])
	}
	if err == nil {
		err = errors.Join(r.readFields(ctx), r.node("broker").terminate(ctx))
	}
	r.close()
	return &r.history, errors.Join(err, r.readJournals())
}

func (r *rig) playStep(ctx context.Context, name string, s step) error {
	log.Println("  ", name)
	e := history.Episode{Name: name, Span: history.Span{From: history.Now()}}
	if err := s.play(ctx, r, &e); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	e.Healed = history.Now()
	if err := r.awaitCalm(ctx); err != nil {
		e.Unsettled = err.Error()
		log.Println("   no recovery:", err)
	}
	e.Until = history.Now()
	r.history.Episodes = append(r.history.Episodes, e)
	return ctx.Err()
}

func (r *rig) build(ctx context.Context) (err error) {
	r.east, err = r.buildSite(ctx, r.name, r.keepers.ensemble.Addr(), eastServers)
	if err != nil {
		return err
	}
	r.west, err = r.buildSite(ctx, node.Alias, r.keepers.single.Addr(), westServers)
	if err != nil {
		return err
	}
	size := []admin.ResourceOption{admin.WithPartitions(node.LockCount), admin.WithReplicas(3)}
	if err := r.east.AddResource(ctx, node.Locks, "MasterSlave", helix.SemiAuto, size...); err != nil {
		return err
	}
	r.processes = map[string]process{"zk-west": keeper{ZooKeeper: r.keepers.single}}
	for i, member := range r.keepers.ensemble.Members {
		r.processes[keeperNames[i]] = keeper{wiring: r.keepers.quorum[i], ZooKeeper: member}
	}
	for _, name := range clients {
		r.processes[name], err = r.newClient(name)
		if err != nil {
			return err
		}
	}
	if err := federation.AddRemote(ctx, r.east.Cluster(), r.remote); err != nil {
		return err
	}
	return r.startClients(ctx)
}

// startClients lets Java's controller lead first in odd seeds, and ours in even ones.
func (r *rig) startClients(ctx context.Context) error {
	first := "east-controller"
	if r.seed%2 == 1 {
		first = "java-controller"
	}
	if err := errors.Join(r.processes[first].start(ctx), r.java.awaitConnected()); err != nil {
		return err
	}
	for _, name := range clients {
		if name != first {
			if err := r.processes[name].start(ctx); err != nil {
				return err
			}
		}
	}
	if err := r.java.awaitConnected(); err != nil {
		return err
	}
	return r.awaitCalm(ctx)
}

func (r *rig) buildSite(ctx context.Context, alias, connect string, servers []string) (*site, error) {
	client, err := helix.NewClient(connect, helix.WithSessionTimeout(node.SessionTimeout))
	if err != nil {
		return nil, err
	}
	s := &site{
		Admin:     admin.New(client.Cluster(r.name)),
		alias:     alias,
		zookeeper: strings.Split(connect, ","),
		servers:   servers,
	}
	err = s.CreateCluster(ctx)
	for _, server := range servers {
		err = errors.Join(err, s.AddInstance(ctx, instanceID(server)))
	}
	table := pinot.TableConfig{
		Name:       node.Table,
		TimeColumn: "ts",
		Replicas:   2,
		Pruners:    []pinot.Pruner{pinot.PruneTime},
	}
	schema := pinot.Schema{Columns: []pinot.Column{
		{Name: "ts", DataType: "LONG", Format: "1:MILLISECONDS:EPOCH", Granularity: "1:MILLISECONDS"},
	}}
	var segments []admin.Segment
	for n := range history.SegmentsEach {
		segments = append(segments, oldSegment(n))
	}
	return s, errors.Join(err, s.AddTable(ctx, table, schema), s.AddSegments(ctx, node.Table, segments...))
}

func (r *rig) newClient(name string) (process, error) {
	links, err := r.wire(r.site(name))
	if err != nil {
		return nil, err
	}
	if name == "java-controller" {
		r.java = &javaController{wiring: links, cluster: r.name}
		return r.java, nil
	}
	config := node.Config{
		Role:    name,
		ID:      name,
		Connect: links.connect(),
		Cluster: r.name,
		Log:     filepath.Join(r.dir, name),
		Build:   node.OldBuild,
	}
	var controlErr error
	config.Control, controlErr = java.FreeAddress()
	switch {
	case slices.Contains(servers, name):
		config.Role = "server"
		config.ID = instanceID(name)
		if r.site(name) == r.west {
			config.FirstSegment = history.SegmentsEach
		}
		config.Data, err = java.FreeAddress()
	case name == "broker":
		var west wiring
		west, err = r.wire(r.west)
		r.remote = federation.Remote{Alias: node.Alias, Cluster: r.name, Connect: west.connect()}
		links = append(links, west...)
	}
	return &goProcess{wiring: links, config: config}, errors.Join(err, controlErr)
}

// wire returns a new proxy to each of a site's ZooKeeper servers.
func (r *rig) wire(s *site) (links wiring, err error) {
	for _, addr := range s.zookeeper {
		proxy, err := helixtest.StartProxy(addr)
		if err != nil {
			return nil, err
		}
		links = append(links, proxy)
		r.proxies = append(r.proxies, proxy)
	}
	return links, nil
}

func (r *rig) close() {
	for _, name := range clients {
		if p := r.processes[name]; p != nil {
			p.Kill()
		}
	}
	for _, proxy := range r.proxies {
		_ = proxy.Close()
	}
	for _, s := range []*site{r.east, r.west} {
		if s != nil {
			_ = s.Cluster().Client().Close()
		}
	}
}

func (r *rig) readJournals() error {
	paths, err := filepath.Glob(filepath.Join(r.dir, "*.events"))
	for _, path := range paths {
		err = errors.Join(err, r.readJournal(path))
	}
	return err
}

func (r *rig) readJournal(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil // A kill may have torn the last line.
		}
		var e history.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		r.history.Add(e)
	}
}
