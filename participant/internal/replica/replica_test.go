package replica_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/participant/internal/replica"
)

func TestResetKeepsReplicasAndTellsTheirLastStates(t *testing.T) {
	model := rules.NewModel(helix.MasterSlave())
	var table replica.Table
	for _, state := range []string{helix.Offline, helix.Master, helix.Error} {
		table.Put(replica.Key{Resource: "db", Partition: state}, replica.Replica{Model: &model, State: state})
	}
	var lastStates []string
	for _, r := range table.Reset(table.Keys()) {
		lastStates = append(lastStates, r.State)
	}
	assert.ElementsMatch(t, []string{helix.Master, helix.Error}, lastStates)
	assert.Len(t, table.All(), 3)
	assert.Empty(t, table.Reset(table.Keys()), "all are in the initial state")
}
