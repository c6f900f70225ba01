package zkconn

import (
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
)

const logInterval = 10 * time.Second

// A throttle keeps a message that repeats through an outage from flooding the log.
type throttle struct {
	mu   sync.Mutex
	next time.Time
}

func (t *throttle) allow() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Before(t.next) {
		return false
	}
	t.next = now.Add(logInterval)
	return true
}

// logDriverMessage logs for debugging only, as such messages mostly repeat what the link reports itself.
func (s *Session) logDriverMessage(format string, args ...any) {
	if s.ctx.Err() == nil && s.link.driverLog.allow() {
		s.link.cfg.Log.Debug("ZooKeeper client message", zap.String("text", fmt.Sprintf(format, args...)))
	}
}

// sessionField writes the id in hexadecimal, as ZooKeeper and Helix do.
func sessionField(s *Session) zap.Field {
	return zap.String("session", fmt.Sprintf("%x", uint64(s.ID())))
}
