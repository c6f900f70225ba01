package helix_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/testkit/testenv"
)

const counterNode = "/demo/PROPERTYSTORE/dir/counter"

func counter(n string) *helix.Record {
	r := helix.NewRecord("counter")
	r.Simple["n"] = n
	return r
}

// A counterStore is a property store with one record of interest, dir/counter.
type counterStore struct {
	*testenv.Env
	ctx   context.Context
	store *helix.Store
}

// newCounterStore stores the counter with a value, unless that is "".
func newCounterStore(t *testing.T, n string) counterStore {
	env := testenv.New(t, "empty-cluster")
	c := counterStore{Env: env, ctx: testenv.Context(t), store: env.Cluster.PropertyStore()}
	if n != "" {
		c.put(n)
	}
	return c
}

// put writes as another client would.
func (c counterStore) put(n string) { c.Write("PROPERTYSTORE/dir", counter(n)) }

func (c counterStore) value(t *testing.T) string {
	r, err := c.store.Get(c.ctx, "dir/counter")
	if err != nil {
		require.ErrorIs(t, err, helix.ErrNotFound)
		return ""
	}
	return r.Simple["n"]
}

func (c counterStore) create() error { return c.store.Create(c.ctx, "dir/counter", counter("1")) }
func (c counterStore) update() error { return c.store.Update(c.ctx, "dir/counter", increment) }
func (c counterStore) upsert() error { return c.store.Upsert(c.ctx, "dir/counter", increment) }
func (c counterStore) delete() error { return c.store.Delete(c.ctx, "dir") }

func TestAWriteThatIsCutIsMadeOnce(t *testing.T) {
	for name, c := range map[string]struct {
		write         func(counterStore) error
		before, after string
	}{
		"create":             {counterStore.create, "", "1"},
		"update":             {counterStore.update, "1", "2"},
		"upsert of a new":    {counterStore.upsert, "", "1"},
		"upsert of a stored": {counterStore.upsert, "1", "2"},
		"delete":             {counterStore.delete, "1", ""},
	} {
		for _, when := range testenv.Moments {
			for _, node := range []string{"/dir", "/dir/counter"} {
				writesDir := c.before == "" || c.after == ""
				if node == "/dir" && !writesDir {
					continue
				}
				t.Run(name+", "+string(when)+" of "+node, func(t *testing.T) {
					s := newCounterStore(t, c.before)
					testenv.CutAt(t, s.Server, when, node, nil)
					require.NoError(t, c.write(s))
					require.Equal(t, c.after, s.value(t))
				})
			}
		}
	}
}

func TestAnOlderRecordIsNotTakenForTheOneBeingCreated(t *testing.T) {
	s := newCounterStore(t, "1")
	lost := false
	s.Intercept(func(r helixtest.Request) error {
		if r.Path == counterNode && !lost {
			lost = true
			return helixtest.ErrLoseReply
		}
		return nil
	})
	require.ErrorIs(t, s.create(), helix.ErrExists)
}

func TestARecordMadeAnewIsNotTakenForTheOneBeingUpdated(t *testing.T) {
	s := newCounterStore(t, "1")
	testenv.CutAt(t, s.Server, testenv.BeforeWrite, counterNode, func() {
		s.Delete(counterNode)
		s.put("1")
		s.put("2") // The data and the version that the lost write would have left.
	})
	require.NoError(t, s.update())
	require.Equal(t, "3", s.value(t))
}

func TestACreateThatWasOverwrittenUnseenSaysItMayHaveBeenApplied(t *testing.T) {
	s := newCounterStore(t, "")
	s.Put("/demo/PROPERTYSTORE/dir", nil)
	testenv.CutAt(t, s.Server, testenv.AfterWrite, counterNode, func() { s.put("7") })
	err := s.create()
	require.ErrorIs(t, err, helix.ErrExists)
	require.ErrorIs(t, err, helix.ErrUnavailable)
}

func TestAWriterWhoCameDuringACutIsNotOverwritten(t *testing.T) {
	s := newCounterStore(t, "1")
	testenv.CutAt(t, s.Server, testenv.BeforeWrite, counterNode, func() { s.put("7") })
	require.NoError(t, s.update())
	require.Equal(t, "8", s.value(t))
}

func TestARecordThatIsGzippedTwiceIsRefused(t *testing.T) {
	env := testenv.New(t, "empty-cluster", helix.WithMaxInflatedSize(1<<16))
	ctx := testenv.Context(t)
	json, err := counter(strings.Repeat("0", 1<<20)).MarshalJSON()
	require.NoError(t, err)
	env.Put(counterNode, testenv.Gzip(testenv.Gzip(json)))

	store := env.Cluster.PropertyStore()
	_, err = store.Get(ctx, "dir/counter")
	require.ErrorIs(t, err, helix.ErrBadRecord)
	require.ErrorIs(t, store.Update(ctx, "dir/counter", increment), helix.ErrBadRecord)
	require.ErrorIs(t, store.Upsert(ctx, "dir/counter", increment), helix.ErrBadRecord)
}
