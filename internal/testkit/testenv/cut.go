package testenv

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helixtest"
)

// A Moment is when a connection is cut. Either way the client gets no reply.
type Moment string

// The moments.
const (
	BeforeWrite Moment = "cut before the write"
	AfterWrite  Moment = "cut after the write"
)

// Moments lists both.
var Moments = []Moment{BeforeWrite, AfterWrite}

// CutAt cuts the connection at the next transaction that creates, sets or deletes a
// node whose path ends in suffix. Meanwhile, unless it is nil, runs before the client's
// next request does, so it stands for another writer who came during the outage.
// The test fails if no such transaction comes.
func CutAt(t testing.TB, server *helixtest.Server, when Moment, suffix string, meanwhile func()) {
	var (
		mu        sync.Mutex
		cut, back bool
	)
	remove := server.Intercept(func(r helixtest.Request) error {
		mu.Lock()
		defer mu.Unlock()
		isWrite := r.Op == helixtest.OpCreate || r.Op == helixtest.OpSet || r.Op == helixtest.OpDelete
		switch {
		case !cut && isWrite && strings.HasSuffix(r.Path, suffix):
			cut = true
			if when == AfterWrite {
				return helixtest.ErrLoseReply
			}
			server.Disconnect()
			return errors.New("the connection is gone")
		// The rest of the same transaction may still come by, but a client that has
		// connected again begins with a sync.
		case cut && !back && r.Op == helixtest.OpSync:
			back = true
			if meanwhile != nil {
				meanwhile()
			}
		}
		return nil
	})
	t.Cleanup(func() {
		remove()
		mu.Lock()
		defer mu.Unlock()
		assert.True(t, cut, "nothing was written to %s", suffix)
	})
}
