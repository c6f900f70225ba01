package watch

import "github.com/strand/strand/internal/zk/zkconn"

const (
	batchBytes = 256 << 10 // of data in one reply, as far as the last sizes tell
	// batchesInFlight bounds what the server holds for us when the sizes are not known yet.
	batchesInFlight = 4
)

// batches cuts entries into runs that are each read in one request. Whoever asks for a batch
// also decodes it, so even a few entries are cut into several.
func batches[V any](entries []*entry[V]) [][]*entry[V] {
	most := min(zkconn.BatchSize, (len(entries)+batchesInFlight-1)/batchesInFlight)
	var runs [][]*entry[V]
	for len(entries) > 0 {
		n := 1
		size := entries[0].stamp.size
		for n < min(most, len(entries)) && size+entries[n].stamp.size <= batchBytes {
			size += entries[n].stamp.size
			n++
		}
		runs = append(runs, entries[:n])
		entries = entries[n:]
	}
	return runs
}
