package broker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/strand/strand/broker/internal/query"
	"github.com/strand/strand/broker/internal/rewrite"
	"github.com/strand/strand/pinot"
	"github.com/strand/strand/routing"
)

// A table is what one name stands for in each cluster that a query may ask. Its
// methods decide what holds for the query where the clusters' settings, or those of
// a hybrid table's halves, differ. The first description is the primary's, if that
// has the table, and gives the schema and the defaults. There is at least one.
type table []routing.Description

// name is the stored one, without a type.
func (t table) name() string {
	raw, _ := pinot.SplitTable(t[0].Name)
	return raw
}

// rawNames adds the members of a logical table to its own name.
func (t table) rawNames() []string {
	names := []string{t.name()}
	for _, d := range t {
		for _, typed := range d.Tables {
			raw, _ := pinot.SplitTable(typed.Name)
			if !slices.Contains(names, raw) {
				names = append(names, raw)
			}
		}
	}
	return names
}

// in returns one cluster's description, or nil if the cluster has joined since.
func (t table) in(cluster string) *routing.Description {
	for i := range t {
		if t[i].Cluster == cluster {
			return &t[i]
		}
	}
	return nil
}

// has reports whether a target's typed table is among those described.
func (t table) has(target *routing.Target) bool {
	d := t.in(target.Cluster)
	return d != nil && slices.ContainsFunc(d.Tables, func(typed routing.TableDescription) bool {
		return typed.Name == target.Table
	})
}

// columns returns those of every cluster, so that "*" fails unless they agree.
func (t table) columns() []string {
	var names []string
	for _, d := range t {
		if d.Schema == nil {
			continue
		}
		for _, column := range d.Schema.Columns {
			names = append(names, column.Name)
		}
	}
	return names
}

// querySettings returns those of a logical table, and of each typed table.
func querySettings(d *routing.Description) []*pinot.QuerySettings {
	all := make([]*pinot.QuerySettings, 0, len(d.Tables)+1)
	if d.Logical != nil {
		all = append(all, &d.Logical.Query)
	}
	for _, typed := range d.Tables {
		all = append(all, &typed.Config.Query)
	}
	return all
}

// permits decides a setting that any table may forbid. If none says anything, the
// cluster's setting holds.
func permits(d *routing.Description, ofCluster bool, ofTable func(*pinot.QuerySettings) *bool) bool {
	permitted := ofCluster
	for _, settings := range querySettings(d) {
		switch said := ofTable(settings); {
		case said == nil:
		case *said:
			permitted = true
		default:
			return false
		}
	}
	return permitted
}

func allowsGroovy(d *routing.Description) bool {
	return permits(d, d.Settings.Groovy, func(s *pinot.QuerySettings) *bool { return s.Groovy })
}

func (t table) allowsGroovy() bool {
	return !slices.ContainsFunc(t, func(d routing.Description) bool { return !allowsGroovy(&d) })
}

// approximates is true only if no cluster expects exact answers.
func (t table) approximates() bool {
	return !slices.ContainsFunc(t, func(d routing.Description) bool {
		return !permits(&d, d.Settings.Approximate, func(s *pinot.QuerySettings) *bool { return s.Approximate })
	})
}

// timeout is the longest of a cluster's typed tables', as in Pinot, and the shortest
// of the clusters', so that none of them runs a query for longer than it allows.
func (t table) timeout() time.Duration {
	var shortest time.Duration
	for i, d := range t {
		otherwise := d.Settings.Timeout
		if d.Logical != nil {
			otherwise = cmp.Or(d.Logical.Timeout, otherwise)
		}
		var longest time.Duration
		for _, typed := range d.Tables {
			longest = max(longest, cmp.Or(typed.Config.Timeout, otherwise))
		}
		longest = cmp.Or(longest, otherwise)
		if i == 0 || longest < shortest {
			shortest = longest
		}
	}
	return shortest
}

// A sizeLimit bounds servers' replies. A zero is no bound.
type sizeLimit struct {
	eachServer, total int64
}

// share returns what each of so many servers may send, or 0.
func (l sizeLimit) share(servers int) int64 {
	if l.eachServer > 0 || l.total == 0 {
		return l.eachServer
	}
	return max(l.total/int64(servers), 1)
}

// sizeLimit returns the bound on a target's reply: its typed table's, or else its
// logical table's, or else its cluster's.
func (t table) sizeLimit(target *routing.Target) sizeLimit {
	d := t.in(target.Cluster)
	var ofTable, ofLogical sizeLimit
	for _, typed := range d.Tables {
		if typed.Name == target.Table {
			ofTable = sizeLimit{typed.Config.Query.MaxServerResponseBytes, typed.Config.Query.MaxResponseBytes}
		}
	}
	if d.Logical != nil {
		ofLogical = sizeLimit{d.Logical.Query.MaxServerResponseBytes, d.Logical.Query.MaxResponseBytes}
	}
	return cmp.Or(ofTable, ofLogical, sizeLimit{d.Settings.MaxServerResponseBytes, d.Settings.MaxResponseBytes})
}

// withDefaults returns a parsed query with what the cluster supplies where it is silent.
func (t table) withDefaults(parsed *query.Query) *query.Query {
	settings := &t[0].Settings
	q := *parsed
	if !q.HasLimit {
		q.Limit = settings.DefaultLimit
	}
	if len(settings.Options) > 0 {
		q.Options = maps.Clone(settings.Options)
		// Servers would then hide what they lack, and no other replica would be asked.
		delete(q.Options, optionIgnoreMissing)
		maps.Copy(q.Options, parsed.Options)
	}
	return &q
}

// limit returns a query's LIMIT as the clusters allow it.
func (t table) limit(asked int) (int, error) {
	limit := asked
	for _, d := range t {
		if d.Settings.QueryLimit > 0 {
			limit = min(limit, d.Settings.QueryLimit)
		}
	}
	for _, d := range t {
		if limit > d.Settings.MaxLimit {
			return 0, query.Errorf(query.Invalid, "LIMIT %d is above the %d that cluster %s allows",
				limit, d.Settings.MaxLimit, d.Cluster)
		}
	}
	return limit, nil
}

// binding returns what a query is rewritten for. Every server gets the same
// expressions, so it has only those properties of columns that all typed tables share.
func (t table) binding() rewrite.Table {
	first := &t[0]
	b := rewrite.Table{
		Name:                t.name(),
		Schema:              first.Schema,
		ExactCase:           first.ExactCase,
		Log2m:               first.Settings.Log2m,
		BitmapDistinctCount: first.Settings.BitmapDistinctCount,
		Approximate:         t.approximates(),
	}
	started := false
	for _, d := range t {
		for _, typed := range d.Tables {
			if !started {
				b.Overrides = maps.Clone(typed.Config.Query.Overrides)
				b.TimestampColumns = typed.Fields.TimestampColumns
				b.SegmentPartitioned = typed.Fields.SegmentPartitioned
				started = true
			}
			maps.DeleteFunc(b.Overrides, func(from, to string) bool { return typed.Config.Query.Overrides[from] != to })
			b.Upsert = b.Upsert || typed.Config.Upsert
			b.TimestampColumns = common(b.TimestampColumns, typed.Fields.TimestampColumns)
			b.SegmentPartitioned = common(b.SegmentPartitioned, typed.Fields.SegmentPartitioned)
		}
	}
	if len(t) > 1 || first.Logical != nil {
		// A table can promise that no value is in two of its segments, but not in two tables'.
		b.SegmentPartitioned = nil
	}
	return b
}

func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) })
}
