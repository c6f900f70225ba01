package planner

import (
	"github.com/strand/strand/internal/helix/message"
	"github.com/strand/strand/internal/helix/rules"
)

// constraintQuotas returns the quotas that message constraints set for a message.
func (a *admission) constraintQuotas(s Send) []quota {
	var quotas []quota
	for _, constraint := range a.limits.Constraints {
		if c, applies := constraintCounter(constraint, s); applies {
			quotas = append(quotas, quota{counter: c, limit: constraint.Limit})
		}
	}
	return quotas
}

// constraintCounter reports false unless every pattern of a constraint matches.
func constraintCounter(constraint rules.Constraint, s Send) (counter, bool) {
	for scope, pattern := range constraint.Patterns {
		value, has := attribute(s, scope)
		if !has || !pattern.MatchString(value) {
			return counter{}, false
		}
	}
	countedBy := func(scope rules.Scope) string {
		if constraint.Patterns[scope] == nil {
			return ""
		}
		value, _ := attribute(s, scope)
		return value
	}
	return counter{
		rule:        constraint.Name,
		resource:    countedBy(rules.PerResource),
		partition:   countedBy(rules.PerPartition),
		instance:    countedBy(rules.PerInstance),
		hop:         countedBy(rules.PerTransition),
		messageType: countedBy(rules.PerMessageType),
	}, true
}

// attribute returns what a constraint's pattern is matched against. As in Java, a
// cancellation has only its type. A warm-up is Strand's own, and has nothing.
func attribute(s Send, scope rules.Scope) (value string, has bool) {
	if s.Kind != Transition {
		return message.TypeCancellation, s.Kind == Cancellation && scope == rules.PerMessageType
	}
	switch scope {
	case rules.PerMessageType:
		return message.TypeTransition, true
	case rules.PerResource:
		return s.Resource, true
	case rules.PerPartition:
		return s.Partition, true
	case rules.PerInstance:
		return s.Instance, true
	case rules.PerTransition:
		return s.From + "-" + s.To, true
	default:
		return "", false
	}
}
