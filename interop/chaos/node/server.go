//go:build interop

package node

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/interop/chaos/history"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

// SegmentName names a cluster's nth segment. The names repeat across clusters.
func SegmentName(n int) string { return "logs_" + strconv.Itoa(n) }

func segmentNumber(name string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(name, "logs_"))
	return n
}

// The wire format is one fixed frame each way, so that a million queries fit
// beside five JVMs on two cores. Segments are bits of a mask.
type (
	question struct{ Segments, Revision uint32 }
	answer   struct {
		Sum             history.Tally
		Missing, Unable uint32
	}
)

type server struct {
	*process
	*participant.Participant
	loaded atomic.Uint32
}

func newServer(p *process) (*server, error) {
	s := &server{process: p}
	registry, err := capability.NewRegistry([]capability.Capability{{Name: Capability, Revision: p.Build}},
		capability.WithBuildVersion(fmt.Sprint("build-", p.Build)))
	if err != nil {
		return nil, err
	}
	address := netip.MustParseAddrPort(p.Data)
	s.Participant, err = participant.New(p.cluster, p.ID,
		participant.WithModel(pinot.SegmentModel().Name(), s.transition),
		participant.WithModel("MasterSlave", func(context.Context, participant.Transition) error { return nil }),
		participant.WithReset(func(r participant.Replica) { s.setLoaded(r.Resource, r.Partition, false) }),
		participant.WithConfig(instanceconfig.Address(address.Addr().String(), int(address.Port()))),
		participant.WithCapabilities(registry),
		participant.WithReadiness())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", p.Data)
	if err != nil {
		return nil, err
	}
	// These end with the process.
	go s.accept(listener)
	go s.observeLeases()
	return s, nil
}

func (s *server) transition(_ context.Context, t participant.Transition) error {
	if t.To == helix.Online {
		time.Sleep(20 * time.Millisecond) // Loading takes a while.
	}
	s.setLoaded(t.Resource, t.Partition, t.To == helix.Online)
	return nil
}

func (s *server) setLoaded(resource, segment string, loaded bool) {
	if resource != Table {
		return
	}
	s.journal.add(history.Event{Load: &history.Happening{At: history.Now(), Server: s.Config.ID}})
	if bit := uint32(1) << segmentNumber(segment); loaded {
		s.loaded.Or(bit)
	} else {
		s.loaded.And(^bit)
	}
}

func (s *server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.serve(conn)
	}
}

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	for {
		var q question
		if err := binary.Read(conn, binary.BigEndian, &q); err != nil {
			return
		}
		if err := binary.Write(conn, binary.BigEndian, s.answer(q)); err != nil {
			return
		}
	}
}

func (s *server) answer(q question) answer {
	if int(q.Revision) > s.Build {
		s.journal.add(history.Event{Unable: &history.Happening{At: history.Now(), Server: s.Config.ID}})
		return answer{Unable: 1}
	}
	a := answer{Missing: q.Segments &^ s.loaded.Load()}
	answered := q.Segments &^ a.Missing
	for n := range history.SegmentsEach {
		if answered>>n&1 == 1 {
			a.Sum += history.Weight(s.FirstSegment + n)
		}
	}
	return a
}

// observeLeases logs when each lease was valid. The clock is read before the
// check, so a span never reaches past the lease, even if the process is paused.
func (s *server) observeLeases() {
	holder := fmt.Sprint(s.Config.ID, "#", os.Getpid())
	type held struct {
		lease participant.Lease
		since history.Time
	}
	var leases [LockCount]held
	for range time.Tick(10 * time.Millisecond) {
		for i := range leases {
			h := &leases[i]
			partition := fmt.Sprint(Locks, "_", i)
			if now := history.Now(); h.lease.Valid() {
				s.journal.add(history.Event{Lease: &history.Lease{
					Span:      history.Span{From: h.since, Until: now},
					Partition: partition,
					Holder:    holder,
					Token:     h.lease.Token(),
				}})
				h.since = now
			} else {
				h.lease, _ = s.Lease(Locks, partition)
				h.since = history.Now()
			}
		}
	}
}

func (s *server) stop(ctx context.Context) error {
	return s.Leave(ctx, func(context.Context) error {
		time.Sleep(Notice)
		return nil
	})
}

func (s *server) view() View {
	status := s.Status()
	v := View{"connection": string(status.ZooKeeper.Connection), "serving": strconv.FormatBool(status.Serving)}
	for r := range s.Replicas() {
		v[r.Partition] = r.State
		if _, leased := s.Lease(r.Resource, r.Partition); r.State == helix.Master && !leased {
			v[r.Partition] = "MASTER with no lease"
		}
	}
	return v
}
