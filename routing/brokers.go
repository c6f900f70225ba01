package routing

import (
	"slices"
	"strings"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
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

// brokerLists are sorted by instance.
type brokerLists struct {
	// byName has the names of the catalog. Those with the same brokers, as a tenant's
	// tables are, share their list.
	byName map[string][]Broker
	all    []Broker // Those that have any table.
}

func readBrokers(snap *spectator.Snapshot, c *catalog) brokerLists {
	view, err := snap.ExternalViews().Get(pinot.BrokerResource)
	if err != nil {
		return brokerLists{}
	}
	var all []string
	byName := map[string][]Broker{}
	byInstances := map[string][]Broker{}
	for name, l := range c.exact {
		instances := onlineForAll(view, l)
		key := strings.Join(instances, "/")
		if _, read := byInstances[key]; !read {
			byInstances[key] = usableBrokers(snap, instances)
			all = append(all, instances...)
		}
		byName[name] = byInstances[key]
	}
	slices.Sort(all)
	return brokerLists{byName: byName, all: usableBrokers(snap, slices.Compact(all))}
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
