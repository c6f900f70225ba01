package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/strand/strand/helix"
	"github.com/strand/strand/internal/spelling"
)

// spelled returns the choice that typed stands for, in any letter case and with or without
// separators. Its error names the nearest choice, or else all of them.
func spelled[T ~string](what, typed string, choices ...T) (T, error) {
	for _, choice := range choices {
		if strings.EqualFold(withoutSeparators(typed), withoutSeparators(string(choice))) {
			return choice, nil
		}
	}
	all := words(choices)
	if nearest, found := spelling.Nearest(typed, all); found {
		return "", misspelled(what, typed, nearest)
	}
	return "", fmt.Errorf("%w: %s %q is not one of %s", helix.ErrInvalid, what, typed, strings.Join(all, ", "))
}

func words[T ~string](names []T) (plain []string) {
	for _, name := range names {
		plain = append(plain, string(name))
	}
	return plain
}

func misspelled(what, typed, meant string) error {
	return fmt.Errorf("%w: Pinot has no %s %q; did you mean %s?", helix.ErrInvalid, what, typed, meant)
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "").Replace

var selectors = []Selector{Balanced, ReplicaGroup, StrictReplicaGroup, MultiStageReplicaGroup}

// ParseSelector returns one of Pinot's selectors by its name in any letter case. A name with
// a dot in it, as a Java class has, is returned as it is. Any other is a [helix.ErrInvalid].
func ParseSelector(name string) (Selector, error) {
	if strings.Contains(name, ".") {
		return Selector(name), nil
	}
	return spelled("selector", name, selectors...)
}

// normalize also lets a name pass that is nothing like one of Pinot's: a router may supply it.
func (s Selector) normalize() (Selector, error) {
	if _, near := spelling.Nearest(string(s), words(selectors)); !near {
		return s, nil
	}
	return ParseSelector(string(s))
}

// Normalize returns the config with its names as Pinot spells them, or a [helix.ErrInvalid]
// for a value that Pinot does not have. What is the same in stored is left as it is. A selector
// of your own needs a name that is unlike Pinot's, or that has a dot in it.
func (c TableConfig) Normalize(stored TableConfig) (_ TableConfig, err error) {
	if c.Replicas < 0 && c.Replicas != stored.Replicas {
		return c, fmt.Errorf("%w: %d replicas", helix.ErrInvalid, c.Replicas)
	}
	if c.Timeout != 0 && c.Timeout < time.Millisecond {
		return c, fmt.Errorf("%w: timeout %s is below a millisecond", helix.ErrInvalid, c.Timeout)
	}
	if c.Selector != stored.Selector {
		c.Selector, err = c.Selector.normalize()
		if err != nil {
			return c, err
		}
	}
	c.Pruners, err = normalizePruners(c.Pruners, stored.Pruners)
	if err != nil {
		return c, err
	}
	c.Partitioning = maps.Clone(c.Partitioning)
	for _, column := range slices.Sorted(maps.Keys(c.Partitioning)) {
		c.Partitioning[column], err = c.Partitioning[column].normalize(stored.Partitioning[column])
		if err != nil {
			return c, fmt.Errorf("column %q: %w", column, err)
		}
	}
	return c, nil
}

func normalizePruners(typed, stored []Pruner) (pruners []Pruner, err error) {
	for _, pruner := range typed {
		if !slices.Contains(stored, pruner) {
			pruner, err = spelled("pruner", string(pruner), PruneTime, PrunePartition, PruneEmpty)
			if err != nil {
				return nil, err
			}
		}
		if !slices.Contains(pruners, pruner) {
			pruners = append(pruners, pruner)
		}
	}
	return pruners, nil
}

func (p Partitioning) normalize(stored Partitioning) (Partitioning, error) {
	if p == stored {
		return p, nil
	}
	var err error
	p.Function, err = spelled("partition function", p.Function, murmurFunction, murmur2Function, murmur3Function,
		moduloFunction, hashCodeFunction, byteArrayFunction, boundedFunction, fnvFunction)
	if err != nil {
		return p, err
	}
	if p.Function == boundedFunction && (p.Delimiter == "" || p.Count != len(p.boundedValues())+1) {
		return p, fmt.Errorf("%w: %s needs its values and their delimiter, and one partition more than it has values",
			helix.ErrInvalid, boundedFunction)
	}
	trial := p
	if p.Function == murmur3Function && p.Variant == "x64_32" { // Pinot has it, though this package does not.
		trial.Variant = standardMurmur3
	}
	_, err = trial.Partition("00") // It is a number, text and hexadecimal bytes.
	if errors.Is(err, errors.ErrUnsupported) {
		return p, fmt.Errorf("%w: %s", helix.ErrInvalid, err.Error())
	}
	return p, err
}

