package zktxn_test

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// maxPacket holds two nodes of large, and not three.
const maxPacket = 5000

var large = bytes.Repeat([]byte("x"), 2000)

// A rig is a server that holds /guard and /dir, and a link to it.
type rig struct {
	*helixtest.Server
	t       *testing.T
	ctx     context.Context
	link    *zkconn.Link
	session *zkconn.Session
}

func newRig(t *testing.T) *rig {
	r := &rig{Server: helixtest.NewServer(t), t: t, ctx: testenv.Context(t)}
	r.Put("/guard", nil)
	r.Put("/dir", nil)
	var err error
	r.link, err = zkconn.NewLink(zkconn.Config{Connect: r.Addr(), MaxPacket: maxPacket})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.link.Close()) })
	r.session, err = r.link.Connected(r.ctx)
	require.NoError(t, err)
	return r
}

func (r *rig) stat(path string) zkconn.Stat {
	stat, err := r.session.Stat(r.ctx, path)
	require.NoError(r.t, err)
	return stat
}

func child(i int) string { return "/dir/" + strconv.Itoa(i) }

func creations(n int) []zkconn.Op {
	var ops []zkconn.Op
	for i := range n {
		ops = append(ops, zkconn.CreateOp(child(i), large, zkconn.Persistent))
	}
	return ops
}

func refusalOf(t *testing.T, err error) zktxn.Refusal {
	t.Helper()
	refusal, ok := errors.AsType[*zktxn.Refusal](err)
	require.True(t, ok, "%v", err)
	return zktxn.Refusal{Guard: refusal.Guard, Index: refusal.Index}
}

func TestCommitGuardsEveryTransaction(t *testing.T) {
	r := newRig(t)
	guards := []zkconn.Op{zkconn.CheckOp("/dir", 0), zkconn.CheckOp("/guard", 0)}
	r.Intercept(func(request helixtest.Request) error {
		if request.Path == child(4) {
			r.Put("/guard", nil)
		}
		return nil
	})
	err := zktxn.Commit(r.ctx, r.session, guards, creations(6))
	require.ErrorIs(t, err, zkconn.ErrConflict)
	require.Equal(t, zktxn.Refusal{Guard: true, Index: 1}, refusalOf(t, err))
	require.Equal(t, []string{"0", "1", "2", "3"}, r.Children("/dir"))
}

func TestCommitNamesTheWriteThatFailed(t *testing.T) {
	r := newRig(t)
	r.Put(child(3), nil)
	err := zktxn.Commit(r.ctx, r.session, []zkconn.Op{zkconn.CheckOp("/guard", 0)}, creations(6))
	require.ErrorIs(t, err, zkconn.ErrExists)
	require.Equal(t, zktxn.Refusal{Index: 3}, refusalOf(t, err))
	require.Equal(t, []string{"0", "1", "3"}, r.Children("/dir"))
}

func TestAWriteThatDoesNotFit(t *testing.T) {
	r := newRig(t)
	guards := creations(2)
	writes := []zkconn.Op{zkconn.CreateOp("/late", large, zkconn.Persistent)}

	_, err := zktxn.Send(r.ctx, r.session, guards, writes)
	require.ErrorIs(t, err, zkconn.ErrTooLarge)
	require.Equal(t, zktxn.Refusal{Index: 0}, refusalOf(t, err))
	require.Empty(t, r.Children("/dir"))

	sent, err := zktxn.SendAlong(r.ctx, r.session, guards, writes)
	require.NoError(t, err)
	require.Zero(t, sent)
	require.Equal(t, []string{"0", "1"}, r.Children("/dir"))
}

func TestCheck(t *testing.T) {
	ours := []byte("ours")
	create := func(zkconn.Stat) zktxn.Write { return zktxn.Create("/new", ours) }
	set := func(read zkconn.Stat) zktxn.Write { return zktxn.Set("/old", ours, read) }
	touch := func(read zkconn.Stat) zktxn.Write { return zktxn.Set("/old", []byte("old"), read) }
	remove := func(read zkconn.Stat) zktxn.Write { return zktxn.Delete("/old", read) }

	nobody := func(*rig) {}
	overwrite := func(r *rig) {
		r.Put("/new", []byte("theirs"))
		r.Put("/old", []byte("theirs"))
	}
	drop := func(r *rig) {
		r.Delete("/new")
		r.Delete("/old")
	}
	remake := func(r *rig) {
		r.Delete("/old")
		r.Put("/old", nil)
		r.Put("/old", ours) // The data and the version of our set, on another node.
	}
	const unknown, applied, notApplied = zktxn.Unknown, zktxn.Applied, zktxn.NotApplied
	for name, c := range map[string]struct {
		write            func(read zkconn.Stat) zktxn.Write
		other            func(*rig)
		ifUnsent, ifSent zktxn.Fate
	}{
		"create":                 {create, nobody, notApplied, applied},
		"create, then overwrite": {create, overwrite, notApplied, unknown},
		"create, then drop":      {create, drop, notApplied, notApplied},
		"set":                    {set, nobody, notApplied, applied},
		"set of the same bytes":  {touch, nobody, notApplied, applied},
		"set, then overwrite":    {set, overwrite, notApplied, unknown},
		"set, then drop":         {set, drop, unknown, unknown},
		"set, then remake":       {set, remake, unknown, unknown},
		"delete":                 {remove, nobody, notApplied, applied},
		"delete, then put":       {remove, overwrite, notApplied, applied},
	} {
		t.Run(name, func(t *testing.T) {
			for sent, want := range map[bool]zktxn.Fate{false: c.ifUnsent, true: c.ifSent} {
				r := newRig(t)
				r.Put("/old", []byte("old"))
				write := c.write(r.stat("/old"))
				if sent {
					require.NoError(t, zktxn.Commit(r.ctx, r.session, nil, []zkconn.Op{write.Op()}))
				}
				c.other(r)
				fate, err := zktxn.Check(r.ctx, r.session, write)
				require.NoError(t, err)
				require.Equal(t, want, fate, "sent: %v", sent)
			}
		})
	}
}

