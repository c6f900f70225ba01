package zktxn_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

// set stages a write to a node as the plan reads it.
func (r *rig) set(plan *zktxn.Plan, path, text string) {
	_, stat, err := plan.Get(r.ctx, path)
	require.NoError(r.t, err)
	plan.Add(zktxn.Set(path, []byte(text), stat))
}

func (r *rig) remove(plan *zktxn.Plan, path string) {
	stat, err := plan.Stat(r.ctx, path)
	require.NoError(r.t, err)
	plan.Add(zktxn.Delete(path, stat))
}

func TestAPlanReadsItsOwnWritesAndStoresEachNodeOnce(t *testing.T) {
	r := newRig(t)
	r.Put("/dir/changed", []byte("old"))
	r.Put("/dir/removed", []byte("old"))
	require.NoError(t, zktxn.Run(r.ctx, r.link, func(plan *zktxn.Plan) error {
		r.set(plan, "/dir/changed", "first")
		r.set(plan, "/dir/changed", "second")
		r.set(plan, "/dir/removed", "first")
		r.remove(plan, "/dir/removed")
		plan.Add(zktxn.Create("/dir/new", []byte("first")))
		r.set(plan, "/dir/new", "second")
		plan.Add(zktxn.Create("/dir/passing", nil))
		r.remove(plan, "/dir/passing")
		require.Equal(t, 3, plan.Len())

		names, _, err := plan.Children(r.ctx, "/dir")
		require.Equal(t, []string{"changed", "new"}, names)
		reads := plan.GetMany(r.ctx, []string{"/dir/new", "/dir/removed"})
		require.Equal(t, "second", string(reads[0].Data))
		require.ErrorIs(t, reads[1].Err, zkconn.ErrNotFound)
		return err
	}))
	require.Equal(t, []string{"changed", "new"}, r.Children("/dir"))
	data, _ := r.Get("/dir/changed")
	require.Equal(t, "second", string(data))
	require.EqualValues(t, 1, r.stat("/dir/changed").Version)
}

func TestARehearsalKeepsOnlyWhatSucceededAndStoresNothing(t *testing.T) {
	r := newRig(t)
	var stage zktxn.Stage
	create := func(path string, outcome error) error {
		return zktxn.Rehearse(r.ctx, r.link, &stage, func(plan *zktxn.Plan) error {
			plan.Add(zktxn.Create(path, nil))
			return outcome
		})
	}
	refused := errors.New("refused")
	require.NoError(t, create("/dir/kept", nil))
	require.ErrorIs(t, create("/dir/refused", refused), refused)
	require.NoError(t, zktxn.Rehearse(r.ctx, r.link, &stage, func(plan *zktxn.Plan) error {
		names, _, err := plan.Children(r.ctx, "/dir")
		require.Equal(t, []string{"kept"}, names)
		return err
	}))
	require.Empty(t, r.Children("/dir"))
}
