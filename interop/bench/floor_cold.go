//go:build interop

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// The operations of ZooKeeper's that a cold start needs. The driver lacks the last two.
const (
	opClose     = -11
	opGetData   = 4
	opChildren  = 8
	opMultiRead = 22
	opAddWatch  = 106
)

// readBare is the least that any client must do for a cold start: it connects, sets a recursive
// watch on each directory and lists it, and reads the nodes in batches without decoding them.
func (s *spectatorRun) readBare(round int) error {
	start := time.Now()
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	b := &bareSession{conn: conn, replies: bufio.NewReaderSize(conn, 1<<20)}
	if err := b.open(); err != nil {
		return err
	}
	var paths []string
	for _, dir := range []string{"CONFIGS/PARTICIPANT", "EXTERNALVIEW", "LIVEINSTANCES"} {
		children, err := b.watchAndList("/" + s.cluster + "/" + dir)
		if err != nil {
			return err
		}
		paths = append(paths, children...)
	}
	if err := b.readAll(paths); err != nil {
		return err
	}
	s.samples.record(round, "cold_floor_ms", millisSince(start))
	_, err = b.call(request(opClose))
	return err
}

// A packet is fields in ZooKeeper's encoding, which are appended or taken from the front.
type packet []byte

func request(op int32) packet { return packet{}.int(1).int(op) }

func (p packet) int(n int32) packet      { return binary.BigEndian.AppendUint32(p, uint32(n)) }
func (p packet) text(text string) packet { return append(p.int(int32(len(text))), text...) }
func (p packet) flag(set byte) packet    { return append(p, set) }

func (p *packet) take(n int32) []byte {
	field := (*p)[:n]
	*p = (*p)[n:]
	return field
}

func (p *packet) takeInt() int32 { return int32(binary.BigEndian.Uint32(p.take(4))) }

// A bareSession speaks just enough of the protocol, to a server on which nothing changes.
type bareSession struct {
	conn    net.Conn
	replies *bufio.Reader
	buffer  packet // Of the last reply.
}

func (b *bareSession) open() error {
	const timeoutMillis = 30_000
	password := string(make([]byte, 16))
	// The zeros are the protocol's version, the last zxid and the session.
	if err := b.send(packet{}.int(0).int(0).int(0).int(timeoutMillis).int(0).int(0).text(password)); err != nil {
		return err
	}
	_, err := b.frame()
	return err
}

func (b *bareSession) watchAndList(dir string) (paths []string, err error) {
	const recursive = 1
	if _, err := b.call(request(opAddWatch).text(dir).int(recursive)); err != nil {
		return nil, err
	}
	names, err := b.call(request(opChildren).text(dir).flag(0))
	if err != nil {
		return nil, err
	}
	for range names.takeInt() {
		paths = append(paths, dir+"/"+string(names.take(names.takeInt())))
	}
	return paths, nil
}

// readAll sends every batch without waiting for the replies, and checks that each read succeeded.
func (b *bareSession) readAll(paths []string) error {
	const (
		batchSize = 64
		statSize  = 68
	)
	var sender errgroup.Group
	sender.Go(func() (err error) {
		for batch := range slices.Chunk(paths, batchSize) {
			reads := request(opMultiRead)
			for _, path := range batch {
				reads = reads.int(opGetData).flag(0).int(-1).text(path).flag(0)
			}
			err = errors.Join(err, b.send(reads.int(-1).flag(1).int(-1)))
		}
		return err
	})
	var failure error
	for batch := range slices.Chunk(paths, batchSize) {
		results, err := b.reply()
		for i := 0; i < len(batch) && err == nil; i++ {
			if results.takeInt() != opGetData {
				err = fmt.Errorf("cannot read %s", batch[i])
				break
			}
			results.take(1 + 4) // The rest of the result's header.
			results.take(results.takeInt() + statSize)
		}
		failure = errors.Join(failure, err)
	}
	return errors.Join(failure, sender.Wait())
}

func (b *bareSession) call(p packet) (packet, error) {
	if err := b.send(p); err != nil {
		return nil, err
	}
	return b.reply()
}

func (b *bareSession) send(p packet) error {
	_, err := b.conn.Write(packet{}.text(string(p)))
	return err
}

func (b *bareSession) reply() (packet, error) {
	p, err := b.frame()
	if err != nil {
		return nil, err
	}
	p.take(4 + 8) // The request's number, and a zxid.
	if code := p.takeInt(); code != 0 {
		return nil, fmt.Errorf("ZooKeeper answered with error %d", code)
	}
	return p, nil
}

func (b *bareSession) frame() (packet, error) {
	var size int32
	if err := binary.Read(b.replies, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	b.buffer = slices.Grow(b.buffer[:0], int(size))[:size]
	_, err := io.ReadFull(b.replies, b.buffer)
	return b.buffer, err
}
