package statuspage_test

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/diagnose"
	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

// segments returns a cluster with a resource of n segments, each with three replicas
// on the given number of servers. The first replica of seg_7 is in ERROR.
func segments(t testing.TB, n, servers int) *testenv.Env {
	env := testenv.New(t, "online-offline-customized")
	ideal, view := helix.NewRecord("big"), helix.NewRecord("big")
	ideal.Simple = map[string]string{"REBALANCE_MODE": "CUSTOMIZED", "STATE_MODEL_DEF_REF": "OnlineOffline"}
	reported := map[string]*helix.Record{}
	for i := range n {
		for replica := range 3 {
			name, id, state := fmt.Sprint("seg_", i), fmt.Sprintf("s%03d_1", (i+replica)%servers), helix.Online
			if i == 7 && replica == 0 {
				state = helix.Error
			}
			if reported[id] == nil {
				reported[id] = helix.NewRecord("big")
			}
			ideal.SetEntry(name, id, helix.Online)
			view.SetEntry(name, id, state)
			reported[id].SetEntry(name, "CURRENT_STATE", state)
		}
	}
	for id, states := range reported {
		live := helix.NewRecord(id)
		live.Simple["SESSION_ID"] = "1"
		env.Write("CONFIGS/PARTICIPANT", helix.NewRecord(id))
		env.Write("INSTANCES/"+id+"/CURRENTSTATES/1", states)
		env.Write("LIVEINSTANCES", live)
	}
	store := env.Cluster.Store()
	ideal.Simple["enableCompression"], view.Simple["enableCompression"] = "true", "true"
	require.NoError(t, store.Create(t.Context(), "IDEALSTATES/big", ideal))
	require.NoError(t, store.Create(t.Context(), "EXTERNALVIEW/big", view))
	return env
}

var rowKey = regexp.MustCompile(`<tr data-key="seg_(\d+)"`)

func rows(page http.Handler, filters string) (numbers []string) {
	body := get(page, "?view=grid&resource=big&"+filters).Body.String()
	for _, match := range rowKey.FindAllStringSubmatch(body, -1) {
		numbers = append(numbers, match[1])
	}
	return numbers
}

func TestGridIsPaged(t *testing.T) {
	page := startPage(t, spectator.New(segments(t, 102, 20).Cluster))
	first := rows(page, "")
	require.Len(t, first, 50)
	assert.Equal(t, []string{"9", "10"}, first[9:11])
	assert.Equal(t, "50", rows(page, "page=2")[0])
	assert.Equal(t, []string{"100", "101"}, rows(page, "page=3"))
	assert.Equal(t, rows(page, "page=3"), rows(page, "page=99999999999999999999"))
	assert.Equal(t, first, rows(page, "page=-1"))
	assert.Equal(t, first, rows(page, "page=two"))
	assert.Contains(t, words(page, "?view=grid&resource=big&page=2"), "51–100 of 102")
}

func TestGridIsFiltered(t *testing.T) {
	env := segments(t, 20, 20)
	page := startPage(t, spectator.New(env.Cluster))
	for filters, want := range map[string][]string{
		"partition=+SEG_2+":          {"2"},
		"instance=s005":              {"3", "4", "5"},
		"state=ERROR":                {"7"},
		"instance=s007&state=ONLINE": {"5", "6"},
		"differ=on":                  {"7"},
		"differ=on&partition=8":      nil,
	} {
		assert.Equal(t, want, rows(page, filters), filters)
	}
	assert.Contains(t, words(page, "?view=grid&resource=big&differ=on"), "seg_7 ERROR ONLINE ONLINE s007_1 is in ERROR")

	env.Delete("/demo/LIVEINSTANCES/s002_1")
	await(t, page, "?view=grid&resource=big&differ=on", "seg_2 down ONLINE ONLINE", "s002_1 is offline")
	assert.Equal(t, []string{"0", "1", "2", "7"}, rows(page, "differ=on"))
	assert.Equal(t, []string{"0", "1", "2"}, rows(page, "instance=s002"))
}

func TestGridMarksDifferencesInAJavaCluster(t *testing.T) {
	page, _ := recordedPage(t, "session-2-expired")
	await(t, page, "?view=grid",
		"server-2_12000 is MASTER, and should be SLAVE",
		"server-1_12000 is OFFLINE, on its way to SLAVE")
	assert.Contains(t, get(page, "?view=grid").Body.String(), `class="state top differs" title="MASTER"`)
}

func TestGridShowsPartitionsYetToBeDropped(t *testing.T) {
	page, env := recordedPage(t, "online-offline-customized")
	require.NoError(t, env.Cluster.Store().Update(testenv.Context(t), "IDEALSTATES/cache", func(r *helix.Record) error {
		delete(r.Maps, "cache_1")
		return nil
	}))
	await(t, page, "?view=grid&differ=on", "cache_1 ONLINE ONLINE", "should be DROPPED")
}

// BenchmarkLargeCluster has 100,000 segments of three replicas on 100 servers.
func BenchmarkLargeCluster(b *testing.B) {
	s := spectator.New(segments(b, 100_000, 100).Cluster)
	page := startPage(b, s)
	for _, c := range []struct{ name, target string }{
		{"overview", ""},
		{"grid", "?view=grid&resource=big&page=1000"},
		{"by name", "?view=grid&resource=big&partition=seg_999"},
		{"by instance", "?view=grid&resource=big&instance=s05"},
		{"by state", "?view=grid&resource=big&state=ONLINE"},
		{"differences", "?view=grid&resource=big&differ=on"},
	} {
		b.Run(c.name, func(b *testing.B) {
			require.Regexp(b, "seg_[0-9]", get(page, c.target).Body.String())
			for b.Loop() {
				get(page, c.target)
			}
		})
	}
	b.Run("examination", func(b *testing.B) {
		l := s.Listen(diagnose.Topic())
		defer l.Close()
		require.NoError(b, l.Start(b.Context()))
		for b.Loop() {
			require.Equal(b, 1, diagnose.Cluster(l.Snapshot(), time.Now()).Resources[0].Unsettled)
		}
	})
}
