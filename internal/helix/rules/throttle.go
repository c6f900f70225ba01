package rules

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/strand/strand/helix"
)

// A Scope is what a limit on transitions counts apart.
type Scope string

// The scopes. A throttle has one of the first four. A constraint has a pattern for
// any of them but the first.
const (
	PerCluster     Scope = "CLUSTER"
	PerResource    Scope = "RESOURCE"
	PerPartition   Scope = "PARTITION"
	PerInstance    Scope = "INSTANCE"
	PerTransition  Scope = "TRANSITION"
	PerMessageType Scope = "MESSAGE_TYPE"
	PerState       Scope = "STATE" // No message has one, so a constraint with it never applies.
)

// The kinds of transition that a throttle can be for.
const (
	loadBalance     = "LOAD_BALANCE"
	recoveryBalance = "RECOVERY_BALANCE"
	anyBalance      = "ANY"
)

// The members of a stored throttle.
const (
	scopeKey = "THROTTLE_SCOPE"
	limitKey = "MAX_PARTITION_IN_TRANSITION"
	kindKey  = "REBALANCE_TYPE"
)

var (
	throttleKinds  = []string{loadBalance, recoveryBalance, anyBalance}
	throttleScopes = []string{string(PerCluster), string(PerResource), string(PerInstance), string(PerPartition)}
)

// DefaultMoves is how many replicas an instance loads at once in place of others that
// still serve, in a cluster that sets no throttle.
const DefaultMoves = 4

// A Throttle limits how many transitions of FULL_AUTO resources run at once.
type Throttle struct {
	// Text is the throttle as it is stored, which tells it from any other.
	Text  string
	Scope Scope
	Limit int

	kind string
}

func parseThrottle(text string) (Throttle, error) {
	var stored map[string]string
	err := json.Unmarshal([]byte(text), &stored)
	t := Throttle{
		Text:  text,
		Scope: Scope(stored[scopeKey]),
		Limit: count(stored[limitKey]),
		kind:  stored[kindKey],
	}
	knownKind := slices.Contains(throttleKinds, t.kind)
	knownScope := slices.Contains(throttleScopes, string(t.Scope))
	if err != nil || t.Limit == Unset || !knownKind || !knownScope {
		return Throttle{}, fmt.Errorf("%w: throttle %q", helix.ErrBadRecord, text)
	}
	return t, nil
}

// Covers reports whether the throttle counts a transition. A recovery is one that
// restores a top state or a partition's minimum; any other balances load.
func (t Throttle) Covers(recovery bool) bool {
	switch t.kind {
	case loadBalance:
		return !recovery
	case recoveryBalance:
		return recovery
	default:
		return true
	}
}
