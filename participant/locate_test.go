package participant_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/helix/history"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/participant"
)

const (
	leaderPath  = "/demo/CONTROLLER/LEADER"
	holdersPath = "/demo/PROPERTYSTORE/STRAND/HOLDERS/db"
)

type marks = map[string]holders.Mark

// newDataRig has a resource db, and a leader of a placement, which is "" for Java's.
func newDataRig(t *testing.T, placement string) *rig {
	r := newRig(t)
	r.put("/demo/IDEALSTATES/db", idealState("MasterSlave", id))
	r.put(leaderPath, with(helix.NewRecord("leader"), "STRAND_PLACEMENT", placement))
	return r
}

// other stores an instance whose replica of db_0 is in a state. The fields go in its entry.
func (r *rig) other(name string, live bool, state string, fields ...string) {
	r.put("/demo/CONFIGS/PARTICIPANT/"+name, with(helix.NewRecord(name), "HELIX_HOST", name, "HELIX_PORT", "70"))
	r.Put("/demo/INSTANCES/"+name+"/CURRENTSTATES/abc", nil)
	if live {
		r.put("/demo/LIVEINSTANCES/"+name, with(helix.NewRecord(name), "SESSION_ID", "abc"))
	}
	if state != "" {
		current := with(helix.NewRecord("db"), "STATE_MODEL_DEF", "MasterSlave")
		current.Maps["db_0"] = with(with(helix.NewRecord(""), fields...), "CURRENT_STATE", state).Simple
		r.put("/demo/INSTANCES/"+name+"/CURRENTSTATES/abc/db", current)
	}
}

func (r *rig) mark(m marks) { r.put(holdersPath, holders.Table{"db_0": {Marks: m}}.Record("db", 0)) }

func (r *rig) locate(p *participant.Participant) participant.Location {
	r.Helper()
	location, err := p.Locate(r.Context(), "db", "db_0")
	require.NoError(r, err)
	return location
}

func peer(name, state string, serving bool) participant.Peer {
	return participant.Peer{Instance: name, Host: name, Port: 70, State: state, Serving: serving}
}

func TestLocateGoesByTheRecord(t *testing.T) {
	r := newDataRig(t, rules.Placement)
	r.other("copying", true, "")
	r.other("down", false, "MASTER")
	r.other("follower", true, "SLAVE")
	r.other("leader", true, "MASTER")
	r.other("stale", true, "SLAVE")
	r.other("void", true, "SLAVE")
	p := r.start()
	r.settle()
	unmarkedReads := r.count(helixtest.OpGet, "/demo/INSTANCES/stale")
	r.mark(marks{
		"copying": holders.Copying, "down": holders.Current, "follower": holders.Current,
		"leader": holders.Current, "void": holders.Void, id: holders.Current,
	})
	want := participant.Location{Current: true, Peers: []participant.Peer{
		peer("leader", "MASTER", true), peer("follower", "SLAVE", true),
		peer("copying", "", false), peer("down", "", false),
	}}
	assert.Equal(t, want, r.locate(p))
	assert.Equal(t, "leader:70", want.Peers[0].Address())
	assert.Zero(t, unmarkedReads.Load())
	r.await("only the participant's own watches", func() bool { return r.Stats().Watches == 3 })

	r.Delete(leaderPath)
	r.edit("/demo/CONTROLLER/HISTORY", func(h *helix.Record) {
		history.NoteTerm(h, "demo", "keeper", time.Now())
		history.NoteHoldersKept(h)
	})
	assert.Equal(t, want, r.locate(p), "with no leader the record is the last word")
	r.edit("/demo/CONTROLLER/HISTORY", func(h *helix.Record) { history.NoteTerm(h, "demo", "other", time.Now()) })
	assert.False(t, r.locate(p).Current, "unless the last to lead did not keep it")
	for _, placement := range []string{"", "2"} {
		r.put(leaderPath, with(helix.NewRecord("leader"), "STRAND_PLACEMENT", placement))
		assert.False(t, r.locate(p).Current, "a leader of placement %q keeps no record", placement)
	}
}

func TestACopyThatIsUnprovenIsNoSource(t *testing.T) {
	r := newDataRig(t, rules.Placement)
	r.other("a", true, "SLAVE")
	r.mark(marks{"a": holders.Copying, id: holders.Current})
	assert.Equal(t, []participant.Peer{peer("a", "SLAVE", false)}, r.locate(r.start()).Peers)
}

func TestLocateANewPartition(t *testing.T) {
	r := newDataRig(t, rules.Placement)
	r.other("a", true, "")
	r.mark(marks{"a": holders.First, id: holders.First})
	p := r.start()
	assert.Equal(t, participant.Location{New: true, Peers: []participant.Peer{peer("a", "", false)}}, r.locate(p))

	r.other("a", true, "SLAVE")
	assert.False(t, r.locate(p).New, "a first copy serves before the controller hears of it")

	r.other("a", true, "OFFLINE")
	r.walk("db_0", "OFFLINE", "SLAVE")
	require.NoError(t, p.Close())
	again := r.locate(r.start())
	assert.True(t, again.Current && !again.New, "a first copy that has served must not start empty again")
}

