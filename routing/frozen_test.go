package routing_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/problems"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// join makes a server live in a session.
func (f *fixture) join(server, session string) {
	live := helix.NewRecord(id(server))
	live.Simple["SESSION_ID"] = session
	f.put("LIVEINSTANCES/"+id(server), live)
}

// reports writes the current state of the table "logs", in session 1.
func (f *fixture) reports(server string, states map[string]string) {
	current := helix.NewRecord("logs_OFFLINE")
	for segment, state := range states {
		current.SetEntry(segment, "CURRENT_STATE", state)
	}
	f.put("INSTANCES/"+id(server)+"/CURRENTSTATES/1/logs_OFFLINE", current)
}

// nearLimit stores a record gzipped, and returns a limit that it only just fits.
func (f *fixture) nearLimit(path string, r *helix.Record) helix.Option {
	r.Simple["enableCompression"] = "true"
	for i := range 1000 {
		r.Simple["padding"] += fmt.Sprint(i * i * i)
	}
	codec := core.Codec{MaxStored: 1 << 20, MaxInflated: 1 << 20, Log: zap.NewNop()}
	data, err := codec.Encode(path, r)
	require.NoError(f.t, err)
	f.zk.Put("/east/"+path, data)
	return helix.WithMaxRecordSize(len(data) + 10)
}

func TestAViewThatHasFrozenMakesItsTableStale(t *testing.T) {
	placed := placement{"s1": "a b", "s2": "a"}
	online := map[string]string{"s1": helix.Online, "s2": helix.Online}
	refuse := func(f *fixture, all ...problems.Problem) []helix.Option {
		f.put("CONTROLLER/STRAND_PROBLEMS", problems.Record("7", all))
		return nil
	}
	for name, suspect := range map[string]func(*fixture) []helix.Option{
		"the view is near the limit": func(f *fixture) []helix.Option {
			return []helix.Option{f.nearLimit("EXTERNALVIEW/logs_OFFLINE", placed.record("logs_OFFLINE"))}
		},
		"the ideal state is": func(f *fixture) []helix.Option {
			return []helix.Option{f.nearLimit("IDEALSTATES/logs_OFFLINE", placed.record("logs_OFFLINE"))}
		},
		"the leader's write is refused": func(f *fixture) []helix.Option {
			return refuse(f, problems.Problem{Cause: problems.Quota, Resource: "logs_OFFLINE"})
		},
		"more writes are than it can name": func(f *fixture) []helix.Option {
			return refuse(f, make([]problems.Problem, 200)...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "a", "b", "z")
			f.logs(placed)
			f.table(pinot.TableConfig{Name: "other_OFFLINE"}, placement{"s1": "z:OFFLINE"})
			f.join("a", "1")
			f.join("b", "1")
			f.reports("a", online)
			f.reports("b", map[string]string{"s1": helix.Online, "gone": helix.Offline})
			var requests, reads atomic.Int64
			f.zk.Intercept(func(req helixtest.Request) error {
				if strings.HasPrefix(req.Path, "/east/INSTANCES/"+id("b")) {
					requests.Add(1)
					if req.Op == helixtest.OpGet {
						reads.Add(1)
					}
				}
				return nil
			})
			r := f.auditingRouter(suspect(f)...)
			status := func() routing.ClusterStatus { return r.plan(routing.Request{Table: "logs"}).Clusters[0] }
			await := func(want routing.Status) {
				testenv.Eventually(t, func() bool { return status().Status == want }, "plans to be "+string(want))
			}

			testenv.Eventually(t, func() bool { return requests.Load() > 5 }, "several audits")
			assert.Equal(t, routing.StatusOK, status().Status, "the view is true")
			assert.EqualValues(t, 1, reads.Load(), "a current state that does not change is read once")

			for _, change := range []func(){
				func() { f.reports("a", map[string]string{"s1": helix.Online, "s2": helix.Error}) },
				func() { f.reports("a", map[string]string{"s1": "ONLINE", "s2": "ONLINE", "s3": "ONLINE"}) },
				func() { f.join("a", "2") },
				func() { f.kill("a") },
			} {
				change()
				await(routing.StatusStale)
				assert.ErrorContains(t, status().Err, "frozen, and does not show the replicas on "+id("a"))
				assert.Equal(t, routing.StatusOK, r.plan(routing.Request{Table: "other"}).Clusters[0].Status)
				f.join("a", "1")
				f.reports("a", online)
				await(routing.StatusOK)
			}

			f.kill("a")
			await(routing.StatusStale)
			f.external("logs_OFFLINE", placement{"s1": "b"})
			assert.Equal(t, routing.StatusOK, status().Status, "as soon as the view is written")
		})
	}
}

func (f *fixture) auditingRouter(opts ...helix.Option) router {
	r, err := routing.New(spectator.New(f.connect(f.zk.Addr(), opts...)), routing.WithAllTables())
	require.NoError(f.t, err)
	r.AuditEvery(tick)
	f.t.Cleanup(func() { require.NoError(f.t, r.Close()) })
	require.NoError(f.t, r.Start(f.t.Context()))
	return router{r, f.t}
}
