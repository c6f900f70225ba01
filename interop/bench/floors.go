//go:build interop

package main

import (
	"os"
	"strconv"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"
)

type silent struct{}

func (silent) Printf(string, ...any) {}

func bareClient(address string) (*zk.Conn, error) {
	conn, _, err := zk.Connect([]string{address}, 2*time.Minute, zk.WithLogger(silent{}))
	return conn, err
}

// A bareWatch is the least that any client must do to follow one node. It takes
// turns with the spectator, on a copy, so that both meet the same conditions.
type bareWatch struct {
	conn   *zk.Conn
	key    string
	path   string
	events <-chan zk.Event
}

func (s *spectatorRun) watchBare(key string, data []byte) (w *bareWatch, err error) {
	path := "/" + key + "-" + strconv.Itoa(os.Getpid())
	if _, err := s.writer.Create(path, data, zk.FlagEphemeral, zk.WorldACL(zk.PermAll)); err != nil {
		return nil, err
	}
	w = &bareWatch{key: key, path: path}
	w.conn, err = bareClient(s.address)
	if err != nil {
		return nil, err
	}
	_, _, w.events, err = w.conn.GetW(path)
	return w, err
}

func (s *spectatorRun) changeBare(round int, w *bareWatch, data []byte) error {
	var reader errgroup.Group
	reader.Go(func() (err error) {
		<-w.events // Closing the connection ends this too.
		_, _, w.events, err = w.conn.GetW(w.path)
		return err
	})
	start := time.Now()
	if _, err := s.writer.Set(w.path, data, -1); err != nil {
		return err
	}
	err := reader.Wait()
	s.samples.record(round, w.key, millisSince(start))
	time.Sleep(restBetweenChanges)
	return err
}
