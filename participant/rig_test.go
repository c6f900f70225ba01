package participant_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/recorded"
	"github.com/strand/strand/participant"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	id         = "server-1_12000"
	livePath   = "/demo/LIVEINSTANCES/" + id
	configPath = "/demo/CONFIGS/PARTICIPANT/" + id
	home       = "/demo/INSTANCES/" + id
	queue      = home + "/MESSAGES"
	patience   = time.Minute
)

var errDisk = errors.New("disk full")

// A rig is a cluster whose controller is the test.
type rig struct {
	testing.TB
	*helixtest.Server
	cluster *helix.Cluster

	mu     sync.Mutex
	calls  []string
	script map[string]participant.Handler // By partition.
}

func newRig(t testing.TB, opts ...helix.Option) *rig { return loadRig(t, "empty-cluster", opts...) }

func loadRig(t testing.TB, tree string, opts ...helix.Option) *rig {
	return rigOn(t, helixtest.NewServer(t), tree, opts...)
}

func rigOn(t testing.TB, server *helixtest.Server, tree string, opts ...helix.Option) *rig {
	r := &rig{TB: t, Server: server, script: map[string]participant.Handler{}}
	require.NoError(t, r.Load(recorded.Open(tree)))
	r.edit("/demo/CONFIGS/CLUSTER/demo", func(c *helix.Record) { c.Simple["allowParticipantAutoJoin"] = "true" })
	r.cluster = r.connect(r.Addr(), opts...)
	return r
}

func (r *rig) connect(addr string, opts ...helix.Option) *helix.Cluster {
	client, err := helix.NewClient(addr, opts...)
	require.NoError(r, err)
	r.Cleanup(func() { client.Close() })
	return client.Cluster("demo")
}

// build makes a participant that logs its transitions and resets, and follows the script.
func (r *rig) build(id string, opts ...participant.Option) *participant.Participant {
	p, err := participant.New(r.cluster, id, append([]participant.Option{
		participant.WithModel("MasterSlave", r.handle),
		participant.WithModel("OnlineOffline", r.handle),
		participant.WithReset(r.reset),
	}, opts...)...)
	require.NoError(r, err)
	r.Cleanup(func() { p.Close() })
	return p
}

func (r *rig) start(opts ...participant.Option) *participant.Participant {
	return r.startAs(id, opts...)
}

func (r *rig) startAs(id string, opts ...participant.Option) *participant.Participant {
	p := r.build(id, opts...)
	require.NoError(r, p.Start(r.Context()))
	return p
}

func (r *rig) handle(ctx context.Context, t participant.Transition) error {
	r.note("%s %s-%s", t.Partition, t.From, t.To)
	r.mu.Lock()
	scripted := r.script[t.Partition]
	r.mu.Unlock()
	if scripted == nil {
		return nil
	}
	return scripted(ctx, t)
}

func (r *rig) reset(replica participant.Replica) {
	r.note("%s reset from %s", replica.Partition, replica.State)
}

func (r *rig) on(partition string, h participant.Handler) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script[partition] = h
}

// hold makes the partitions' transitions wait until release is called or they are cancelled.
func (r *rig) hold(partitions ...string) (release func()) {
	gate := make(chan struct{})
	for _, partition := range partitions {
		r.on(partition, func(ctx context.Context, _ participant.Transition) error {
			select {
			case <-gate:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}
	return func() { close(gate) }
}

func (r *rig) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, fmt.Sprintf(format, args...))
}

func (r *rig) log() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

func (r *rig) await(what string, condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s; calls: %.20q", what, r.log()[:min(len(r.log()), 20)])
		}
	}
}

func (r *rig) awaitCall(call string) {
	r.Helper()
	r.await(call, func() bool { return slices.Contains(r.log(), call) })
}

func (r *rig) awaitGone(path string) {
	r.Helper()
	r.await(path+" to go", func() bool { return !r.exists(path) })
}

func (r *rig) awaitDrained() {
	r.Helper()
	r.await("an empty queue", func() bool { return len(r.Children(queue)) == 0 })
}

func (r *rig) awaitStatus(p *participant.Participant, wanted func(participant.Status) bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	for s := range p.Watch(ctx) {
		if wanted(s) {
			return
		}
	}
	r.Fatalf("status stayed at %+v", p.Status())
}

