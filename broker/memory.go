package broker

import (
	"sync"
	"sync/atomic"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/sql"
)

// A memoryPool counts the bytes that all running queries hold.
type memoryPool struct {
	limit int64
	used  atomic.Int64
}

// bytesPerSQLByte is what the trees of a query take, at worst, for each byte of its text.
const bytesPerSQLByte = 64

// reserveFor counts a query's trees, until the caller releases them. SQL has a limit
// of its own for one query, but many long ones at once have only this.
func (p *memoryPool) reserveFor(text string) (*allowance, error) {
	trees := p.open(p.limit)
	if len(text) > sql.MaxLength {
		return trees, nil // The parser refuses it unread.
	}
	if trees.reserve(bytesPerSQLByte*len(text)) != nil {
		return nil, query.Errorf(query.OverResourceLimit,
			"%d bytes of SQL need more than is left of the %d bytes of the broker's memory that all queries may use",
			len(text), p.limit)
	}
	return trees, nil
}

// An allowance counts the bytes that one query holds. Nothing is given back until
// the query ends, since its answer points into the servers' replies.
type allowance struct {
	pool  *memoryPool
	limit int64

	mu   sync.Mutex
	used int64
}

func (p *memoryPool) open(limit int64) *allowance {
	return &allowance{pool: p, limit: limit}
}

// reserve refuses and never waits: queries that each hold a part of what they
// need would wait for each other.
func (a *allowance) reserve(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	more := int64(bytes)
	if more > a.limit-a.used {
		return query.Errorf(query.OverResourceLimit,
			"the query needs more than the %d bytes of the broker's memory that one may use; "+
				"ask for fewer rows or groups",
			a.limit)
	}
	if a.pool.used.Add(more) > a.pool.limit {
		a.pool.used.Add(-more)
		return query.Errorf(query.OverResourceLimit,
			"the running queries need more than the %d bytes of the broker's memory that all may use; try again",
			a.pool.limit)
	}
	a.used += more
	return nil
}

func (a *allowance) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pool.used.Add(-a.used)
	a.used = 0
}
