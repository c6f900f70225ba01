//go:build interop

package node

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/federation"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// So many askers each send a burst of queries at every tick.
const (
	askers = 4
	burst  = 7
	tick   = 20 * time.Millisecond
)

type broker struct {
	*process
	router  *federation.Router
	servers pool
	asking  sync.WaitGroup
}

func newBroker(p *process) (*broker, error) {
	primary, err := routing.New(spectator.New(p.cluster), routing.WithAllTables(),
		routing.WithEjection(200*time.Millisecond, time.Second))
	if err != nil {
		return nil, err
	}
	b := &broker{process: p}
	b.router, err = federation.New(primary, federation.WithStoredRemotes(), federation.WithFederateByDefault(),
		federation.WithWait(200*time.Millisecond), federation.WithIdle(500*time.Millisecond, 4),
		federation.WithClientOptions(func(federation.Remote) ([]helix.Option, error) { return p.clientOptions(), nil }))
	return b, err
}

func (b *broker) Start(ctx context.Context) error {
	if err := b.router.Start(ctx); err != nil {
		return err
	}
	for range askers {
		b.asking.Go(func() {
			ticks := time.NewTicker(tick)
			defer ticks.Stop()
			for ctx.Err() == nil {
				for range burst {
					filtered := rand.N(4) > 0
					gated := rand.N(3) == 0
					b.journal.add(history.Event{Query: b.ask(filtered, gated)})
				}
				<-ticks.C
			}
		})
	}
	return nil
}

func (b *broker) stop(context.Context) error {
	b.asking.Wait()
	return b.router.Close()
}

// ask runs one query. Segment n of each cluster holds the times from 10n+1 to 10n+9.
func (b *broker) ask(filtered, gated bool) *history.Query {
	first, last := 0, history.SegmentsEach-1
	req := routing.Request{Table: "logs", ID: rand.Uint64()}
	if filtered {
		first = rand.N(history.SegmentsEach)
		last = min(first+rand.N(2), last)
		req.Filter = routing.Between("ts", strconv.Itoa(10*first+5), strconv.Itoa(10*last+5))
	}
	q := &history.Query{Gated: gated}
	q.Asked = history.Range(first, last) + history.Range(history.SegmentsEach+first, history.SegmentsEach+last)
	revision := OldBuild
	if q.Gated {
		revision = NewBuild
		req.Require = []capability.Capability{{Name: Capability, Revision: revision}}
	}

	q.From = history.Now()
	result, err := b.run(req, revision)
	q.Until = history.Now()
	if err != nil {
		q.Err = err.Error()
		q.Refused = errors.Is(err, capability.ErrUnmet)
	} else {
		tally(q, result)
	}
	if q.Refused {
		q.Err = "refused" // The blockers would be most of the log.
	}
	return q
}

func (b *broker) run(req routing.Request, revision int) (*routing.Result[history.Tally], error) {
	ctx, cancel := context.WithTimeout(context.Background(), QueryTimeout)
	defer cancel()
	plan, err := b.router.Route(ctx, req)
	if err != nil {
		return nil, err
	}
	return routing.Scatter(ctx, plan, func(ctx context.Context, t routing.Target) (history.Tally, error) {
		return b.servers.query(ctx, t, revision)
	}, routing.WithHedge(50*time.Millisecond), routing.WithCallTimeout(history.CallTimeout))
}

func tally(q *history.Query, result *routing.Result[history.Tally]) {
	first := map[string]int{Alias: history.SegmentsEach} // Each cluster's first segment. The primary's is 0.
	q.Partial = result.Partial()
	q.PrimaryOnly = len(result.Clusters) < 2
	for _, a := range result.Answers {
		q.Got += a.Value
	}
	for _, s := range result.Unavailable {
		q.Missing |= history.Weight(first[s.Cluster] + segmentNumber(s.Segment))
	}
	for _, c := range result.Clusters {
		if c.Status != routing.StatusUnavailable {
			continue
		}
		asked := q.Asked & history.Range(first[c.Name], first[c.Name]+history.SegmentsEach-1)
		q.Missing |= asked
		if errors.Is(c.Err, capability.ErrUnmet) {
			q.Lapsed |= asked
		}
	}
}

func outcome(q *history.Query) string {
	if q.Err == "" && q.Got != q.Asked {
		return "partial"
	}
	return cmp.Or(q.Err, "whole")
}

// view shows the records that the router's own listeners hold, and what comes of them.
func (b *broker) view() View {
	v := View{"ungated": outcome(b.ask(false, false)), "gated": outcome(b.ask(false, true))}
	for _, c := range b.router.Clusters() {
		v[c.Name] = string(c.Status)
		if c.Spectator == nil {
			continue
		}
		snap := c.Spectator.Listen().Snapshot()
		records, err := ViewOf(
			func(dir helix.Path) ([]string, error) { return snap.Records(dir).Names(), nil }, snap.Record)
		if err != nil {
			v[c.Name] = err.Error()
		}
		for path, json := range records {
			v[c.Name+"/"+path] = json
		}
	}
	return v
}

// ViewOf returns the records of one cluster that routing rests on.
func ViewOf(list func(helix.Path) ([]string, error), get func(helix.Path) (*helix.Record, error)) (View, error) {
	paths := []helix.Path{"IDEALSTATES/" + Table, "EXTERNALVIEW/" + Table}
	for _, dir := range []helix.Path{"LIVEINSTANCES", "CONFIGS/PARTICIPANT"} {
		names, err := list(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			paths = append(paths, dir.Child(name))
		}
	}
	v := View{}
	for _, path := range paths {
		r, err := get(path)
		if err != nil {
			return nil, err
		}
		json, err := r.MarshalJSON()
		if err != nil {
			return nil, err
		}
		v[string(path)] = string(json)
	}
	return v, nil
}
