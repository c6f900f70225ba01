package reduce_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/strand/strand/broker/internal/datatable/datatabletest"
	"github.com/strand/strand/broker/internal/reduce"
)

// A workload is a query with the replies of two servers.
type workload struct {
	name, sql string
	replies   replies
}

var workloads = sync.OnceValue(func() []workload {
	const size = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	var counts, groups, sorted, values replies
	// Servers send groups in the order of their hash tables, which are alike.
	users := random.Perm(size)
	for range 2 {
		var groupRows, sortedRows [][]any
		doubles := binary.BigEndian.AppendUint32(nil, 10*size)
		time := 0
		for _, user := range users {
			name := fmt.Sprint("user", user)
			sum := binary.BigEndian.AppendUint64(nil, math.Float64bits(random.Float64()))
			average := datatabletest.Object(4, binary.BigEndian.AppendUint64(sum, 3))
			groupRows = append(groupRows, []any{name, random.IntN(9), random.Float64(), average})
			time += random.IntN(100)
			sortedRows = append(sortedRows, []any{time, user, name, random.Float64()})
			for range 10 {
				doubles = binary.BigEndian.AppendUint64(doubles, math.Float64bits(random.Float64()))
			}
		}
		counts = append(counts, reply("LONG", []any{size}))
		groups = append(groups, reply("STRING LONG DOUBLE OBJECT", groupRows...))
		sorted = append(sorted, reply("LONG INT STRING DOUBLE", sortedRows...))
		values = append(values, reply("OBJECT", []any{datatabletest.Object(3, doubles)}))
	}
	const groupBy = "SELECT name, count(*), sum(price), avg(qty) FROM t GROUP BY name "
	return []workload{
		{"count", "SELECT count(*) FROM t", counts},
		{"groups", groupBy + "LIMIT 10000", groups},
		{"groups by key", groupBy + "ORDER BY name LIMIT 10000", groups},
		{"groups by count", groupBy + "ORDER BY count(*) DESC LIMIT 10000", groups},
		{"groups by sum", groupBy + "ORDER BY sum(price) DESC LIMIT 10000", groups},
		{"top groups", groupBy + "HAVING avg(qty) > 0.1 ORDER BY sum(price) / count(*) LIMIT 10", groups},
		{"sorted rows", "SELECT id, ts, name, price FROM t ORDER BY ts LIMIT 10000", sorted},
		{"percentile", "SELECT percentile(price, 90) FROM t", values},
	}
})

func BenchmarkReduce(b *testing.B) {
	for _, load := range workloads() {
		b.Run(load.name, func(b *testing.B) {
			q := parse(b, load.sql)
			b.ReportAllocs()
			for b.Loop() {
				r, err := reduce.New(q, schema)
				if err != nil {
					b.Fatal(err)
				}
				if _, err := r.Reduce(b.Context(), load.replies, unlimited); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
