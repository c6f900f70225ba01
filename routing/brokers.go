package routing

import (
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/internal/pmap"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/spectator"
)

// A Broker is one of a table's brokers, and where it takes SQL over HTTP.
type Broker struct {
	Instance, Host string
	// TLSPort is 0 unless it serves HTTPS. It may equal Port.
	Port, TLSPort int
	// Java is false for a member that runs on Strand, as its live instance tells.
	Java bool
}

func isBroker(instance string) bool { return capability.PinotType(instance) == capability.Broker }

// brokerLists have the brokers of each name of the catalog. They are immutable.
type brokerLists struct {
	view *helix.View // That of [pinot.BrokerResource], or nil.
	// teamOf has the id of each name's team, for those that have any broker.
	teamOf pmap.Map[string]
	teams  pmap.Map[*team] // By id.
	all    []Broker        // Those that have any table, sorted.
}

// A team is the brokers that are ONLINE for some names. A tenant's tables share one, so a
// change to a broker costs by the teams, and not by the tables.
type team struct {
	id        string   // Its instances, joined.
	instances []string // Sorted.
	usable    []Broker
	names     int // How many have this team.
}

// of returns a name's brokers, sorted by instance.
func (b *brokerLists) of(name string) []Broker {
	id, _ := b.teamOf.Get(name)
	if t, ok := b.teams.Get(id); ok {
		return t.usable
	}
	return nil
}

// next returns the lists of a later snapshot and its catalog, in which some names were
// relisted. BrokersChanged says that a broker's config or live instance has changed.
func (b brokerLists) next(snap *spectator.Snapshot, c *catalog, relisted []string, brokersChanged bool) brokerLists {
	old := b
	b.view, _ = snap.ExternalViews().Get(pinot.BrokerResource) // Nil beside an error.
	if b.view == old.view && len(relisted) == 0 && !brokersChanged {
		return b
	}
	for _, name := range relisted {
		b.update(snap, c, name)
	}
	for table := range b.view.Changes(old.view) {
		raw, _ := pinot.SplitTable(table)
		b.update(snap, c, table)
		b.update(snap, c, raw)
	}

	var all []string
	for id, t := range b.teams.All() {
		all = append(all, t.instances...)
		if brokersChanged {
			reread := *t
			reread.usable = usableBrokers(snap, t.instances)
			b.teams = b.teams.Set(id, &reread)
		}
	}
	slices.Sort(all)
	b.all = usableBrokers(snap, slices.Compact(all))
	return b
}

// update gives a name its team, in lists in the making.
func (b *brokerLists) update(snap *spectator.Snapshot, c *catalog, name string) {
	if id, ok := b.teamOf.Get(name); ok {
		left, _ := b.teams.Get(id)
		b.recount(*left, -1)
		b.teamOf = b.teamOf.Delete(name)
	}
	l, listed := c.exact.Get(name)
	if !listed {
		return
	}
	instances := onlineForAll(b.view, l)
	if instances == nil {
		return
	}
	id := strings.Join(instances, "/")
	joined, ok := b.teams.Get(id)
	if !ok {
		joined = &team{id: id, instances: instances, usable: usableBrokers(snap, instances)}
	}
	b.recount(*joined, +1)
	b.teamOf = b.teamOf.Set(l.name, joined.id) // Neither string is a copy, or a part of a view.
}

func (b *brokerLists) recount(t team, change int) {
	t.names += change
	if t.names == 0 {
		b.teams = b.teams.Delete(t.id)
	} else {
		b.teams = b.teams.Set(t.id, &t)
	}
}

// onlineForAll leaves out a broker that has one half of a hybrid table, since it
// would answer from that half alone.
func onlineForAll(view *helix.View, l *listing) (instances []string) {
	partitions := l.typed
	if l.logical {
		partitions = []string{l.name}
	}
	for instance := range view.Replicas(partitions[0]).All() {
		lacks := func(partition string) bool { return view.Replicas(partition).State(instance) != helix.Online }
		if !slices.ContainsFunc(partitions, lacks) {
			instances = append(instances, instance)
		}
	}
	return instances
}

func usableBrokers(snap *spectator.Snapshot, instances []string) (brokers []Broker) {
	for _, instance := range instances {
		if b, usable := readBroker(snap, instance); usable {
			brokers = append(brokers, b)
		}
	}
	return slices.Clip(brokers)
}

// readBroker needs the live instance, which alone says what runs under the id now.
func readBroker(snap *spectator.Snapshot, id string) (b Broker, usable bool) {
	config, configErr := snap.InstanceConfigs().Get(id)
	live, liveErr := snap.LiveInstances().Get(id)
	if !isBroker(id) || configErr != nil || liveErr != nil || rules.WhyNoQueries(config, live) != "" {
		return Broker{}, false
	}
	record := config.Record()
	record.ID = id
	address, err := pinot.ParseBrokerAddress(record)
	if err != nil {
		return Broker{}, false
	}
	return Broker{
		Instance: id,
		Host:     address.Host,
		Port:     address.Port,
		TLSPort:  address.TLSPort,
		Java:     !rules.IsStrandMember(live),
	}, true
}

// brokers returns them as this member's plans show them.
func (m *Member) brokers(stored []Broker) []Broker {
	if m.RewriteHost == nil {
		return stored
	}
	shown := slices.Clone(stored)
	for i, b := range stored {
		shown[i].Host = m.RewriteHost(Server{
			Cluster:  m.Name,
			Instance: b.Instance,
			Host:     b.Host,
			Port:     b.Port,
			TLSPort:  b.TLSPort,
			Pool:     -1,
		})
	}
	return shown
}
