package pinot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/helix"
)

// A LogicalTable is one name for several typed tables. It has a [Schema] of its
// own.
type LogicalTable struct {
	Name string
	// Tables holds the members' typed names, sorted.
	Tables []string
	// MultiCluster holds those of Tables that need not exist in this cluster.
	MultiCluster []string
	// RefOffline and RefRealtime name the members whose configs stand for all of
	// their type.
	RefOffline, RefRealtime string
	// BoundaryTables are the offline tables whose least time boundary is this table's.
	BoundaryTables []string
	BrokerTenant   string
	// Timeout is the table's query timeout, or 0.
	Timeout time.Duration
	Query   QuerySettings
}

const (
	membersField  = "physicalTableConfigMap"
	boundaryField = "timeBoundaryConfig"
)

// ParseLogicalTable reads a logical table.
func ParseLogicalTable(r *helix.Record) (LogicalTable, error) {
	t, err := readLogicalTable(r)
	if err == nil && len(t.Tables) == 0 {
		err = badField(membersField, errors.New("lists no table"))
	}
	if err != nil {
		return LogicalTable{}, err
	}
	return t, nil
}

type (
	boundarySection struct {
		Parameters struct {
			Tables []string `json:"includedTables"`
		} `json:"parameters"`
	}
	memberConfig struct {
		MultiCluster scalar `json:"multiCluster"`
	}
)

func readLogicalTable(r *helix.Record) (LogicalTable, error) {
	in := &reader{record: r}
	boundary := section[boundarySection](in, boundaryField)
	timeout := in.timeout()
	query := in.querySettings()
	t := LogicalTable{
		Name:           r.ID,
		Tables:         slices.Sorted(maps.Keys(r.Maps[membersField])),
		RefOffline:     r.Simple["refOfflineTableName"],
		RefRealtime:    r.Simple["refRealtimeTableName"],
		BoundaryTables: boundary.Parameters.Tables,
		BrokerTenant:   r.Simple["brokerTenant"],
		Timeout:        timeout,
		Query:          query,
	}
	for _, table := range t.Tables {
		var config memberConfig
		if err := json.Unmarshal(memberJSON(r, table), &config, jsonOptions); err != nil {
			return t, badField(membersField, fmt.Errorf("table %q: %w", table, err))
		}
		if config.MultiCluster.is("true") {
			t.MultiCluster = append(t.MultiCluster, table)
		}
	}
	return t, in.err
}

// memberJSON returns a member's config, which is empty if none is stored.
func memberJSON(r *helix.Record, table string) jsontext.Value {
	return jsontext.Value(cmp.Or(r.Maps[membersField][table], "{}"))
}

// Apply writes the logical table into a record.
func (t LogicalTable) Apply(r *helix.Record) error {
	if _, typed := SplitTable(t.Name); typed != "" || len(t.Tables) == 0 {
		return fmt.Errorf("%w: logical table %q needs a name with no type, and a member", helix.ErrInvalid, t.Name)
	}
	old, err := readLogicalTable(r)
	if err != nil {
		return err
	}
	members := map[string]string{}
	for _, table := range t.Tables {
		if _, typed := SplitTable(table); typed == "" {
			return fmt.Errorf("%w: member %q of logical table %q is not a typed name", helix.ErrInvalid, table, t.Name)
		}
		d := &document{text: memberJSON(r, table)}
		update(d, slices.Contains(old.MultiCluster, table), slices.Contains(t.MultiCluster, table), "multiCluster")
		if d.err != nil {
			return badField(membersField, d.err)
		}
		members[table] = string(d.text)
	}
	r.ID = t.Name
	r.Simple["tableName"] = t.Name
	r.Maps[membersField] = members
	setText(r, "refOfflineTableName", t.RefOffline)
	setText(r, "refRealtimeTableName", t.RefRealtime)
	setText(r, "brokerTenant", t.BrokerTenant)
	s := editSections(r)
	update(s.open("query"), old.Timeout.Milliseconds(), t.Timeout.Milliseconds(), "timeoutMs")
	t.Query.write(s, old.Query)
	if !slices.Equal(t.BoundaryTables, old.BoundaryTables) {
		set(s.open(boundaryField), "min", "boundaryStrategy")
		set(s.open(boundaryField), t.BoundaryTables, "parameters", "includedTables")
	}
	return s.save()
}
