package capability

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/instanceconfig"
	"github.com/strand/strand/internal/helix/layout"
	"github.com/strand/strand/internal/helix/rules/field"
)

// A Registry is what one build can do. It is immutable.
type Registry struct {
	declared []Capability
	version  string
	typeOf   func(instance string) Type
}

// NewRegistry returns a registry, or an error for a name that is declared twice, or
// for a name or revision that [Capability] rules out.
func NewRegistry(declared []Capability, opts ...RegistryOption) (*Registry, error) {
	s := newSettings(opts, RegistryOption.configureRegistry)
	if s.liveOnly || s.alias != "" {
		return nil, fmt.Errorf("%w: a registry takes only WithBuildVersion and WithTypes", helix.ErrInvalid)
	}
	for i, c := range declared {
		if err := c.check(); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(declared[:i], func(other Capability) bool { return other.Name == c.Name }) {
			return nil, fmt.Errorf("%w: capability %s is declared twice", helix.ErrInvalid, c.Name)
		}
	}
	version, err := buildVersion(s.version)
	if err != nil {
		return nil, err
	}
	typeOf := s.typeOf
	if typeOf == nil {
		typeOf = PinotType
	}
	return &Registry{declared: slices.Clone(declared), version: version, typeOf: typeOf}, nil
}

// BuildVersion returns what the registry stamps its map with.
func (r *Registry) BuildVersion() string { return r.version }

// Advertise returns the edit that puts the stamp and the capabilities of the
// instance's type in its config, and removes any others. A participant given the
// registry does this by itself.
func (r *Registry) Advertise(instance string) instanceconfig.Edit {
	return func(config *helix.Record) error {
		config.Simple[field.PinotVersion] = r.version
		config.Simple[layout.ClaimField] = layout.Claim(r.version)
		config.Maps[field.Capabilities] = r.claims(instance)
		return nil
	}
}

func (r *Registry) claims(instance string) map[string]string {
	claims := map[string]string{field.PinotVersion: r.version}
	for _, c := range r.declared {
		if c.Type.orServer() == r.typeOf(instance).orServer() {
			claims[c.Name] = strconv.Itoa(c.Revision)
		}
	}
	return claims
}