func TestOneUnchangedNodeRefutesATransaction(t *testing.T) {
	r := newRig(t)
	writes := []zktxn.Write{
		zktxn.Set("/guard", []byte("ours"), r.stat("/guard")),
		zktxn.Set("/dir", nil, r.stat("/dir")),
	}
	r.Put("/dir", nil)
	fate, err := zktxn.Check(r.ctx, r.session, writes...)
	require.NoError(t, err)
	require.Equal(t, zktxn.NotApplied, fate)
}

// fill prepares six nodes, which take three transactions. It refuses if the first exists.
func (r *rig) fill(p *zktxn.Plan) error {
	if _, err := p.Session().Stat(r.ctx, child(0)); !errors.Is(err, zkconn.ErrNotFound) {
		return errors.Join(err, zkconn.ErrExists)
	}
	for i := range 6 {
		p.Add(zktxn.Create(child(i), large))
	}
	return nil
}

func TestRunFinishesAPlanThatIsCutAnywhere(t *testing.T) {
	for _, when := range testenv.Moments {
		for _, node := range []string{child(0), child(2), child(5)} {
			for _, expire := range []bool{false, true} {
				r := newRig(t)
				testenv.CutAt(t, r.Server, when, node, func() {
					if expire {
						r.ExpireSessions()
					}
				})
				require.NoError(t, zktxn.Run(r.ctx, r.link, r.fill), "%s of %s", when, node)
				require.Len(t, r.Children("/dir"), 6, "%s of %s", when, node)
			}
		}
	}
}

func TestRunSaysWhenAFailedChangeMayHaveBeenMade(t *testing.T) {
	for when, inDoubt := range map[testenv.Moment]bool{testenv.BeforeWrite: false, testenv.AfterWrite: true} {
		r := newRig(t)
		testenv.CutAt(t, r.Server, when, child(0), func() { r.Put(child(0), []byte("theirs")) })
		err := zktxn.Run(r.ctx, r.link, r.fill)
		require.ErrorIs(t, err, zkconn.ErrExists)
		require.Equal(t, inDoubt, errors.Is(err, zkconn.ErrDisconnected), when)
	}
}

func TestRunStartsAgainWhenAGuardFails(t *testing.T) {
	r := newRig(t)
	attempts := 0
	require.NoError(t, zktxn.Run(r.ctx, r.link, func(p *zktxn.Plan) error {
		attempts++
		p.GuardUnchanged("/guard", r.stat("/guard"))
		p.GuardAbsent("/absent")
		switch attempts {
		case 1:
			r.Put("/guard", nil)
		case 2:
			r.Put("/absent", nil)
		default:
			r.Delete("/absent")
		}
		return p.MakeDir(r.ctx, "/dir", "/dir/a/b")
	}))
	require.Equal(t, 3, attempts)
	require.Equal(t, []string{"b"}, r.Children("/dir/a"))
	require.NotContains(t, r.Children("/"), "absent")
}

func TestRunGivesUp(t *testing.T) {
	r := newRig(t)
	err := zktxn.Run(r.ctx, r.link, func(p *zktxn.Plan) error { return p.MakeDir(r.ctx, "/root", "/root/a") })
	require.ErrorIs(t, err, zkconn.ErrNotFound, "the root is never made")

	err = zktxn.Run(r.ctx, r.link, func(p *zktxn.Plan) error { return p.Abort(zkconn.ErrDisconnected) })
	require.Equal(t, zkconn.ErrDisconnected, err)

	err = zktxn.Run(r.ctx, r.link, func(p *zktxn.Plan) error {
		p.Add(zktxn.Create("/dir", nil))
		return nil
	})
	require.ErrorIs(t, err, zkconn.ErrExists)
	require.NoError(t, r.ctx.Err())
}

func TestRunStoresNothingOfAPlanWithAWriteThatCannotFit(t *testing.T) {
	r := newRig(t)
	err := zktxn.Run(r.ctx, r.link, func(p *zktxn.Plan) error {
		for i := range 30 {
			p.Guard(zkconn.CheckOp("/guard", zkconn.AnyVersion))
			p.Add(zktxn.Create(child(i), nil))
		}
		p.Add(zktxn.Create("/late", make([]byte, maxPacket-100)))
		return nil
	})
	require.ErrorIs(t, err, zkconn.ErrTooLarge)
	require.ErrorContains(t, err, "/late")
	require.Empty(t, r.Children("/dir"))
}
