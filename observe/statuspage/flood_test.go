package statuspage_test

import (
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/internal/testkit/testenv"
	"github.com/strand/strand/spectator"
)

const explainBig = "?view=routing&table=big&state=ONLINE"

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestManyClientsExplainALargeRouteInLittleMemory(t *testing.T) {
	testenv.UnderMemoryCap(t, 384<<20, func() {
		const size, clients = 20_000, 100
		page := startPage(t, spectator.New(segments(t, size, 20).Cluster))
		await(t, page, explainBig, "20,000 routed")

		var flood sync.WaitGroup
		for id := range clients {
			flood.Go(func() {
				reply := get(page, fmt.Sprint(explainBig, "&id=", id))
				if reply.Code != http.StatusOK {
					assert.Equal(t, http.StatusServiceUnavailable, reply.Code)
					assert.NotEmpty(t, reply.Header().Get("Retry-After"))
				}
			})
		}
		flood.Wait()

		lastPage := func() { assert.Contains(t, get(page, explainBig+"&segments=400").Body.String(), "seg_9999") }
		// An examination that falls due meanwhile would count too.
		least := min(allocatedBy(lastPage), allocatedBy(lastPage), allocatedBy(lastPage))
		t.Log("one explanation allocates", least)
		assert.Less(t, least, uint64(50*size))
	})
}