// Normalize returns the metadata as an update of stored: what it leaves unknown is taken from
// there. It spells names as Pinot does, and returns a [helix.ErrInvalid] for a value that no
// segment can have.
func (s Segment) Normalize(stored Segment) (_ Segment, err error) {
	endsBeforeStart := s.End > 0 && s.End < s.Start
	switch {
	case s.Start == 0 && s.End == 0:
		s.Start, s.End = stored.Start, stored.End
	case min(s.Start, s.End) < -1:
		return s, fmt.Errorf("%w: its times begin before 1970", helix.ErrInvalid)
	case endsBeforeStart:
		return s, fmt.Errorf("%w: it ends at %s, before it starts at %s",
			helix.ErrInvalid, instant(s.End), instant(s.Start))
	}
	if s.Docs < 0 {
		return s, fmt.Errorf("%w: %d rows", helix.ErrInvalid, s.Docs)
	}
	if s.Docs == 0 && !s.Empty {
		s.Docs, s.Empty = stored.Docs, stored.Empty
	}
	s.Created = cmp.Or(s.Created, stored.Created)
	s.Pushed = cmp.Or(s.Pushed, stored.Pushed)
	s.Refreshed = cmp.Or(s.Refreshed, stored.Refreshed)
	s.Status = cmp.Or(s.Status, stored.Status)
	if s.Status != stored.Status {
		s.Status, err = spelled("segment status", string(s.Status),
			SegmentInProgress, SegmentCommitting, SegmentDone, SegmentUploaded)
		if err != nil {
			return s, err
		}
	}
	s.Partitions, err = normalizePartitions(s.Partitions, stored.Partitions)
	return s, err
}

func instant(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }

func normalizePartitions(given, stored []SegmentPartitions) (_ []SegmentPartitions, err error) {
	if len(given) == 0 {
		return stored, nil
	}
	before := map[string]Partitioning{}
	for _, p := range stored {
		before[p.Column] = p.Partitioning
	}
	normalized := slices.Clone(given)
	for i, p := range given {
		normalized[i].Partitioning, err = p.Partitioning.normalize(before[p.Column])
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", p.Column, err)
		}
		for _, id := range p.IDs {
			if id < 0 || id >= p.Partitioning.Count {
				return nil, fmt.Errorf("%w: column %q has partitions 0 to %d, and no partition %d",
					helix.ErrInvalid, p.Column, p.Partitioning.Count-1, id)
			}
		}
	}
	return normalized, nil
}

// Normalize returns the entry with its state as Pinot spells it, and its lists without
// repeats. It is a [helix.ErrInvalid] if it names no segment, or one on both sides.
func (e LineageEntry) Normalize() (_ LineageEntry, err error) {
	if len(e.From)+len(e.To) == 0 {
		return e, fmt.Errorf("%w: a replacement needs a segment", helix.ErrInvalid)
	}
	e.From = slices.Compact(slices.Sorted(slices.Values(e.From)))
	e.To = slices.Compact(slices.Sorted(slices.Values(e.To)))
	for _, segment := range e.From {
		if _, both := slices.BinarySearch(e.To, segment); both {
			return e, fmt.Errorf("%w: segment %q cannot replace itself", helix.ErrInvalid, segment)
		}
	}
	e.State, err = spelled("lineage state", string(e.State), LineageInProgress, LineageCompleted, LineageReverted)
	return e, err
}

// Normalize returns the logical table with what Pinot demands of one. Where no member is the
// reference of its type, the first is. With both types and no BoundaryTables, all offline
// members are those. A role for a table that is no such member is a [helix.ErrInvalid].
func (t LogicalTable) Normalize() (LogicalTable, error) {
	members := map[TableType][]string{}
	database, _ := splitDatabase(t.Name)
	for _, member := range t.Tables {
		_, kind := SplitTable(member)
		if kind == "" {
			return t, fmt.Errorf("%w: member %q ends in neither _OFFLINE nor _REALTIME", helix.ErrInvalid, member)
		}
		own, _ := splitDatabase(member)
		if !strings.EqualFold(own, database) && !slices.Contains(t.MultiCluster, member) {
			return t, fmt.Errorf("%w: member %q is not in database %q", helix.ErrInvalid, member, database)
		}
		members[kind] = append(members[kind], member)
	}
	offline, realtime := members[Offline], members[Realtime]
	t.RefOffline = cmp.Or(t.RefOffline, cmp.Or(offline...))
	t.RefRealtime = cmp.Or(t.RefRealtime, cmp.Or(realtime...))
	if len(t.BoundaryTables) == 0 && len(realtime) > 0 {
		t.BoundaryTables = offline
	}
	return t, cmp.Or(
		mustBeAmong(offline, "an offline member", t.RefOffline),
		mustBeAmong(offline, "an offline member", t.BoundaryTables...),
		mustBeAmong(realtime, "a realtime member", t.RefRealtime),
		mustBeAmong(t.Tables, "a member", t.MultiCluster...),
	)
}

func mustBeAmong(members []string, what string, tables ...string) error {
	for _, table := range tables {
		if table != "" && !slices.Contains(members, table) {
			return fmt.Errorf("%w: %q is not %s", helix.ErrInvalid, table, what)
		}
	}
	return nil
}
