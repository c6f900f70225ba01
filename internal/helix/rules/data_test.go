package rules_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/helix/rules"
	"github.com/strand/strand/pinot"
)

func TestFills(t *testing.T) {
	for model, states := range map[*helix.StateModel]map[string]bool{
		helix.MasterSlave():                {"OFFLINE": false, "ERROR": false, "SLAVE": true, "MASTER": true},
		helix.OnlineOfflineWithBootstrap(): {"BOOTSTRAP": false, "ONLINE": true},
		pinot.SegmentModel():               {"CONSUMING": true, "ONLINE": true},
	} {
		for state, want := range states {
			assert.Equal(t, want, rules.NewModel(model).Fills(state), "%s of %s", state, model.Name())
		}
	}
}
