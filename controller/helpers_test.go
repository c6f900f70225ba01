package controller_test

import (
	"context"
	"fmt"
	"maps"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/controller"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/testkit/recorded"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience = 30 * time.Second
	tick     = 2 * time.Millisecond
)

// A rig is the cluster "demo" with puppets for participants: the test writes their
// records, and they act on their messages only when it says so.
type rig struct {
	*testing.T
	zk       *helixtest.Server
	sessions map[string]string // Of the live puppets.
	serial   int
}

type states = map[string]map[string]string // By partition and instance.

func newRig(t *testing.T, tree string, live ...string) *rig {
	t.Parallel()
	r := &rig{T: t, zk: helixtest.NewServer(t), sessions: map[string]string{}}
	require.NoError(t, r.zk.Load(recorded.Open(tree)))
	for _, name := range live {
		r.join(name)
	}
	return r
}

func emptyRig(t *testing.T, live ...string) *rig { return newRig(t, "empty-cluster", live...) }

// A running is a started controller, with a count of its work.
type running struct {
	*controller.Controller
	messages, views, resources atomic.Int64
}

func (r *rig) cluster(addr string, opts ...helix.Option) *helix.Cluster {
	client, err := helix.NewClient(addr, opts...)
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, client.Close()) })
	return client.Cluster("demo")
}

func (r *rig) start(name string, opts ...controller.Option) *running {
	return r.startOn(r.cluster(r.zk.Addr()), name, opts...)
}

func (r *rig) startOn(cluster *helix.Cluster, name string, opts ...controller.Option) *running {
	return r.startWith(r.Context(), cluster, name, opts...)
}

func (r *rig) startWith(ctx context.Context, cluster *helix.Cluster, name string, opts ...controller.Option) *running {
	c := &running{}
	hooks := controller.WithHooks(controller.Hooks{Pass: func(p controller.Pass) {
		c.messages.Add(int64(p.Messages))
		c.views.Add(int64(p.Views))
		c.resources.Add(int64(p.Resources))
	}})
	var err error
	c.Controller, err = controller.New(cluster, name, append([]controller.Option{hooks}, opts...)...)
	require.NoError(r, err)
	require.NoError(r, c.Start(ctx))
	r.Cleanup(func() { assert.NoError(r, c.Close()) })
	return c
}

func (r *rig) put(path string, record *helix.Record) {
	data, err := record.MarshalJSON()
	require.NoError(r, err)
	r.zk.Put("/demo/"+path, data)
}

// get returns an empty record where there is no readable one.
func (r *rig) get(at string) *helix.Record {
	data, _ := r.zk.Get("/demo/" + at)
	record, err := helix.ParseRecord(data)
	if err != nil {
		return helix.NewRecord(path.Base(at))
	}
	return record
}

func (r *rig) has(path string) bool {
	_, ok := r.zk.Get("/demo/" + path)
	return ok
}

// set writes simple fields, given as names and values by turns.
func (r *rig) set(path string, fields ...string) {
	record := r.get(path)
	for i := 0; i < len(fields); i += 2 {
		record.Simple[fields[i]] = fields[i+1]
	}
	r.put(path, record)
}

func (r *rig) configure(fields ...string) { r.set("CONFIGS/CLUSTER/demo", fields...) }

func (r *rig) join(name string) {
	if !r.has("CONFIGS/PARTICIPANT/" + name) {
		r.zk.Put("/demo/INSTANCES/"+name+"/MESSAGES", nil)
		r.set("INSTANCES/"+name+"/HISTORY", "LAST_OFFLINE_TIME", "-1")
		r.put("CONFIGS/PARTICIPANT/"+name, instanceconfig.New(name))
	}
	r.serial++
	r.sessions[name] = fmt.Sprintf("%x", 0xabc000+r.serial)
	r.set("LIVEINSTANCES/"+name, "SESSION_ID", r.sessions[name], "HELIX_VERSION", "1.4.3")
	r.set("INSTANCES/"+name+"/HISTORY", "LAST_OFFLINE_TIME", "-1")
}

func (r *rig) kill(name string) {
	delete(r.sessions, name)
	r.zk.Delete("/demo/LIVEINSTANCES/" + name)
}

