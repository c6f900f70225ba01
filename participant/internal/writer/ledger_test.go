package writer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/helix/znrecord"
	"github.com/strand/strand/internal/zk/zkconn"
	"github.com/strand/strand/participant/internal/replica"
)

var epoch = time.Unix(1, 0)

// testLedger returns a ledger, and the errors that it tells of.
func testLedger(maxStored int) (*ledger, *[]error) {
	errs := new([]error)
	codec := core.Codec{MaxStored: maxStored, MaxInflated: core.DefaultMaxInflated, Log: zap.NewNop()}
	return new(newLedger(codec, func(err error) { *errs = append(*errs, err) })), errs
}

func entry(state string) map[string]string { return map[string]string{"CURRENT_STATE": state} }

// finished returns the draft of transitions that have set one entry, or with nil have removed it.
func finished(bucketSize string, entry map[string]string, partitions ...string) *draft {
	d := &draft{header: replica.Header{"BUCKET_SIZE": bucketSize}, entries: map[string]map[string]string{}}
	for _, partition := range partitions {
		d.entries[partition] = entry
		d.submitted = append(d.submitted, &submission{
			writes:     []*Write{DeleteMessage("/q", partition)},
			partitions: []string{partition},
		})
	}
	return d
}

func partitionsOf(resource string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(resource, "_", i))
	}
	return names
}

// A storedRound is a round that has been stored, and when the next is due.
type storedRound struct {
	round
	next time.Time
}

func (l *ledger) store(now time.Time, everything bool) storedRound {
	due := l.take(now, everything)
	l.settle(due, nil, now)
	return storedRound{round: due, next: l.next(now)}
}

func pathsOf(due storedRound) (paths []string) {
	for _, w := range writesOf(due.round) {
		paths = append(paths, w.path)
	}
	return paths
}

func TestLedgerFoldsChanges(t *testing.T) {
	l, errs := testLedger(core.DefaultMaxStored)
	l.add("/s/db", finished("0", entry("SLAVE"), "db_0"))
	l.add("/s/db", finished("0", entry("MASTER"), "db_0"))
	l.add("/s/brief", finished("2", entry("SLAVE"), "brief_0"))
	l.add("/s/brief", finished("2", nil, "brief_0"))
	l.add("/s/none", finished("0", nil, "none_0"))
	l.add("/s/odd", finished("2", entry("SLAVE"), "first"))
	require.Len(t, *errs, 1)
	require.ErrorIs(t, (*errs)[0], helix.ErrInvalid)

	due := l.store(epoch, false)
	require.Len(t, due.states, 1)
	assert.Contains(t, string(due.states[0].Data), "MASTER")
	assert.Len(t, due.submissions, 6)
	assert.Zero(t, l.store(epoch, true))
	assert.Len(t, l.records, 1)
}

func TestLargeRecordRestsUnlessHurried(t *testing.T) {
	l, _ := testLedger(core.DefaultMaxStored)
	l.add("/s/big", finished("0", entry("SLAVE"), partitionsOf("big", maxPerRound)...))
	l.add("/s/db", finished("0", entry("SLAVE"), "db_0"))
	l.store(epoch, false)

	now := epoch.Add(100 * time.Microsecond)
	l.add("/s/big", finished("0", entry("SLAVE"), "big_a"))
	l.add("/s/db", finished("0", entry("SLAVE"), "db_1"))
	due := l.store(now, false)
	assert.Equal(t, []string{"/s/db", "/q/db_1"}, pathsOf(due))
	require.True(t, due.next.After(now))
	now = due.next
	assert.Equal(t, []string{"/s/big", "/q/big_a"}, pathsOf(l.store(now, false)))

	l.add("/s/big", finished("0", entry("SLAVE"), "big_b"))
	l.add("/s/big", &draft{hurried: true})
	assert.Equal(t, []string{"/s/big", "/q/big_b"}, pathsOf(l.store(now, false)))

	l.add("/s/big", finished("0", entry("SLAVE"), "big_c"))
	assert.Empty(t, pathsOf(l.store(now, false)))
	assert.Equal(t, []string{"/s/big", "/q/big_c"}, pathsOf(l.store(now, true)))
}

func TestBacklogOfDeletionsHoldsUpNoOtherResource(t *testing.T) {
	l, _ := testLedger(core.DefaultMaxStored)
	l.add("/s/big", finished("0", entry("SLAVE"), partitionsOf("big", 5*maxPerRound)...))
	due := l.store(epoch, false)
	assert.Len(t, due.submissions, maxPerRound)
	assert.Equal(t, epoch, due.next)

	promotion := finished("0", entry("MASTER"), "db_0")
	promotion.hurried = true
	l.add("/s/db", promotion)
	assert.Equal(t, []string{"/s/db", "/q/db_0"}, pathsOf(l.store(epoch, false))[:2])
	assert.Len(t, l.store(epoch, true).submissions, 3*maxPerRound)
}

func TestRecordThatIsTooLargeHoldsBackItsMessagesUntilItFits(t *testing.T) {
	l, _ := testLedger(200)
	l.add("/s/db", finished("0", entry(fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(300))), "db_0"))
	assert.Empty(t, pathsOf(l.store(epoch, true)))
	require.ErrorIs(t, l.troubles["/s/db"], helix.ErrTooLarge)
	l.add("/s/db", finished("0", nil, "db_1"))
	assert.Equal(t, []string{"/q/db_1"}, pathsOf(l.store(epoch, true)))

	l.add("/s/db", finished("0", entry("SLAVE"), "db_0"))
	assert.Equal(t, []string{"/s/db", "/q/db_0", "/q/db_0"}, pathsOf(l.store(epoch.Add(time.Minute), true)))
	assert.Empty(t, l.troubles)
}

