package waged_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/helixtest"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/waged"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/internal/zk/zktxn"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	best         = "/demo/ASSIGNMENT_METADATA/BEST_POSSIBLE"
	lastBegun    = "LAST_WRITE"
	lastFinished = "LAST_SUCCESSFUL_WRITE"
	bucketSize   = 51200
)

type states = map[string]map[string]string

func emptyStore(t *testing.T) (*testenv.Env, waged.Store) {
	env := testenv.New(t, "empty-cluster")
	cluster := (*core.Cluster)(env.Cluster)
	session, err := cluster.Link().Connected(t.Context())
	require.NoError(t, err)
	commit := func(ctx context.Context, ops []zkconn.Op) error { return zktxn.Commit(ctx, session, nil, ops) }
	return env, waged.Store{Cluster: cluster, Session: session, Commit: commit}
}

func testdata(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return data
}

// javasStore has what a controller of Helix 1.4.3 wrote: the versions 0 to 2 of each kind.
func javasStore(t *testing.T) (*testenv.Env, waged.Store) {
	env, s := emptyStore(t)
	require.NoError(t, env.Load(bytes.NewReader(testdata(t, "java.jsonl"))))
	return env, s
}

func read(t *testing.T, s waged.Store, kind waged.Kind) waged.Assignment {
	a, err := s.Read(t.Context(), kind)
	require.NoError(t, err)
	return a
}

func onOne(instance string) waged.Assignment {
	return waged.Assignment{"db": waged.EntryOf("db", states{"db_0": {instance: helix.Master}})}
}

// noisy returns an assignment that deflates to about the given number of bytes.
func noisy(size int) waged.Assignment {
	random := rand.New(rand.NewPCG(1, 2))
	placed := states{}
	for n := range size / 20 {
		instance := fmt.Sprintf("%x%x", random.Uint64(), random.Uint64())
		placed[fmt.Sprint("db_", n)] = map[string]string{instance: helix.Online}
	}
	return waged.Assignment{"db": waged.EntryOf("db", placed)}
}

func keepsAll(string) bool { return true }

func TestReadsWhatJavaReads(t *testing.T) {
	_, s := javasStore(t)
	var expected map[waged.Kind]map[string]states
	require.NoError(t, json.Unmarshal(testdata(t, "java.expected.json"), &expected))
	for _, kind := range []waged.Kind{waged.BestPossible, waged.Baseline} {
		got := map[string]states{}
		for resource, entry := range read(t, s, kind) {
			var err error
			got[resource], err = entry.States()
			require.NoError(t, err)
		}
		require.Equal(t, expected[kind], got)
	}
}

func TestWritesWhatJavaWrites(t *testing.T) {
	env, s := javasStore(t)
	require.NoError(t, s.Write(t.Context(), waged.BestPossible, read(t, s, waged.BestPossible)))
	get := func(node string) []byte {
		data, _ := env.Get(best + "/" + node)
		return data
	}
	theirs, err := s.Cluster.Codec().Unpack(get("2/0"))
	require.NoError(t, err)
	ours, err := s.Cluster.Codec().Unpack(get("3/0"))
	require.NoError(t, err)
	require.Equal(t, string(theirs), string(ours))
	sizes := fmt.Sprintf(`{"BUCKET_SIZE":"51200","DATA_SIZE":"%d"}`, len(get("3/0")))
	require.Equal(t, sizes, string(get("3/METADATA")))
	require.Equal(t, "3", string(get(lastBegun)))
	require.Equal(t, "3", string(get(lastFinished)))
	require.ElementsMatch(t, []string{"2", "3", lastBegun, lastFinished}, env.Children(best))
}

func TestAnAssignmentMayBeLargerThanAZnode(t *testing.T) {
	env, s := emptyStore(t)
	large := noisy(1200 << 10)
	require.NoError(t, s.Write(t.Context(), waged.BestPossible, large))
	require.Greater(t, len(env.Children(best+"/0")), (1<<20)/bucketSize+1)
	require.True(t, maps.Equal(large, read(t, s, waged.BestPossible)))
}

