package watch

const (
	batchSize  = 64        // nodes in one request, and in one step of the background comparison
	batchBytes = 256 << 10 // of data in one reply, as far as the last sizes tell
	// Whoever asks for a batch also decodes it, so even a few nodes are cut into this many.
	leastBatches = 4
)

// batches cuts entries into runs that are each read in one request.
func batches[V any](entries []*entry[V]) [][]*entry[V] {
	most := min(batchSize, (len(entries)+leastBatches-1)/leastBatches)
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
