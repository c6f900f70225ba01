package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/strand/strand/admin"
	"github.com/strand/strand/cmd/strand/internal/console"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/spectator"
)

// replicaMap holds instances by resource, partition and state.
type replicaMap map[string]map[string]map[string][]string

func (a *app) replicas() *cobra.Command {
	return &cobra.Command{
		Use:   "replicas [RESOURCE...]",
		Short: "Show which instances hold each partition, and in which states",
		Long: `Show which instances hold each partition, and in which states, as Java's RoutingTableProvider
does from external views. An unreadable view makes the answer partial (exit 3).`,
		Example:           "  strand replicas orders\n  strand replicas --json",
		ValidArgsFunction: a.completing((*admin.Admin).Resources),
		RunE: func(cmd *cobra.Command, resources []string) error {
			source := spectator.FromExternalViews(sortedSet(resources)...)
			snap, err := a.read(cmd.Context(), spectator.Replicas(source))
			if err != nil {
				return err
			}
			table := snap.Replicas(source)
			replicas := replicasOf(table)
			a.print(replicas, func() { a.out.Table(replicas.table(), "No replicas.") })
			for _, resource := range resources {
				if errors.Is(snap.ExternalViews().Err(resource), helix.ErrNotFound) {
					a.warnf("resource %s has no external view", resource)
				}
			}
			for _, err := range table.Errors() {
				a.warnf("%v", err)
			}
			return exitPartial.when(len(table.Errors()) > 0)
		},
	}
}

func replicasOf(table spectator.ReplicaTable) replicaMap {
	replicas := replicaMap{}
	for _, resource := range table.Resources() {
		replicas[resource] = map[string]map[string][]string{}
		for partition := range table.Partitions(resource) {
			states := map[string][]string{}
			for instance, state := range table.Replicas(resource, partition) {
				states[state] = append(states[state], instance)
			}
			replicas[resource][partition] = states
		}
	}
	return replicas
}

func (m replicaMap) table() *console.Table {
	table := console.NewTable("RESOURCE", "PARTITION", "STATE", "INSTANCES")
	for _, resource := range sortedKeys(m) {
		for _, partition := range sortedKeys(m[resource]) {
			states := m[resource][partition]
			for _, state := range sortedKeys(states) {
				tone := toneIf(state == helix.Error, console.Bad)
				table.Add(tone, resource, partition, state, strings.Join(states[state], ", "))
			}
		}
	}
	return table
}
