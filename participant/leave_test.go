package participant_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/offer"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant"
)

// newLeader starts a participant that leads db_0 and follows db_1. Instance a follows db_0.
func newLeader(t *testing.T, placement string) (*rig, *participant.Participant) {
	r := newDataRig(t, placement)
	r.put("/demo/IDEALSTATES/db", idealState("MasterSlave", id+" a"))
	r.other("a", true, "SLAVE")
	r.view("SLAVE")
	p := r.start()
	r.walk("db_0", "OFFLINE", "SLAVE", "MASTER")
	r.walk("db_1", "OFFLINE", "SLAVE")
	return r, p
}

// view publishes the state of a's replica of db_0.
func (r *rig) view(state string) {
	view := helix.NewRecord("db")
	view.SetEntry("db_0", "a", state)
	r.put("/demo/EXTERNALVIEW/db", view)
}

func (r *rig) disabled() map[string][]string {
	return instanceconfig.Parse(r.record(configPath)).DisabledPartitions()
}

// leave calls Leave in the background, with more time than any wait of the rig's.
func (r *rig) leave(p *participant.Participant, drain func(context.Context) error) <-chan error {
	left := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(r.Context(), 6*patience)
		defer cancel()
		left <- p.Leave(ctx, drain)
	}()
	return left
}

// awaitLooks returns when the hand-off has gone round again.
func (r *rig) awaitLooks() {
	r.Helper()
	looks := r.count(helixtest.OpGet, leaderPath)
	r.await("the hand-off to go on waiting", func() bool { return looks.Load() >= 2 })
}

func (r *rig) awaitDisabling() {
	r.Helper()
	r.await("the disabling", func() bool { return len(r.record(configPath).Maps["strandHandedOff"]) > 0 })
}

