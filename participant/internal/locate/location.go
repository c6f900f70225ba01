// Package locate tells where a partition's data is. It goes by the controller's record
// of holders where that is kept, and else by what the instances report.
package locate

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/holders"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Location is explained by package participant.
type Location struct {
	New, Current bool
	Peers        []Peer
}

// A Peer is explained by package participant.
type Peer struct {
	Instance string
	Host     string
	Port     int
	State    string
	Serving  bool
}

// An instance is what one other instance says of a resource.
type instance struct {
	config *instanceconfig.Config // Nil if it has none.
	// Its live session's current state is one of these, or neither if it is not live. States
	// does where the record of holders has every partition. Else present has whole entries,
	// by partition, and past has the current states of its other sessions.
	states  *helix.CurrentState
	present map[string]map[string]string
	past    []*helix.Record
}

func (i instance) state(partition string) string {
	return cmp.Or(i.states.State(partition), i.present[partition][field.CurrentState])
}

func (i instance) hadData(partition string) bool {
	shownBy := func(r *helix.Record) bool { return rules.ShowsData(r.Maps[partition]) }
	return rules.ShowsData(i.present[partition]) || slices.ContainsFunc(i.past, shownBy)
}

// A survey is what was read of one resource.
type survey struct {
	model   rules.Model
	serving rules.Serving
	// holders is empty unless the record is kept.
	holders holders.Index
	// others has the instances that are marked for the partitions that were asked about.
	// If one of those has no entry, it has all.
	others map[string]instance
}

// own is the asking instance's part in a partition.
type own struct {
	instance string
	// state is that of its replica, or "" if it has none.
	state string
	// filled says that its replica has had the data, under this session or an earlier one.
	filled bool
}

// peerMarks are those of the copies that may come to serve without being loaded again.
var peerMarks = []holders.Mark{holders.Current, holders.Copying, holders.First}

func (s survey) locate(partition string, self own) Location {
	if entry, recorded := s.holders.Get(partition); recorded {
		return s.byRecord(partition, entry, self)
	}
	return s.byReports(partition, self)
}

func (s survey) byRecord(partition string, entry holders.Entry, self own) Location {
	var peers []Peer
	for _, name := range entry.With(peerMarks...) {
		if name == self.instance {
			continue
		}
		peer := s.peer(name, partition)
		// A new copy is no source until the controller has seen that its own source lasted.
		peer.Serving = peer.Serving && entry.Marks[name] != holders.Copying
		peers = append(peers, peer)
	}
	// A first copy serves before the controller hears of it. So one that serves, or has
	// done so, may have data although no copy is marked as current yet.
	mark := entry.Marks[self.instance]
	current := mark == holders.Current || (mark == holders.First && self.filled)
	return Location{
		New:     entry.New() && !current && !anyServes(peers),
		Current: current,
		Peers:   s.sorted(peers),
	}
}

func (s survey) byReports(partition string, self own) Location {
	var peers []Peer
	hadData := self.filled
	for name, other := range s.others {
		hadData = hadData || other.hadData(partition)
		state := other.state(partition)
		if state != "" && state != s.model.Initial() && state != helix.Error && state != helix.Dropped {
			peers = append(peers, s.peer(name, partition))
		}
	}
	served := anyServes(peers)
	return Location{
		New:     !hadData && !served,
		Current: s.serving.Serves(partition, self.state) || (self.filled && !served),
		Peers:   s.sorted(peers),
	}
}

func anyServes(peers []Peer) bool {
	return slices.ContainsFunc(peers, func(p Peer) bool { return p.Serving })
}

func (s survey) peer(name, partition string) Peer {
	other := s.others[name]
	peer := Peer{Instance: name, State: other.state(partition)}
	peer.Serving = s.serving.Serves(partition, peer.State)
	if other.config != nil {
		peer.Host = other.config.Host()
		peer.Port, _ = strconv.Atoi(other.config.Port()) // It is 0 if it is no number.
	}
	return peer
}

// sorted puts those that serve first, and orders each kind by state and then by name.
func (s survey) sorted(peers []Peer) []Peer {
	idle := func(p Peer) int {
		if p.Serving {
			return 0
		}
		return 1
	}
	slices.SortFunc(peers, func(a, b Peer) int {
		return cmp.Or(
			cmp.Compare(idle(a), idle(b)),
			cmp.Compare(s.model.Rank(a.State), s.model.Rank(b.State)),
			cmp.Compare(a.Instance, b.Instance),
		)
	})
	return peers
}
