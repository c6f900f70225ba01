package routing

import (
	"context"
	"slices"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/participant"
	"github.com/strand/strand/pinot"
)

// Participate returns the options that make a participant one of Pinot's
// brokers: it takes the transitions of [pinot.BrokerResource], and answers the
// refresh messages. Start the router first. With [WithAssignedTables], those
// transitions decide which tables are routed. Other user messages are acknowledged
// and ignored, but for those given to [participant.WithSubtypeHandler].
//
// Pinot's clients send SQL to such a broker, so listen before the participant starts,
// and stop with [participant.Participant.Leave]. Under Pinot's controller a new broker
// adds itself to its tenant's tables: see [participant.WithSelfAssignment]. That is off
// in a federation's secondary, whose clients would get the primary's rows.
//
// A table is built before it is reported ONLINE. One with a broken record goes
// ONLINE too, since it mends as soon as the record does. Tables stay routed when
// the participant loses its session.
func (r *ClusterRouter) Participate() []participant.Option {
	opts := []participant.Option{
		participant.WithBrokerRole(),
		participant.WithModel(pinot.BrokerModel().Name(), r.transition),
		participant.WithMessageHandler(participant.UserMessage, r.refresh),
	}
	if r.secondary {
		opts = append(opts, participant.WithSelfAssignment(false))
	}
	return opts
}

func (r *ClusterRouter) transition(ctx context.Context, t participant.Transition) error {
	online := t.To == helix.Online
	if r.settings.assignedOnly {
		r.assign(t.Partition, online)
	}
	if err := r.Sync(ctx); err != nil {
		return err
	}
	if !online {
		return nil
	}
	raw, _ := pinot.SplitTable(t.Partition)
	_, err := r.View().Load(ctx, Request{Table: raw})
	return err
}

func (r *ClusterRouter) assign(table string, assigned bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if assigned {
		r.assigned = r.assigned.Set(table, true)
	} else {
		r.assigned = r.assigned.Delete(table)
	}
	r.demands.assigned = new(r.assigned)
}

var refreshMessages = []string{
	"REFRESH_SEGMENT",
	"REFRESH_TABLE_CONFIG",
	"REBUILD_ROUTING_TABLE",
	"REFRESH_LOGICAL_TABLE_CONFIG",
}

// refresh has nothing to read again, since the records are watched. It only
// makes sure that the change is in effect before the message is acknowledged.
// Like Pinot's broker, it acknowledges any other subtype.
func (r *ClusterRouter) refresh(ctx context.Context, m participant.Message) (map[string]string, error) {
	if !slices.Contains(refreshMessages, m.Subtype) {
		return nil, nil
	}
	return nil, r.Sync(ctx)
}
