package pinot

import "github.com/strand/strand/helix"

// Consuming is the state of a segment that is still being read from a stream.
const Consuming = "CONSUMING"

// BrokerResource is the resource whose partitions are tables, and whose replicas
// are the brokers that route them.
const BrokerResource = "brokerResource"

// SegmentModel returns the state model of tables, whose partitions are segments.
// The states that it gives a count, ONLINE and [Consuming], answer queries.
func SegmentModel() *helix.StateModel {
	return model("SegmentOnlineOfflineStateModel",
		[]helix.State{
			{Name: helix.Online, Count: helix.AllReplicas},
			{Name: Consuming, Count: helix.AllReplicas},
			{Name: helix.Offline},
		},
		[]helix.Hop{
			{From: Consuming, To: helix.Online},
			{From: helix.Offline, To: Consuming},
			{From: helix.Offline, To: helix.Online},
			{From: Consuming, To: helix.Offline},
			{From: helix.Online, To: helix.Offline},
			{From: helix.Offline, To: helix.Dropped},
			{From: helix.Online, To: helix.Dropped},
			{From: Consuming, To: helix.Dropped},
		})
}

// BrokerModel returns the state model of [BrokerResource].
func BrokerModel() *helix.StateModel {
	return model("BrokerResourceOnlineOfflineStateModel",
		[]helix.State{{Name: helix.Online, Count: helix.AllReplicas}, {Name: helix.Offline}},
		[]helix.Hop{
			{From: helix.Online, To: helix.Offline},
			{From: helix.Offline, To: helix.Online},
			{From: helix.Offline, To: helix.Dropped},
			{From: helix.Online, To: helix.Dropped},
		})
}

func model(name string, states []helix.State, hops []helix.Hop) *helix.StateModel {
	m, err := helix.NewStateModel(name, helix.Offline, states, hops)
	if err != nil {
		panic(err)
	}
	return m
}
