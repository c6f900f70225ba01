package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A role is what an operation leaves an instance free to do. Each field is
// explained at the function that returns it.
type role struct {
	takesNewReplicas bool
	assignable       bool
	routable         bool
	disabled         bool
}

// roleOf is the table of Helix's instance operations. An instance whose config is
// missing or unreadable, given as nil, may do nothing.
func roleOf(config *instanceconfig.Config) role {
	if config == nil {
		return role{}
	}
	switch config.Operation() {
	case instanceconfig.Enable:
		return role{takesNewReplicas: true, assignable: true, routable: true}
	case instanceconfig.Disable:
		return role{assignable: true, routable: true, disabled: true}
	case instanceconfig.Evacuate:
		return role{routable: true}
	default: // SWAP_IN and UNKNOWN.
		return role{}
	}
}

// TakesNewReplicas reports whether FULL_AUTO placement may use an instance now,
// provided that it is live.
func TakesNewReplicas(config *instanceconfig.Config) bool { return roleOf(config).takesNewReplicas }

// Assignable reports whether an instance may hold replicas for good. A disabled
// one may, since it is expected back. Only an assignable instance is put in a new
// preference list, has a CUSTOMIZED placement obeyed, or is waited for when lost.
func Assignable(config *instanceconfig.Config) bool { return roleOf(config).assignable }

// Routable reports whether Helix's routing tables list an instance. They list a
// disabled one, whose replicas show by their state that they do not serve.
func Routable(config *instanceconfig.Config) bool { return roleOf(config).routable }

// MayLead reports whether an instance may have a top state that only some
// replicas get, such as MASTER. One that routers do not list may not, since the
// partition would then have no leader that a client can find. It may still follow.
func MayLead(config *instanceconfig.Config) bool {
	role := roleOf(config)
	return role.routable && !role.disabled
}

// Disabled reports whether an instance's replica of a partition is to be held in
// its initial state, because the instance or that partition of it is disabled.
func Disabled(config *instanceconfig.Config, resource, partition string) bool {
	if config == nil {
		return false
	}
	return roleOf(config).disabled || config.PartitionDisabled(resource, partition)
}

// WhyNoQueries says why an instance is to be sent no queries, or returns "" if it
// takes them. Live is its live instance, or nil. As in Pinot, having none is no
// reason: it is the external view that tells where replicas serve.
func WhyNoQueries(config *instanceconfig.Config, live *helix.LiveInstance) string {
	switch role := roleOf(config); {
	case config == nil:
		return "it has no instance config"
	case role.disabled:
		return "it is disabled"
	case !role.routable:
		return "its operation is " + string(config.Operation())
	case flag(config.Field(field.QueriesDisabled), false):
		return "its queries are disabled"
	case config.NotServing(live):
		return "it is starting or shutting down"
	default:
		return ""
	}
}

// Frozen reports whether a live instance has been frozen. It then runs no
// transition, and carries its replicas into a new session without reporting them.
func Frozen(live *helix.LiveInstance) bool { return live.Field(field.Status) == field.StatusFrozen }
