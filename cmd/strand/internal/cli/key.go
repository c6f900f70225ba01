package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/routing"
	"github.com/strand/strand/spectator"
)

// A keyPlace is a key's partition, and all the servers that have that in a state.
type keyPlace struct {
	Key       string      `json:"key"`
	Partition string      `json:"partition"`
	State     string      `json:"state"`
	Servers   []keyServer `json:"servers"`
}

type keyServer struct {
	Instance string `json:"instance"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	address  string
}

// stateForKeys returns the state that --key asks for without --state: the leader's if
// the resource's model has one, and else any that serves.
func (a *app) stateForKeys(ctx context.Context, resource string) (string, error) {
	snap, err := a.read(ctx, spectator.IdealStates(), spectator.StateModels())
	if err != nil {
		return "", err
	}
	var model *helix.StateModel
	// What is wrong with either record is for the router to report.
	if ideal, err := snap.IdealStates().Get(resource); err == nil {
		model, _ = snap.StateModels().Get(ideal.Model())
	}
	return cmp.Or(rules.LeaderState(model), routing.AnyState), nil
}

// placesOf returns one for each of the request's keys, in their order.
func placesOf(ctx context.Context, router *routing.ClusterRouter, req routing.Request) ([]keyPlace, error) {
	if len(req.Keys) == 0 {
		return nil, nil
	}
	resource, err := router.Resource(ctx, req.Table)
	if err != nil {
		return nil, err
	}
	places := make([]keyPlace, len(req.Keys))
	for i, key := range req.Keys {
		places[i] = keyPlace{Key: key, Partition: resource.Partition(key), State: req.State}
		for s := range resource.Lookup(key, req.State).All() {
			server := keyServer{Instance: s.Instance, Host: s.Host, Port: s.Port, address: s.Address()}
			places[i].Servers = append(places[i].Servers, server)
		}
	}
	return places, nil
}

func anyUnserved(places []keyPlace) bool {
	return slices.ContainsFunc(places, func(p keyPlace) bool { return len(p.Servers) == 0 })
}

func keyTable(places []keyPlace) *console.Table {
	table := console.NewTable("KEY", "PARTITION", "STATE", "INSTANCE", "ADDRESS")
	for _, p := range places {
		if len(p.Servers) == 0 {
			table.Add(console.Bad, p.Key, p.Partition, p.State, "-", "-")
		}
		for _, s := range p.Servers {
			table.Add(console.Plain, p.Key, p.Partition, p.State, s.Instance, s.address)
		}
	}
	return table
}
