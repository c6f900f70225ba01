//go:build interop

package pinotquery_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/interop/internal/java"
	"github.com/strand/strand/interop/internal/livepinot"
)

const trafficClients = 3

// A probe is a query and its one right answer.
type probe struct{ sql, want string }

// check also requires that every server responded, since clients such as pinotdb fail a query otherwise.
func (p probe) check(reply *livepinot.Reply) error {
	whole := !reply.PartialResult && len(reply.Exceptions) == 0 && reply.NumServersResponded == reply.NumServersQueried
	if !whole || reply.ForwardedTo != "" || reply.Text() != p.want {
		return fmt.Errorf("%s\nshould give\n%s\nand gave\n%s", p.sql, p.want, reply.Body)
	}
	return nil
}

// An asker sends a query somewhere.
type asker func(ctx context.Context, sql string) (*livepinot.Reply, error)

func askerOf(broker string) asker {
	return func(ctx context.Context, sql string) (*livepinot.Reply, error) {
		return livepinot.Ask(ctx, broker, sql)
	}
}

// whole returns the reply to a query that must succeed.
func (ask asker) whole(t *testing.T, sql string) *livepinot.Reply {
	t.Helper()
	reply, err := ask(t.Context(), sql)
	require.NoError(t, err)
	require.False(t, reply.PartialResult, "%s: %s", sql, reply.Body)
	require.NotNil(t, reply.ResultTable, "%s: %s", sql, reply.Body)
	return reply
}

// probesOf makes queries of each shape on tables that never change, with the Java broker's answers.
func probesOf(t *testing.T, cluster *livepinot.Cluster, tables ...string) []probe {
	t.Helper()
	var probes []probe
	for _, table := range tables {
		for _, sql := range []string{
			"SELECT count(*), sum(id), distinctcount(id) FROM " + table,
			"SELECT service, count(*), avg(price) FROM " + table + " GROUP BY service ORDER BY service",
			"SELECT id, note FROM " + table + " WHERE part IN (1, 2) ORDER BY price DESC, id LIMIT 20",
		} {
			probes = append(probes, probe{sql: sql, want: askerOf(cluster.Broker).whole(t, sql).Text()})
		}
	}
	return probes
}

// Traffic is clients that keep sending probes, and check each answer.
type traffic struct {
	t       *testing.T
	probes  atomic.Pointer[[]probe]
	answers atomic.Int64
	stopped atomic.Bool
	clients sync.WaitGroup

	mu     sync.Mutex
	faults []error
}

func startTraffic(t *testing.T, ask asker, probes ...probe) *traffic {
	tr := &traffic{t: t}
	tr.send(probes...)
	for client := range trafficClients {
		tr.clients.Go(func() { tr.run(ask, client) })
	}
	t.Cleanup(tr.halt)
	tr.awaitRound()
	return tr
}

// send replaces the probes.
func (tr *traffic) send(probes ...probe) { tr.probes.Store(&probes) }

func (tr *traffic) run(ask asker, first int) {
	// The pace leaves the JVMs most of a small machine.
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for i := first; !tr.stopped.Load(); i++ {
		probes := *tr.probes.Load()
		p := probes[i%len(probes)]
		reply, err := ask(tr.t.Context(), p.sql)
		if err == nil {
			err = p.check(reply)
		}
		if err != nil {
			tr.mu.Lock()
			tr.faults = append(tr.faults, err)
			tr.mu.Unlock()
		}
		tr.answers.Add(1)
		<-pace.C
	}
}

// awaitRound waits until there have been enough further answers to cover every probe.
func (tr *traffic) awaitRound() {
	tr.t.Helper()
	goal := tr.answers.Load() + int64(trafficClients*(len(*tr.probes.Load())+1))
	require.NoError(tr.t, java.Poll(patience(tr.t), func() error {
		if tr.answers.Load() < goal {
			return errors.New("the clients are stuck")
		}
		return nil
	}))
}

func (tr *traffic) halt() {
	tr.stopped.Store(true)
	tr.clients.Wait()
}

// finish stops the clients after one more round, and fails the test if any answer was wrong.
func (tr *traffic) finish() {
	tr.t.Helper()
	tr.awaitRound()
	tr.halt()
	tr.t.Logf("%d answers", tr.answers.Load())
	if count := len(tr.faults); count > 0 {
		tr.t.Errorf("%d answers were wrong or failed. The first:\n%v", count, errors.Join(tr.faults[:min(count, 3)]...))
	}
}

// patience bounds a wait for the clusters.
func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}