func TestLeaveHandsOffBeforeTurningRoutersAway(t *testing.T) {
	for name, c := range map[string]struct {
		placement string
		noView    bool
		reduced   bool
		onOffer   bool
		disabled  map[string][]string
	}{
		"Strand":          {placement: rules.Placement, disabled: map[string][]string{}},
		"with no view":    {placement: rules.Placement, disabled: map[string][]string{}, noView: true},
		"a reduced view":  {placement: rules.Placement, disabled: map[string][]string{}, noView: true, reduced: true},
		"on offer":        {placement: rules.Placement, disabled: map[string][]string{}, onOffer: true},
		"an older Strand": {placement: "2", disabled: map[string][]string{"db": {"db_0"}}},
		"Java":            {disabled: map[string][]string{"db": {"db_0"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r, p := newLeader(t, c.placement)
			if c.noView {
				r.Delete("/demo/EXTERNALVIEW/db")
			}
			if c.reduced {
				r.put("/demo/EXTERNALVIEW/db", with(helix.NewRecord("db"), "STRAND_REDUCED", rules.WithoutPartitions))
			}
			if c.onOffer {
				r.put("/demo/CONTROLLER/STRAND_OFFER", offer.Record(r.record(leaderPath), time.Now()))
				r.Delete(leaderPath)
			}
			mark := rules.LeavingMark(r.session())
			left := r.leave(p, func(context.Context) error {
				assert.True(t, r.notServing())
				assert.Equal(t, c.disabled, r.disabled())
				return nil
			})
			r.awaitLooks()
			assert.Equal(t, mark, r.record(configPath).Simple["strandLeaving"])
			assert.Equal(t, c.disabled, r.disabled())

			r.walk("db_0", "MASTER", "SLAVE")
			r.awaitLooks()
			assert.False(t, r.notServing(), "a demotion is only half of a hand-off")
			if c.noView {
				r.other("a", true, "MASTER")
			} else {
				r.view("MASTER")
			}
			require.NoError(t, <-left)
			assert.Empty(t, r.record(configPath).Maps)
			assert.Equal(t, mark, r.record(configPath).Simple["strandLeaving"], "it outlasts the session")

			require.NoError(t, r.start().Close())
			assert.NotContains(t, r.record(configPath).Simple, "strandLeaving", "Close writes no new one")
		})
	}
}

func TestLeaveDoesNotWaitForWhatCannotMove(t *testing.T) {
	editA := func(edit instanceconfig.Edit) func(*rig) {
		return func(r *rig) { require.NoError(r, instanceconfig.Update(r.Context(), r.cluster, "a", edit)) }
	}
	ideal := func(record *helix.Record) func(*rig) {
		return func(r *rig) { r.put("/demo/IDEALSTATES/db", record) }
	}
	for name, arrange := range map[string]func(*rig){
		"no leader":          func(r *rig) { r.Delete(leaderPath) },
		"paused":             func(r *rig) { r.Put("/demo/CONTROLLER/PAUSE", nil) },
		"customized":         ideal(idealState("MasterSlave", "")),
		"not listed":         ideal(idealState("MasterSlave", id)),
		"resource disabled":  ideal(with(idealState("MasterSlave", id+" a"), "HELIX_ENABLED", "false")),
		"resource dropped":   func(r *rig) { r.Delete("/demo/IDEALSTATES/db") },
		"follower is down":   func(r *rig) { r.Delete("/demo/LIVEINSTANCES/a") },
		"follower is idle":   func(r *rig) { r.view("OFFLINE") },
		"follower has erred": func(r *rig) { r.view("ERROR") },
		"follower leaves":    editA(instanceconfig.Field("strandLeaving", rules.LeavingMark("abc"))),
		"follower disabled":  editA(instanceconfig.DisablePartitions("db", "db_0")),
		"follower unknown":   editA(instanceconfig.SetOperation(instanceconfig.Unknown, instanceconfig.ByUser, "")),
	} {
		t.Run(name, func(t *testing.T) {
			r, p := newLeader(t, "")
			arrange(r)
			assert.NoError(t, p.Leave(t.Context(), func(context.Context) error {
				assert.Empty(t, r.disabled(), "it leads until the end")
				return nil
			}))
		})
	}
}

func TestLeaveEnablesAPartitionThatLosesItsSuccessor(t *testing.T) {
	r, p := newLeader(t, "")
	left := r.leave(p, func(context.Context) error {
		assert.Empty(t, r.disabled())
		return nil
	})
	r.awaitDisabling()
	r.Delete("/demo/LIVEINSTANCES/a")
	assert.NoError(t, <-left)
}

func TestAHandOffThatStallsLeavesTimeForDraining(t *testing.T) {
	r, p := newLeader(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	err := p.Leave(ctx, func(ctx context.Context) error {
		assert.NoError(t, ctx.Err())
		return nil
	})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorContains(t, err, "hand off")
	assert.Empty(t, r.disabled())
}

func TestLeaveKeepsAnOperatorsDisabling(t *testing.T) {
	for _, when := range []string{"before", "during"} {
		r, p := newLeader(t, "")
		disable := func() {
			edit := instanceconfig.DisablePartitions("db", "db_0", "db_7")
			require.NoError(t, instanceconfig.Update(t.Context(), r.cluster, id, edit))
		}
		if when == "before" {
			disable()
		}
		left := r.leave(p, nil)
		r.awaitLooks()
		if when == "during" {
			disable()
		}
		r.walk("db_0", "MASTER", "SLAVE")
		r.view("MASTER")
		require.NoError(t, <-left)
		r.start()
		assert.Equal(t, map[string][]string{"db": {"db_0", "db_7"}}, r.disabled(), when)
	}
}

func TestStartUndoesAHandOffThatWasCutShort(t *testing.T) {
	r, p := newLeader(t, "")
	left := r.leave(p, nil)
	r.awaitDisabling()
	allow := r.Intercept(func(req helixtest.Request) error {
		if req.Path == configPath {
			return helixtest.ErrDeny
		}
		return nil
	})
	r.expire()
	t.Log(<-left) // Whether it could turn routers away depends on when it noticed the expiry.
	require.NotEmpty(t, r.disabled())

	allow()
	r.start()
	assert.Empty(t, r.record(configPath).Maps)
}