// A tree is znodes by path, to which changes are applied as strictly as ZooKeeper would.
type tree map[string]*helix.Record

func (nodes tree) apply(t *testing.T, c znrecord.Change) {
	_, exists := nodes[c.Path]
	require.Equal(t, exists, c.Exists, c.Path)
	if dir := path.Dir(c.Path); dir != "/s" {
		require.Contains(t, nodes, dir, "a bucket needs its head")
	}
	if c.Data != nil {
		r, err := helix.ParseRecord(c.Data)
		require.NoError(t, err)
		require.Equal(t, strings.Split(c.Path, "/")[2], r.ID)
		nodes[c.Path] = r
		return
	}
	for other := range nodes {
		require.NotEqual(t, c.Path, path.Dir(other), "a head goes after its buckets")
	}
	delete(nodes, c.Path)
}

func (nodes tree) entries() map[string]map[string]string {
	entries := map[string]map[string]string{}
	for _, r := range nodes {
		maps.Copy(entries, r.Maps)
	}
	return entries
}

func TestLedgerStoresWhatWasSetAheadOfWhatFollowsIt(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, errs := testLedger(core.DefaultMaxStored)
		nodes := tree{}
		want := map[string]map[string]string{}
		pending := map[string]bool{} // The partitions whose message has not been deleted.
		now := epoch
		for step := range 300 {
			bucketSize := fmt.Sprint(random.IntN(3))
			resource := "db" + bucketSize
			partition := fmt.Sprint(resource, "_", random.IntN(4))
			if !pending[partition] {
				pending[partition] = true
				delete(want, partition)
				if random.IntN(2) == 0 {
					want[partition] = entry(fmt.Sprint(step))
				}
				l.add("/s/"+resource, finished(bucketSize, want[partition], partition))
			}

			now = now.Add(time.Duration(random.IntN(10)) * restPerByte)
			everything := random.IntN(10) == 0
			due := l.store(now, everything)
			for _, change := range due.states {
				nodes.apply(t, change.Change)
			}
			got := nodes.entries()
			for _, s := range due.submissions {
				partition := s.writes[0].message
				require.Equal(t, want[partition], got[partition], "seed %d, step %d", seed, step)
				delete(pending, partition)
			}
			require.False(t, len(pending) > 0 && due.next.IsZero(), "seed %d: nothing is forgotten", seed)
			if everything {
				require.Empty(t, pending)
				require.Equal(t, want, got, "seed %d, step %d", seed, step)
				require.Equal(t, len(want) == 0, len(nodes) == 0, "seed %d: no empty record stays", seed)
			}
		}
		require.Empty(t, *errs)
	}
}

func TestRejectedWritesAreMadeUpFor(t *testing.T) {
	causes := []error{helix.ErrDenied, zkconn.ErrQuota}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		l, _ := testLedger(core.DefaultMaxStored)
		nodes := tree{}
		want := map[string]map[string]string{}
		pending := map[string]bool{}
		now := epoch
		const busySteps = 200
		for step := 0; step < busySteps || !l.next(now).IsZero(); step++ {
			require.Less(t, step, 2*busySteps, "seed %d: it comes to rest", seed)
			partition := fmt.Sprint("db_", random.IntN(6))
			if !pending[partition] && step < busySteps {
				pending[partition] = true
				delete(want, partition)
				if random.IntN(2) == 0 {
					want[partition] = entry(fmt.Sprint(step))
				}
				l.add("/s/db", finished(fmt.Sprint(seed%3), want[partition], partition))
			}

			now = now.Add(time.Second)
			due := l.take(now, false)
			made := len(due.states)
			if step < busySteps {
				made = random.IntN(made + 1)
			}
			for _, change := range due.states[:made] {
				nodes.apply(t, change.Change)
			}
			if made < len(due.states) {
				rejected := &rejection{cause: causes[random.IntN(2)]}
				for _, change := range due.states[made:] {
					rejected.unmade = append(rejected.unmade, change.Change)
				}
				for _, s := range due.submissions {
					s.record = "/s/db"
				}
				l.settle(due, map[string]*rejection{"/s/db": rejected}, now)
				l.next(now)
				continue
			}
			l.settle(due, nil, now)
			l.next(now)
			for _, s := range due.submissions {
				partition := s.partitions[0]
				require.Equal(t, want[partition], nodes.entries()[partition], "seed %d, step %d", seed, step)
				delete(pending, partition)
			}
		}
		require.Empty(t, pending, "seed %d", seed)
		require.Empty(t, l.troubles, "seed %d", seed)
		require.Equal(t, want, nodes.entries(), "seed %d", seed)
	}
}

func TestTextsAreShortenedBeforeTheyAreDropped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for limit, want := range map[int]map[int]int{ // How many texts have each length.
		1 << 20: {256: 300},
		30_000:  {256: 100, 67: 200},
		18_000:  {256: 100, len(omitted): 200},
		5000:    {256: 10, len(omitted): 290},
	} {
		l, _ := testLedger(limit)
		for _, partition := range partitionsOf("db", 300) {
			failure := entry("ERROR")
			for range 16 {
				failure["INFO"] += fmt.Sprintf("%016x", random.Uint64())
			}
			l.add("/s/db", finished("0", failure, partition))
		}
		due := l.store(epoch, true)
		require.Len(t, due.submissions, 300)
		stored, err := znrecord.Decode(t.Context(), l.codec, "/s/db", due.states[0].Data)
		require.NoError(t, err)
		lengths := map[int]int{}
		for _, entry := range stored.Maps {
			lengths[len(entry["INFO"])]++
		}
		assert.Equal(t, want, lengths, "limit %d", limit)
	}
}
