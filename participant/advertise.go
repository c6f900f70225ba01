package participant

import (
	"context"
	"errors"
	"strconv"

	"go.uber.org/zap"

	"github.com/strand/strand/capability"
	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/callback"
	"github.com/strand/strand/internal/helix/rules/field"
	"github.com/strand/strand/internal/helix/warmup"
)

const editsName = "a config edit"

// editConfig applies the edits of [WithConfig] for a join. They work on a copy, which a stuck
// one may go on changing.
func (p *Participant) editConfig(config *helix.Record) error {
	draft := config.Clone()
	ctx, cancel := context.WithTimeout(context.Background(), p.settings.stopTimeout)
	defer cancel()
	err := p.calls.Run(ctx, editsName, func() error { return instanceconfig.Apply(draft, p.settings.edits...) })
	if err != nil {
		return err
	}
	*config = *draft
	return nil
}

// ownFields returns the part of the instance's config that is the service's to keep:
// the address that its edits set, and its capabilities.
func (s *settings) ownFields(id string) (*helix.Record, error) {
	// A trial on a blank record finds bad edits now, and shows what they set.
	trial := helix.NewRecord(id)
	editErr := callback.Run(zap.NewNop(), editsName, func() error { return instanceconfig.Apply(trial, s.edits...) })

	own := helix.NewRecord(id)
	for _, name := range []string{field.Host, field.Port} {
		if value, set := trial.Simple[name]; set {
			own.Simple[name] = value
		}
	}
	return own, errors.Join(editErr, s.advertise(own))
}

// advertise writes the instance's capabilities into a config. They are none unless
// it has a registry or handles warm-ups.
func (s *settings) advertise(config *helix.Record) error {
	registry := s.capabilities
	warmsUp := s.application.HandlesWarmUps()
	if registry == nil {
		if !warmsUp {
			return nil
		}
		empty, err := capability.NewRegistry(nil)
		if err != nil {
			return err
		}
		registry = empty
	}
	if err := instanceconfig.Apply(config, registry.Advertise(config.ID)); err != nil {
		return err
	}
	if warmsUp {
		config.SetEntry(field.Capabilities, warmup.Name, strconv.Itoa(warmup.Revision))
	}
	return nil
}
