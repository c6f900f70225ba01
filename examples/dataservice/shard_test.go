package main

import (
	"context"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/participant"
)

// term is a lease that holds, and lapsed one that does not.
type (
	term   int64
	lapsed struct{ term }
)

func (t term) Token() int64 { return int64(t) }
func (term) Valid() bool    { return true }
func (lapsed) Valid() bool  { return false }

// A holder is a shard of kv_0 behind a server, with no cluster around it.
type holder struct {
	*shard
	*testing.T
	server *httptest.Server
	peers  func() []*holder
}

// newHolder has nothing on disk.
func newHolder(t *testing.T) *holder {
	h := &holder{T: t, peers: func() []*holder { return nil }}
	var err error
	h.shard, err = openShard(t.TempDir(), "kv_0", func(context.Context) (participant.Location, error) {
		var location participant.Location
		for _, peer := range h.peers() {
			location.Peers = append(location.Peers, peer.asPeer())
		}
		return location, nil
	})
	require.NoError(t, err)
	h.server = httptest.NewServer((&node{shards: map[string]*shard{"kv_0": h.shard}}).routes())
	t.Cleanup(h.server.Close)
	return h
}

// loaded has a log with an entry for each token.
func loaded(t *testing.T, tokens ...int64) *holder {
	h := newHolder(t)
	h.beginLoad()
	h.save()
	for _, token := range tokens {
		h.journal.append(entry{Token: token})
	}
	return h
}

func (h *holder) asPeer() participant.Peer {
	address := h.server.Listener.Addr().(*net.TCPAddr)
	return participant.Peer{Instance: address.String(), Host: address.IP.String(), Port: address.Port}
}

func (h *holder) lead(token term, peers ...*holder) {
	h.peers = func() []*holder { return peers }
	require.NoError(h, h.promote(h.Context(), int64(token)))
}

func (h *holder) write(l lease, id, value string) error {
	return h.put(h.Context(), l, id, "key", []byte(value))
}

// stored returns what a restart would find.
func (h *holder) stored() *journal {
	j, err := openJournal(h.path)
	require.NoError(h, err)
	return j
}

func TestFollowersComeToMatchTheMaster(t *testing.T) {
	for name, tokens := range map[string][]int64{
		"empty":                    {},
		"behind":                   {2, 2},
		"ahead":                    {2, 2, 2, 4, 4, 4, 4},
		"an earlier master's tail": {2, 2, 2, 2, 2, 2},
		"a later master's tail":    {2, 2, 5, 5, 5, 5},
		"nothing in common":        {1, 1, 1, 1, 1, 1},
	} {
		t.Run(name, func(t *testing.T) {
			master, follower := loaded(t, 2, 2, 2, 4, 4), loaded(t, tokens...)
			master.lead(6, follower)
			require.NoError(t, master.write(term(6), "a", "value"))
			assert.Equal(t, master.stored().entries, follower.stored().entries)
		})
	}
}

func TestALongLogGoesInBatches(t *testing.T) {
	master, joiner := loaded(t), loaded(t)
	master.lead(1)
	for id := range strings.SplitSeq("abcdefgh", "") {
		require.NoError(t, master.write(term(1), id, strings.Repeat(id, maxValue)))
	}
	peer := joiner.asPeer()
	require.NoError(t, master.addFollower(t.Context(), term(1), peer.Instance, peer.Address()))
	assert.Equal(t, 9, joiner.stored().len())
}

func TestADelayedPushRemovesNothing(t *testing.T) {
	follower := loaded(t, 1, 1, 1)
	_, err := follower.accept(push{Token: 1, Start: 1, TokenBefore: 1, Entries: []entry{{Token: 1}}})
	require.NoError(t, err)
	assert.Equal(t, 3, follower.stored().len())
}

func TestARetriedPutAppliesOnce(t *testing.T) {
	first, second := loaded(t), loaded(t)
	first.lead(1, second)
	require.NoError(t, first.write(term(1), "a", "old"))
	require.NoError(t, first.write(term(1), "b", "new"))
	second.lead(2)
	require.NoError(t, second.write(term(2), "a", "old"))
	assert.Equal(t, "new", string(second.stored().values["key"]))
}

func TestADeposedMasterIsFenced(t *testing.T) {
	deposed, heir := loaded(t), loaded(t)
	deposed.lead(1, heir)
	assert.ErrorIs(t, deposed.write(lapsed{1}, "a", "unleased"), errDeposed)

	// A lease outlasts the promotion of another if an operator deletes a live node.
	heir.lead(2)
	ctx, cancel := context.WithCancel(t.Context())
	deposed.peers = func() []*holder {
		cancel()
		return []*holder{heir}
	}
	assert.ErrorContains(t, deposed.put(ctx, term(1), "b", "key", nil), errDeposed.Error())
	assert.Empty(t, heir.stored().values)
}

func TestAMasterWaitsForAFollowerWhileItIsAPeer(t *testing.T) {
	master, away := loaded(t), loaded(t)
	master.lead(1, away)
	away.server.Close()
	var asked atomic.Int32
	master.peers = func() []*holder {
		if asked.Add(1) < 3 {
			return []*holder{away}
		}
		return nil
	}
	require.NoError(t, master.write(term(1), "a", "value"))
	assert.EqualValues(t, 3, asked.Load())
}

func TestAReadFinishesAWriteThatWasLeft(t *testing.T) {
	master, follower := loaded(t), loaded(t)
	master.lead(1, follower)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, master.put(ended, term(1), "a", "key", []byte("value")))
	value, _, err := master.get(t.Context(), term(1), "key")
	require.NoError(t, err)
	assert.Equal(t, "value", string(value))
	assert.Equal(t, value, follower.stored().values["key"])
}

func TestACopyIsNotOnDiskUntilItIsWhole(t *testing.T) {
	master, wiped := loaded(t), newHolder(t)
	master.lead(1, wiped)
	require.NoError(t, master.write(term(1), "a", "value"), "a node with no copy holds nothing up")

	wiped.beginLoad()
	peer := wiped.asPeer()
	require.NoError(t, master.addFollower(t.Context(), term(1), peer.Instance, peer.Address()))
	assert.Nil(t, wiped.stored())
	wiped.save()
	assert.Equal(t, master.stored().entries, wiped.stored().entries)
	wiped.drop()
	assert.Nil(t, wiped.stored())
}

func TestStartingEmptySparesWhatAMasterHasSent(t *testing.T) {
	master, follower := loaded(t), loaded(t, 1)
	master.lead(2, follower)
	require.NoError(t, master.write(term(2), "a", "value"))
	require.Error(t, follower.startEmpty(1))
	assert.Equal(t, 2, follower.stored().len())

	require.NoError(t, follower.startEmpty(2))
	assert.Nil(t, follower.stored())
	assert.FileExists(t, follower.path+".2.old")
}

func TestOnlyTheLastLineMayBeTorn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kv_0.log")
	whole := encode(entry{Token: 1})
	require.NoError(t, os.WriteFile(path, slices.Concat(whole, whole[:5]), 0o600))
	j, err := openJournal(path)
	require.NoError(t, err)
	j.append(entry{Token: 2})
	j, err = openJournal(path)
	require.NoError(t, err)
	assert.Equal(t, []entry{{Token: 1}, {Token: 2}}, j.entries)

	require.NoError(t, os.WriteFile(path, slices.Concat(whole[:5], whole), 0o600))
	_, err = openJournal(path)
	assert.ErrorContains(t, err, "line 1 of "+path)
}
