package rules

import (
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/rules/operation"
)

// roleOf returns what an instance's operation leaves it free to do. One whose config is
// missing or unreadable, given as nil, may do nothing.
func roleOf(config *instanceconfig.Config) operation.Role {
	if config == nil {
		return operation.Role{}
	}
	return operation.RoleOf(string(config.Operation()))
}

// TakesNewReplicas reports whether FULL_AUTO placement may use an instance now,
// provided that it is live.
func TakesNewReplicas(config *instanceconfig.Config) bool { return roleOf(config).TakesNewReplicas }

// Assignable reports whether an instance may hold replicas for good. A disabled
// one may, since it is expected back. Only an assignable instance is put in a new
// preference list, has a CUSTOMIZED placement obeyed, or is waited for when lost.
func Assignable(config *instanceconfig.Config) bool { return roleOf(config).Assignable }

// Routable reports whether Helix's routing tables list an instance. They list a
// disabled one, whose replicas show by their state that they do not serve.
func Routable(config *instanceconfig.Config) bool { return roleOf(config).Routable }

// Hidden reports whether an operator has taken an instance out of those tables, so that its
// replicas are of no use to clients. Of one with no readable config nothing is known.
func Hidden(config *instanceconfig.Config) bool { return config != nil && !Routable(config) }

// MayLead reports whether an instance may have a top state that only some
// replicas get, such as MASTER. One that routers do not list may not, since the
// partition would then have no leader that a client can find. It may still follow.
func MayLead(config *instanceconfig.Config) bool {
	role := roleOf(config)
	return role.Routable && !role.Disabled
}

// Disabled reports whether an instance's replica of a partition is to be held in
// its initial state, because the instance or that partition of it is disabled.
func Disabled(config *instanceconfig.Config, resource, partition string) bool {
	if config == nil {
		return false
	}
	return roleOf(config).Disabled || config.PartitionDisabled(resource, partition)
}

// Candidate reports whether a live instance in a partition's preference list takes part
// in the [Deal]. State is that of its replica, and "" if there is none or it is unknown.
func Candidate(config *instanceconfig.Config, resource, partition, state string) bool {
	return config != nil && !Disabled(config, resource, partition) && state != helix.Error
}

// WhyNoQueries says why an instance is to be sent no queries, or returns "" if it
// takes them. Live is its live instance, or nil. As in Pinot, having none is no
// reason: it is the external view that tells where replicas serve.
func WhyNoQueries(config *instanceconfig.Config, live *helix.LiveInstance) string {
	if why := WhyNoLeaderQueries(config); why != "" {
		return why
	}
	if config.NotServing(live) {
		return "it is starting or shutting down"
	}
	return ""
}

// WhyNoLeaderQueries is [WhyNoQueries] for a plain resource's replica in its [LeaderState].
// That the instance is starting or shutting down is no reason here. The mark asks routers
// to use other replicas, and none can answer for a leader until the state has moved.
func WhyNoLeaderQueries(config *instanceconfig.Config) string {
	role := roleOf(config)
	switch {
	case config == nil:
		return "it has no instance config"
	case role.Disabled:
		return "it is disabled"
	case !role.Routable:
		return "its operation is " + string(config.Operation())
	case flag(config.Field(field.QueriesDisabled), false):
		return "its queries are disabled"
	default:
		return ""
	}
}

// LeaderState returns a model's top state if only some replicas have it, as with MASTER.
// It returns "" for any other model, and for one that is unknown, given as nil.
func LeaderState(model *helix.StateModel) string {
	if model == nil || NewModel(model).Leaders() == 0 {
		return ""
	}
	return model.Top().Name
}

// Frozen reports whether a live instance has been frozen. It then runs no
// transition, and carries its replicas into a new session without reporting them.
func Frozen(live *helix.LiveInstance) bool { return live.Field(field.Status) == field.StatusFrozen }

// Reporting reports whether a live instance has yet to store some of the states that it joined with.
func Reporting(live *helix.LiveInstance) bool { return live.Field(field.Reporting) != "" }
