package pinot

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/strand/strand/helix"
)

// A TableType tells the two halves of a table apart.
type TableType string

// The table types.
const (
	Offline  TableType = "OFFLINE"
	Realtime TableType = "REALTIME"
)

// Table returns the typed name of a raw table name, such as "logs_OFFLINE".
func (t TableType) Table(raw string) string { return raw + "_" + string(t) }

// SplitTable returns a table's raw name, with its database, and its type. The
// type is "" if the name has none.
func SplitTable(name string) (raw string, t TableType) {
	if raw, ok := strings.CutSuffix(name, "_OFFLINE"); ok {
		return raw, Offline
	}
	if raw, ok := strings.CutSuffix(name, "_REALTIME"); ok {
		return raw, Realtime
	}
	return name, ""
}

// defaultDatabase holds the tables whose stored names have no prefix.
const defaultDatabase = "default"

// splitDatabase returns a table's database, and its name within it.
func splitDatabase(name string) (database, table string) {
	if database, table, ok := strings.Cut(name, "."); ok {
		return database, table
	}
	return defaultDatabase, name
}

// StoredName returns a query's table name without the prefix of the default
// database, in any case. It returns a [helix.ErrInvalid] for a name that no
// table can have.
func StoredName(name string) (string, error) {
	if err := helix.CheckName(name); err != nil {
		return "", fmt.Errorf("table: %w", err)
	}
	database, table := splitDatabase(name)
	if database == "" || table == "" || strings.Contains(table, ".") {
		return "", fmt.Errorf("%w: table name %q is neither TABLE nor DATABASE.TABLE", helix.ErrInvalid, name)
	}
	if strings.EqualFold(database, defaultDatabase) {
		return table, nil
	}
	return name, nil
}

// A RealtimeName is what the name of a segment consumed from a stream says.
type RealtimeName struct {
	// Table is the raw table name.
	Table     string
	Partition int
	Sequence  int
	// Created is kept to the minute.
	Created time.Time
}

const realtimeLayout = "20060102T1504Z"

// ParseRealtimeName reads a name such as "logs__3__17__20260101T0930Z". It
// reports false for a name of any other form.
func ParseRealtimeName(segment string) (RealtimeName, bool) {
	if strings.Count(segment, "__") != 3 {
		return RealtimeName{}, false
	}
	parts := strings.Split(segment, "__")
	partition, partitionErr := strconv.Atoi(parts[1])
	sequence, sequenceErr := strconv.Atoi(parts[2])
	created, createdErr := time.Parse(realtimeLayout, parts[3])
	if partitionErr != nil || sequenceErr != nil || createdErr != nil {
		return RealtimeName{}, false
	}
	return RealtimeName{Table: parts[0], Partition: partition, Sequence: sequence, Created: created}, true
}

// String returns the segment's name.
func (n RealtimeName) String() string {
	return fmt.Sprintf("%s__%d__%d__%s", n.Table, n.Partition, n.Sequence, n.Created.UTC().Format(realtimeLayout))
}
