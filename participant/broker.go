package participant

import (
	"context"
	"fmt"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/concur"
	"github.com/strand/strand/participant/internal/session"
	"github.com/strand/strand/participant/internal/tenant"
)

const (
	// brokerNotice is how long a broker answers after the external view has dropped it.
	brokerNotice = 2 * time.Second
	// longestUnlisting is how long a broker waits for a controller to drop it from that view.
	longestUnlisting = 15 * time.Second
)

// WithBrokerRole makes the instance join and leave as one of Pinot's brokers, to which
// clients send SQL. A router's Participate includes it.
//
// The instance stores its host without the "Broker_" that begins its id. It joins a
// tenant as [WithSelfAssignment] tells, and [Participant.Leave] takes it off the clients'
// list before it drains.
func WithBrokerRole() Option {
	return func(s *settings) { s.broker = true }
}

// WithSelfAssignment sets whether a broker joins a tenant by itself. By default it does
// if Pinot's controller runs the cluster. Turn it off for a broker that answers no SQL.
//
// The first time that its id is ever live, such a broker takes the default tenant's tag
// unless it has a tag, and adds itself to the tables and logical tables of its tags unless
// it has a table. After that both are the operator's. While it has a tenant's tag, it
// refuses to join with an id or an address that Pinot's clients cannot use.
func WithSelfAssignment(on bool) Option {
	return func(s *settings) { s.selfAssignment = &on }
}

func (p *Participant) readEnrolment(ctx context.Context, s *session.Session) (tenant.Enrolment, error) {
	chosen := p.settings.selfAssignment
	turnedOff := chosen != nil && !*chosen
	if !p.settings.broker || turnedOff {
		return tenant.Enrolment{}, nil
	}
	return tenant.Read(ctx, s, chosen != nil)
}

// turnClientsAway is for a broker. Its clients do not read its config. They follow the
// external view, which lists the broker for as long as it is live. So it closes first.
func (p *Participant) turnClientsAway(ctx context.Context) error {
	if !p.life.Started() {
		return nil
	}
	_ = p.closeWithin(ctx) // Leave closes again, and reports the error.

	waiting, cancel := context.WithTimeout(ctx, atMostHalfLeft(ctx, longestUnlisting))
	defer cancel()
	if err := tenant.AwaitUnlisted(waiting, (*helix.Cluster)(p.cluster), p.id); err != nil {
		return fmt.Errorf("wait for the external view to drop the broker: %w", err)
	}
	_ = concur.Sleep(ctx, atMostHalfLeft(ctx, p.settings.leaveNotice)) // A short notice is no failure.
	return nil
}
