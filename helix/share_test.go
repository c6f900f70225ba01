package helix_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/core"
	"github.com/strand/strand/internal/testkit/testenv"
)

func member(segment int) string {
	return fmt.Sprintf(`"%s":{"Server_%d":"ONLINE","a":"ONLINE","b":"ONLINE"}`, segmentName(segment), segment%10)
}

func recordOf(members []string) []byte {
	return []byte(`{"mapFields":{` + strings.Join(members, ",") + `}}`)
}

func liveHeap() int {
	for range 3 { // Pools and interned values each take a cycle to empty.
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// heapOf returns how much memory the views that build returns keep alive.
func heapOf(build func() []*helix.View) int {
	views := build()
	with := liveHeap()
	runtime.KeepAlive(views)
	return with - liveHeap()
}

func TestVersionsShareTheirMemory(t *testing.T) {
	const segments = 20_000
	var members []string
	for segment := range segments {
		members = append(members, member(segment))
	}
	for _, order := range []string{"sorted", "as Java appends"} {
		first := testenv.Gzip(recordOf(members))
		second := recordOf(slices.Insert(slices.Clone(members), segments/2, `"logs_009999_new":{}`))
		decode := func() *helix.View {
			codec := core.Codec{MaxInflated: core.DefaultMaxInflated}
			view, err := core.DecodePartitions(t.Context(), codec, "/db", first, helix.ParseView)
			require.NoError(t, err)
			return view
		}
		one := heapOf(func() []*helix.View { return []*helix.View{decode()} })
		require.Less(t, one, 64*segments, order)
		both := heapOf(func() []*helix.View {
			view := decode()
			return []*helix.View{view, parse(t, view.ParseNext, second)}
		})
		require.Less(t, both, one+one/4, order)
		random := rand.New(rand.NewPCG(1, 1))
		random.Shuffle(segments, func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
}

func TestAViewDoesNotGrowWithItsHistory(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var members []string
	for segment := range 3000 {
		members = append(members, member(segment))
	}
	aged := heapOf(func() []*helix.View {
		var view *helix.View
		for segment := 3000; segment < 4000; segment++ {
			at := random.IntN(len(members))
			members = append(slices.Delete(members, at, at+1), member(segment))
			view = parse(t, view.ParseNext, recordOf(members))
		}
		return []*helix.View{view}
	})
	fresh := heapOf(func() []*helix.View { return []*helix.View{parse(t, helix.ParseView, recordOf(members))} })
	require.Less(t, aged, fresh+fresh/4)
}

func TestAnIdealStateAndItsViewShareLongNames(t *testing.T) {
	const segments = 20_000
	var members []string
	for segment := range segments {
		members = append(members, `"1767225600000_1767311999999_`+member(segment)[1:])
	}
	data := recordOf(members)
	both := heapOf(func() []*helix.View {
		return []*helix.View{parse(t, helix.ParseIdealState, data).View(), parse(t, helix.ParseView, data)}
	})
	runtime.KeepAlive(data)
	require.Less(t, both, 130*segments)
}
