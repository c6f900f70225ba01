package planner

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/strand/strand/helix"
)

// Constraints are Helix's message constraints, which limit the transitions of
// resources in any mode. Each counts apart for every value that its patterns match.
type Constraints []constraint

type constraint struct {
	name     string
	patterns map[string]*regexp.Regexp // By attribute.
	most     int
}

// ParseConstraints reads the record MESSAGE_CONSTRAINT. The error names what was
// passed over; the rest are usable even so.
func ParseConstraints(r *helix.Record) (Constraints, error) {
	var all Constraints
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(r.Maps)) {
		if r.Maps[name]["CONSTRAINT_VALUE"] == "ANY" {
			continue
		}
		if c, err := parseConstraint(name, r.Maps[name]); err != nil {
			errs = append(errs, fmt.Errorf("%w: message constraint %q: %w", helix.ErrBadRecord, name, err))
		} else {
			all = append(all, c)
		}
	}
	return all, errors.Join(errs...)
}

func parseConstraint(name string, fields map[string]string) (c constraint, err error) {
	c = constraint{name, map[string]*regexp.Regexp{}, int(number(fields["CONSTRAINT_VALUE"], -1))}
	if c.most < 0 {
		return c, errors.New("CONSTRAINT_VALUE is not a count")
	}
	for attribute, pattern := range fields {
		if attribute == "CONSTRAINT_VALUE" {
			continue
		}
		if c.patterns[attribute], err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			return c, err
		}
	}
	return c, nil
}

func (all Constraints) allowances(list []allowance, s Send) []allowance {
	for _, c := range all {
		if q, ok := c.match(s); ok && s.Kind == Transition {
			list = append(list, allowance{q, c.most})
		}
	}
	return list
}

func (c constraint) match(s Send) (quota, bool) {
	q := quota{rule: c.name}
	for attribute, pattern := range c.patterns {
		var value string
		switch attribute {
		case "MESSAGE_TYPE":
			value = "STATE_TRANSITION"
		case "RESOURCE":
			q.resource, value = s.Resource, s.Resource
		case "PARTITION":
			q.partition, value = s.Partition, s.Partition
		case "INSTANCE":
			q.instance, value = s.Instance, s.Instance
		case "TRANSITION":
			q.hop = s.From + "-" + s.To
			value = q.hop
		case "STATE_MODEL":
			q.model, value = s.model, s.model
		default:
			return q, false
		}
		if !pattern.MatchString(value) {
			return q, false
		}
	}
	return q, true
}