func (r *rig) awaitJoins(p *participant.Participant, n int) {
	r.Helper()
	r.awaitStatus(p, func(s participant.Status) bool { return s.Joined && s.Joins == n })
}

func (r *rig) expire() { r.ExpireSession(r.Owner(livePath)) }

func (r *rig) exists(path string) bool {
	_, ok := r.Get(path)
	return ok
}

// record returns an empty record for a missing node.
func (r *rig) record(path string) *helix.Record {
	data, ok := r.Get(path)
	if !ok {
		return helix.NewRecord("")
	}
	data, err := core.Codec{MaxInflated: core.DefaultMaxInflated}.Unpack(data)
	require.NoError(r, err)
	record, err := helix.ParseRecord(data)
	require.NoError(r, err)
	return record
}

func (r *rig) put(path string, record *helix.Record) {
	data, err := record.MarshalJSON()
	require.NoError(r, err)
	r.Put(path, data)
}

func (r *rig) edit(path string, change func(*helix.Record)) {
	record := r.record(path)
	change(record)
	r.put(path, record)
}

func (r *rig) session() string { return core.SessionName(r.Owner(livePath)) }

func (r *rig) statePath(resource string) string {
	return home + "/CURRENTSTATES/" + r.session() + "/" + resource
}

func resourceOf(partition string) string { return partition[:strings.LastIndexByte(partition, '_')] }

// stored returns a partition's state in the live session's current state.
func (r *rig) stored(partition string) string {
	return r.record(r.statePath(resourceOf(partition))).Maps[partition]["CURRENT_STATE"]
}

// transition builds a MasterSlave transition for the live session. The fields are names and values.
func (r *rig) transition(partition, from, to string, fields ...string) *helix.Record {
	return with(message.Transition(message.Message{
		Source: "controller", Target: id, TargetSession: r.session(), Model: "MasterSlave",
		Resource: resourceOf(partition), Partition: partition, From: from, To: to,
	}), fields...)
}

func (r *rig) message(messageType string, fields ...string) *helix.Record {
	m := message.Message{Type: messageType, Source: "controller", Target: id, TargetSession: r.session()}
	return with(m.Record(), fields...)
}

func with(m *helix.Record, fields ...string) *helix.Record {
	for i := 0; i < len(fields); i += 2 {
		m.Simple[fields[i]] = fields[i+1]
	}
	return m
}

// send queues a message and returns its path.
func (r *rig) send(m *helix.Record) string {
	r.put(queue+"/"+m.ID, m)
	return queue + "/" + m.ID
}

// run sends a message and waits until it is deleted.
func (r *rig) run(m *helix.Record) {
	r.Helper()
	r.awaitGone(r.send(m))
}

// walk takes a partition through some states.
func (r *rig) walk(partition string, states ...string) {
	r.Helper()
	for i := range len(states) - 1 {
		r.run(r.transition(partition, states[i], states[i+1]))
	}
}

// settle returns once the participant has dealt with all that was queued before.
func (r *rig) settle() {
	r.Helper()
	r.run(r.message(message.TypeNoOp))
}

// together queues messages so that the participant sees them in one listing.
func (r *rig) together(messages ...*helix.Record) {
	gate := make(chan struct{})
	defer close(gate)
	defer r.Intercept(func(req helixtest.Request) error {
		if req.Op == helixtest.OpChildren && req.Path == queue {
			<-gate
		}
		return nil
	})()
	for _, m := range messages {
		r.send(m)
	}
}

// count counts requests of one kind on paths with a prefix.
func (r *rig) count(op helixtest.Op, prefix string) *atomic.Int64 {
	n := new(atomic.Int64)
	r.Intercept(func(req helixtest.Request) error {
		if req.Op == op && strings.HasPrefix(req.Path, prefix) {
			n.Add(1)
		}
		return nil
	})
	return n
}

// failNext fails the next n requests of one kind on paths with a prefix.
func (r *rig) failNext(n int64, op helixtest.Op, prefix string, err error) {
	var seen atomic.Int64
	r.Intercept(func(req helixtest.Request) error {
		if req.Op == op && strings.HasPrefix(req.Path, prefix) && seen.Add(1) <= n {
			return err
		}
		return nil
	})
	r.Cleanup(func() { assert.GreaterOrEqual(r, seen.Load(), n, "the fault on %s was never met", prefix) })
}