// ideal stores an ideal state whose partitions have the given preference lists.
func (r *rig) ideal(name string, mode helix.Mode, model string, lists [][]string, fields ...string) {
	record := helix.NewRecord(name)
	record.Simple["REBALANCE_MODE"], record.Simple["STATE_MODEL_DEF_REF"] = string(mode), model
	for i := 0; i < len(fields); i += 2 {
		record.Simple[fields[i]] = fields[i+1]
	}
	for i, list := range lists {
		record.Lists[fmt.Sprintf("%s_%d", name, i)] = list
	}
	r.put("IDEALSTATES/"+name, record)
}

// masterSlave stores a SEMI_AUTO resource of one partition.
func (r *rig) masterSlave(name string, list ...string) {
	r.ideal(name, helix.SemiAuto, "MasterSlave", [][]string{list})
}

func (r *rig) queue(instance string) (queue []message.Message) {
	dir := "INSTANCES/" + instance + "/MESSAGES"
	for _, id := range r.zk.Children("/demo/" + dir) {
		if m := message.Parse(r.get(dir + "/" + id)); m.Type != "" {
			queue = append(queue, m)
		}
	}
	return queue
}

func (r *rig) statePath(instance, resource string) string {
	return "INSTANCES/" + instance + "/CURRENTSTATES/" + r.sessions[instance] + "/" + resource
}

func (r *rig) discard(m message.Message) {
	r.zk.Delete("/demo/INSTANCES/" + m.Target + "/MESSAGES/" + m.ID)
}

// store writes the outcome of a transition.
func (r *rig) store(m message.Message) {
	path := r.statePath(m.Target, m.Resource)
	current := r.get(path)
	current.Simple["STATE_MODEL_DEF"], current.Simple["SESSION_ID"] = m.Model, m.TargetSession
	for _, partition := range m.Partitions() {
		current.Maps[partition] = map[string]string{"CURRENT_STATE": m.To, "END_TIME": message.Millis(time.Now())}
		if m.To == helix.Dropped {
			delete(current.Maps, partition)
		}
	}
	if len(current.Maps) == 0 {
		r.zk.Delete("/demo/" + path)
	} else {
		r.put(path, current)
	}
}

// obey runs every queued transition, and checks that no partition has two masters.
func (r *rig) obey() {
	for instance, session := range r.sessions {
		for _, m := range r.queue(instance) {
			if m.Type != message.TypeTransition {
				continue
			}
			if m.TargetSession == session {
				r.store(m)
			}
			r.discard(m)
			for other := range r.sessions {
				if m.To == helix.Master && other != instance && m.TargetSession == session {
					require.NotEqual(r, helix.Master,
						r.get(r.statePath(other, m.Resource)).Maps[m.Partition]["CURRENT_STATE"], "two masters")
				}
			}
		}
	}
}

func (r *rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(tick) {
		require.True(r, time.Now().Before(deadline), "timed out waiting for %s", what)
	}
}

func (r *rig) view(resource string) states { return r.get("EXTERNALVIEW/" + resource).Maps }

func (r *rig) awaitView(resource string, want states) {
	r.Helper()
	r.await(fmt.Sprint("the view ", want), func() bool { return maps.EqualFunc(want, r.view(resource), maps.Equal) })
}

// converge has the puppets obey until a resource has the wanted view.
func (r *rig) converge(resource string, want states) {
	r.Helper()
	r.await(fmt.Sprint("the view ", want), func() bool {
		r.obey()
		return maps.EqualFunc(want, r.view(resource), maps.Equal)
	})
}

func (r *rig) awaitQueue(instance string, n int) (queue []message.Message) {
	r.Helper()
	r.await(fmt.Sprintf("%d messages for %s", n, instance), func() bool {
		queue = r.queue(instance)
		return len(queue) >= n
	})
	return queue
}

// settle returns once the leader has acted on all that was written before. It
// drains its own queue in the same pass, and finishes a pass before the next.
func (r *rig) settle() {
	r.Helper()
	for range 3 {
		id := "CONTROLLER/MESSAGES/" + message.NewID()
		r.set(id, message.FieldType, message.TypeSessionChange)
		r.await("the controller's queue to drain", func() bool { return !r.has(id) })
	}
}

func (r *rig) awaitProblem(c *running, resource, instance string) (found error) {
	r.Helper()
	r.await("a problem with "+resource+instance, func() bool {
		for _, p := range c.Status().Problems {
			if p.Resource == resource && p.Instance == instance {
				found = p.Err
			}
		}
		return found != nil
	})
	return found
}

func one(partition string, instanceStates ...string) states {
	replicas := map[string]string{}
	for i := 0; i < len(instanceStates); i += 2 {
		replicas[instanceStates[i]] = instanceStates[i+1]
	}
	return states{partition: replicas}
}