func TestLocateGoesByReportsWithNoRecord(t *testing.T) {
	for name, c := range map[string]struct {
		live    bool
		state   string
		fields  []string
		carried bool
		want    participant.Location
	}{
		"nobody has it":       {live: true, want: participant.Location{New: true}},
		"a lost instance had": {state: "MASTER"},
		"another carried it":  {live: true, state: "OFFLINE"},
		"a reload failed":     {live: true, state: "ERROR"},
		"a first load failed": {
			live: true, state: "ERROR", fields: []string{"STRAND_UNFILLED", "1"}, want: participant.Location{New: true},
		},
		"carried, and alone": {state: "MASTER", carried: true, want: participant.Location{Current: true}},
		"carried, and a peer serves": {
			live: true, state: "MASTER", carried: true,
			want: participant.Location{Peers: []participant.Peer{peer("a", "MASTER", true)}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newDataRig(t, "")
			r.other("a", c.live, c.state, c.fields...)
			if c.carried {
				r.other(id, false, "SLAVE")
			}
			assert.Equal(t, c.want, r.locate(r.start()))
		})
	}
}

func TestAFailedFirstLoadIsNotTakenForData(t *testing.T) {
	r := newDataRig(t, "")
	p, other := r.start(), r.startAs("other_1")
	r.on("db_0", func(context.Context, participant.Transition) error { return errDisk })
	r.walk("db_0", "OFFLINE", "SLAVE")
	require.NoError(t, p.Close())
	p = r.start()
	assert.True(t, r.locate(p).New)
	assert.True(t, r.locate(other).New)

	r.on("db_0", nil)
	r.walk("db_0", "OFFLINE", "SLAVE", "OFFLINE")
	assert.True(t, r.locate(p).Current)
	assert.False(t, r.locate(other).New)
}

func TestLocateSeesReplicasThatChangeSessionMeanwhile(t *testing.T) {
	r := newDataRig(t, "")
	r.other("a", false, "MASTER")
	p := r.start()
	const sessions = "/demo/INSTANCES/a/CURRENTSTATES/"
	var once sync.Once
	r.Intercept(func(req helixtest.Request) error {
		if req.Path == sessions+"abc/db" {
			once.Do(func() {
				r.put(sessions+"def/db", r.record(req.Path))
				r.Delete(sessions + "abc")
			})
		}
		return nil
	})
	assert.False(t, r.locate(p).New)
}

func TestLocateReadsBucketsAndFailsOnWhatIsUnreadable(t *testing.T) {
	r := newDataRig(t, rules.Placement)
	r.other("a", false, "SLAVE")
	p := r.start()
	record := holders.Table{"db_0": {Marks: marks{id: holders.Current}}}.Record("db", 4)
	record.Simple["enableCompression"] = "true"
	parts, err := znrecord.Replace(holders.Path("db"), false, nil, record)
	require.NoError(t, err)
	for _, part := range parts {
		require.NoError(t, r.cluster.Store().Create(t.Context(), part.Path, part.Record))
	}
	assert.True(t, r.locate(p).Current)

	for _, path := range []string{holdersPath + "/db_p0-p3", holdersPath, "/demo/INSTANCES/a/CURRENTSTATES/abc/db"} {
		r.Put(path, []byte("{"))
		_, err := p.Locate(t.Context(), "db", "db_0")
		assert.ErrorIs(t, err, helix.ErrBadRecord, path)
		if path == holdersPath {
			r.Delete(path)
		}
	}
	_, err = p.Locate(t.Context(), "absent", "absent_0")
	assert.ErrorIs(t, err, helix.ErrNotFound)
	_, err = p.Locate(t.Context(), "db", "")
	assert.ErrorIs(t, err, helix.ErrInvalid)
	_, err = participant.Transition{}.Locate(t.Context())
	assert.ErrorIs(t, err, helix.ErrInvalid)
	_, err = r.build("idle_1").Locate(t.Context(), "db", "db_0")
	assert.ErrorIs(t, err, helix.ErrNotReady)
}