func TestAWriteMayStopAtAnyStep(t *testing.T) {
	errDied := errors.New("the leader has died")
	wanted := noisy(2 * bucketSize)
	stores := map[string]func(*testing.T) (*testenv.Env, waged.Store){"first": emptyStore, "next": javasStore}
	for name, newStore := range stores {
		for steps, err := 0, errDied; err != nil; steps++ {
			env, s := newStore(t)
			before := read(t, s, waged.BestPossible)
			dying, left := s, steps
			dying.Commit = func(ctx context.Context, ops []zkconn.Op) error {
				if left == 0 {
					return errDied
				}
				left--
				return s.Commit(ctx, ops)
			}
			err = dying.Write(t.Context(), waged.BestPossible, wanted)
			require.NoError(t, zkconn.Ignore(err, errDied))
			after := read(t, s, waged.BestPossible)
			unchanged := err != nil && maps.Equal(after, before)
			require.True(t, unchanged || maps.Equal(after, wanted), "%s, %d", name, steps)

			// Java would take the version after the last that was begun.
			begun, _ := env.Get(best + "/" + lastBegun)
			for _, child := range env.Children(best) {
				isPointer := child == lastBegun || child == lastFinished
				require.True(t, isPointer || child <= string(begun), "%s, %d", name, steps)
			}
			require.NoError(t, s.Write(t.Context(), waged.BestPossible, onOne("a")))
			require.Equal(t, onOne("a"), read(t, s, waged.BestPossible))
			require.LessOrEqual(t, len(env.Children(best)), 4, "two versions and the pointers")
		}
	}
}

func TestAKeeperReplacesWhatIsDamaged(t *testing.T) {
	for node, data := range map[string][]byte{
		lastFinished: []byte("../x"),
		"2/METADATA": []byte(`{"BUCKET_SIZE":"51200","DATA_SIZE":"2147483647"}`),
		"2/0":        testenv.Gzip([]byte(`{"simpleFields":{"db":"{"}}`)),
	} {
		env, s := javasStore(t)
		env.Put(best+"/"+node, data)
		env.Put(best+"/"+lastBegun, []byte("soon"))
		_, err := s.Read(t.Context(), waged.BestPossible)
		require.ErrorIs(t, err, helix.ErrBadRecord, node)
		require.NoError(t, new(waged.Keeper).Update(t.Context(), s, onOne("a"), keepsAll), node)
		require.Equal(t, onOne("a"), read(t, s, waged.BestPossible), node)
	}
}

func TestAKeeperWritesOnlyWhatDiffers(t *testing.T) {
	env, s := javasStore(t)
	javas := read(t, s, waged.BestPossible)
	require.NoError(t, s.Write(t.Context(), waged.Baseline, javas))
	var k waged.Keeper
	writes := env.Count(helixtest.OpCreate, helixtest.OpSet, helixtest.OpDelete)
	require.NoError(t, k.Update(t.Context(), s, waged.Assignment{"blobs": javas["blobs"]}, keepsAll))
	require.Zero(t, writes.Load())

	reads := env.Count(helixtest.OpGet, helixtest.OpSync)
	require.NoError(t, k.Update(t.Context(), s, javas, keepsAll))
	require.Zero(t, reads.Load()+writes.Load())

	require.NoError(t, k.Update(t.Context(), s, onOne("a"), func(resource string) bool { return resource == "index" }))
	for _, kind := range []waged.Kind{waged.BestPossible, waged.Baseline} {
		require.Equal(t, waged.Assignment{"db": onOne("a")["db"], "index": javas["index"]}, read(t, s, kind))
	}
}

func TestAKeeperReadsAgainAfterALostReply(t *testing.T) {
	env, s := emptyStore(t)
	var k waged.Keeper
	require.NoError(t, k.Update(t.Context(), s, onOne("a"), keepsAll))
	testenv.CutAt(t, env.Server, testenv.AfterWrite, lastFinished, nil)
	require.ErrorIs(t, k.Update(t.Context(), s, onOne("b"), keepsAll), zkconn.ErrDisconnected)
	testenv.Eventually(t, func() bool { return k.Update(t.Context(), s, onOne("a"), keepsAll) == nil }, "an update")
	require.Equal(t, onOne("a"), read(t, s, waged.BestPossible))
}