func TestLocateSharesOnlyReadsThatBeginAfterTheCall(t *testing.T) {
	const callers = 50
	r := newDataRig(t, rules.Placement)
	r.other("a", true, "SLAVE")
	r.mark(marks{"a": holders.Current})
	p := r.start()
	recordReads := r.count(helixtest.OpGet, holdersPath)

	// The first call is held up after it has read the record.
	reached, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	r.Intercept(func(req helixtest.Request) error {
		if req.Path == "/demo/LIVEINSTANCES/a" {
			once.Do(func() { close(reached) })
			<-release
		}
		return nil
	})
	var calls, begun sync.WaitGroup
	calls.Go(func() { assert.False(t, r.locate(p).Current) })
	<-reached
	r.mark(marks{"a": holders.Current, id: holders.Current})
	begun.Add(callers)
	for range callers {
		calls.Go(func() {
			begun.Done()
			assert.True(t, r.locate(p).Current)
		})
	}
	begun.Wait()
	close(release)
	calls.Wait()
	assert.Less(t, recordReads.Load(), int64(callers/2))
}

func TestLocateReadsALargeRecordAgainOnlyOnceItHasChanged(t *testing.T) {
	r := newDataRig(t, rules.Placement)
	r.other("a", true, "SLAVE")
	r.mark(marks{"a": holders.Current})
	const peerPath = "/demo/INSTANCES/a/CURRENTSTATES/abc/db"
	for _, path := range []string{holdersPath, peerPath} {
		r.edit(path, func(record *helix.Record) {
			for i := range 2000 {
				record.Maps[fmt.Sprint("db_", i)] = record.Maps["db_0"]
			}
		})
	}
	p := r.start()
	recordReads, peerReads := r.count(helixtest.OpGet, holdersPath), r.count(helixtest.OpGet, peerPath)
	for range 3 {
		location := r.locate(p)
		assert.False(t, location.Current)
		assert.Equal(t, "SLAVE", location.Peers[0].State)
	}
	assert.EqualValues(t, 1, recordReads.Load())
	assert.EqualValues(t, 1, peerReads.Load())

	r.edit(holdersPath, func(record *helix.Record) { record.SetEntry("db_0", id, string(holders.Current)) })
	r.edit(peerPath, func(record *helix.Record) { record.SetEntry("db_0", "CURRENT_STATE", "MASTER") })
	location := r.locate(p)
	assert.True(t, location.Current)
	assert.Equal(t, "MASTER", location.Peers[0].State)

	r.Delete(peerPath)
	assert.Empty(t, r.locate(p).Peers[0].State)
}

func TestNoDataForgetsTheReplica(t *testing.T) {
	r := newDataRig(t, "")
	r.other(id, false, "MASTER")
	outcomes := make(chan participant.Outcome, 3)
	p := r.start(participant.WithHooks(participant.Hooks{
		Transition: func(_ participant.Transition, o participant.Outcome, _ time.Duration) { outcomes <- o },
	}))
	require.Equal(t, "OFFLINE", r.stored("db_0"))
	r.on("db_0", func(ctx context.Context, tr participant.Transition) error {
		location, err := tr.Locate(ctx)
		assert.NoError(t, err)
		assert.True(t, location.Current)
		return fmt.Errorf("open: %w", participant.ErrNoData)
	})
	r.walk("db_0", "OFFLINE", "SLAVE")
	assert.Equal(t, participant.NoData, <-outcomes)
	assert.Empty(t, r.stored("db_0"))
	assert.Empty(t, p.State("db", "db_0"))

	r.walk("db_1", "OFFLINE", "SLAVE")
	r.on("db_1", func(context.Context, participant.Transition) error { return participant.ErrNoData })
	r.walk("db_1", "SLAVE", "MASTER")
	assert.Equal(t, "ERROR", r.stored("db_1"), "only a load can lack data")
}

func TestADeclinedLoadCannotSpin(t *testing.T) {
	for _, answer := range []error{participant.ErrNoData, participant.ErrCancelled} {
		r := newRig(t)
		r.start(participant.WithWorkers(1))
		var asked atomic.Int64
		r.on("db_0", func(context.Context, participant.Transition) error {
			asked.Add(1)
			return answer
		})
		began := time.Now()
		for range 6 {
			r.walk("db_0", "OFFLINE", "SLAVE")
		}
		// The pauses are at least half of 20 ms, 30 ms, 45 ms and so on.
		assert.Greater(t, time.Since(began), 200*time.Millisecond, answer)
		assert.EqualValues(t, 6, asked.Load())
		assert.Empty(t, r.stored("db_0"))
	}
}

func TestRebuildableShowsInTheLiveNode(t *testing.T) {
	for want, opts := range map[rules.Storage][]participant.Option{
		rules.Local:       nil,
		rules.Rebuildable: {participant.WithRebuildable()},
	} {
		r := newRig(t)
		p := r.start(opts...)
		r.expire()
		r.awaitJoins(p, 2)
		data, _ := r.Get(livePath)
		live, err := helix.ParseLiveInstance(data, "")
		require.NoError(t, err)
		assert.Equal(t, want, rules.StorageOf(live))
	}
	_, err := participant.New(newRig(t).cluster, id, participant.WithLiveField("strandRebuildable", "1"))
	assert.ErrorIs(t, err, helix.ErrInvalid)
}
